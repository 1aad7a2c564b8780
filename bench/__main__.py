"""Prints a Markdown table for each topic: python -m bench [topic ...]."""

import importlib
import sys

import gpufx
from bench import harness

TOPICS = (
    "shapes",
    "changes",
    "wavelets",
    "distances",
    "estimators",
    "shape_wave",
    "helpers",
    "commands",
    "sizes",
)


def main(topics):
    if not set(topics) <= set(TOPICS):
        sys.exit(f"usage: python -m bench [{' '.join(TOPICS)}]")
    gpufx.set_config(backend="numpy", progress=False)
    print(f"{harness.machine()}; peak {harness.peak_rate() / 1e9:.0f} GFLOP/s in float32.")
    for topic in topics or TOPICS:
        print(f"\n## {topic.capitalize()}\n")
        harness.print_row(harness.HEADER, header=True)
        for make in importlib.import_module(f"bench.{topic}").JOBS:
            try:
                for job in make():
                    harness.print_row(harness.measure(job))
            except ImportError as missing:
                print(f"Skipped {make.__name__}: {missing}", file=sys.stderr)


main(sys.argv[1:])
