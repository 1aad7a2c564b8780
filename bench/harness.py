"""Checks a job's result, then times it beside its peer."""

import os
import platform
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

import gpufx
from gpufx.backend.scheduler import thread_count

HEADER = ("Job", "Time", "Peak memory", "Beside", "Its time", "Ratio", "Share of peak")
LONG_RUN = 10  # seconds


@dataclass
class Job:
    name: str
    run: Callable
    check: Callable  # of the result; false or an exception stops the benchmark
    peer_name: str = "one thread"
    peer: Callable | None = None
    peer_share: float = 1.0  # a slow peer does this share of the work, and its time is scaled up
    operations: float = 0.0  # float32 vector operations that the method needs; float64 count twice
    traced: bool = True  # whether its memory is in this process


def data_folder():
    if "GPUFX_DATA" not in os.environ:
        raise ModuleNotFoundError("set GPUFX_DATA to the folder of real data")
    return Path(os.environ["GPUFX_DATA"])


@cache
def ucr(name):
    return gpufx.fetch_ucr(name, data_folder() / "ucr")


@cache
def olszewski(name):
    return gpufx.read_dataset(data_folder() / "olszewski" / f"{name}.ts.gz")


def walks(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).cumsum(axis=-1)


def best_time(call, budget=1.0):
    """The least of as many runs as fit the budget. A single long run hides any warming up."""
    times = []
    while sum(times) < budget and len(times) < 200:
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return min(times)


@cache
def peak_rate():
    """Float32 operations a second on all cores, from BLAS, with a multiply-add as two."""
    matrix = np.ones((3000, 3000), np.float32)
    return 2 * 3000**3 / best_time(lambda: matrix @ matrix, 2)


def on_one_thread(call):
    with gpufx.config_context(n_jobs=1):
        return call()


def traced_run(job):
    """The time and the peak of allocated memory of one run, whose result must be right."""
    tracemalloc.start()
    began = time.perf_counter()
    result = job.run()
    elapsed, memory = time.perf_counter() - began, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    if not job.check(result):
        raise AssertionError(f"{job.name} gave a wrong result")
    return elapsed, memory


def measure(job):
    elapsed, memory = traced_run(job)
    if elapsed < LONG_RUN and job.traced:  # again, now that nothing is left to load or compile
        memory = traced_run(job)[1]
    ours = best_time(job.run)
    row = [job.name, seconds(ours), f"{memory / 1e6:,.1f} MB" if job.traced else ""]
    if job.peer_name:
        theirs = best_time(job.peer or (lambda: on_one_thread(job.run))) / job.peer_share
        scaled = " *" if job.peer_share < 1 else ""
        row += [
            job.peer_name,
            seconds(theirs) + scaled,
            f"{theirs / ours:.{1 if theirs >= ours else 2}f}x",
        ]
    else:
        row += [""] * 3
    return [*row, f"{job.operations / ours / peak_rate():.0%}" if job.operations else ""]


def seconds(value):
    return f"{value * 1e3:.3g} ms" if value < 0.9995 else f"{value:,.1f} s"


def print_row(cells, header=False):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|---" * len(cells) + "|")


def machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.machine()}, {thread_count()} threads"
