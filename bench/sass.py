"""Counts the instructions in each kernel's innermost loops, for an H100. It needs no GPU.

pip install nvidia-cuda-nvdisasm, then: python -m bench.sass [kernel ...]
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import nvidia

from tests.nvrtc import compile_kernel

SMALLEST = 30  # instructions; shorter loops are set-up


def innermost_loops(listing):
    labels, opcodes, loops = {}, [], []
    for line in listing.splitlines():
        if label := re.match(r"(\.L_x_\d+):", line):
            labels[label[1]] = len(opcodes)
        elif found := re.search(r"\*/\s+(?:@!?U?P\d+\s+)?([A-Z0-9]+)[^;]*?(\.L_x_\d+)?\W*;", line):
            opcodes.append(found[1])
            if found[1] == "BRA" and found[2] in labels:
                loops.append((labels[found[2]], len(opcodes)))
    inner = [a for a in loops if not any(b != a and a[0] <= b[0] and b[1] <= a[1] for b in loops)]
    return [Counter(opcodes[start:end]) for start, end in inner if end - start >= SMALLEST]


def main(stems):
    tool = next(path for folder in nvidia.__path__ for path in Path(folder).rglob("nvdisasm"))
    for stem in stems:
        cubin, log = compile_kernel(stem, 90, "--ptxas-options=-v")
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(cubin)
            listing = subprocess.check_output([tool, "-c", file.name], text=True)
        print(stem, *re.findall(r"\d+ registers", log))
        for loop in innermost_loops(listing):
            print(f"  {loop.total():4}:", ", ".join(f"{n} {op}" for op, n in loop.most_common(9)))


if __name__ == "__main__":
    main(sys.argv[1:] or ["knot_costs", "partition", "phase_variance", "range_search", "dtw"])
