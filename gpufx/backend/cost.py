"""How long a job takes on either side, closely enough for "auto" to choose between them.

The rates are rounded from whole calls on an H100 and on 16 Xeon cores; see docs/backends.md.
"""

import math
from typing import NamedTuple

START_SECONDS = 1.0  # a guess at importing CuPy, making a context and loading kernels
_LAUNCH_SECONDS = 9e-6
_BYTE_RATE = 3.8e9  # to and from pageable memory
_CORE_RATE = 1e10
_GPU_RATE = 3e12  # of whole calls in float32, or in float64 at half the card's float32 rate
_THREAD_RATE = 3.6e8  # of one GPU thread


class Work(NamedTuple):
    """What a call has to do."""

    operations: float = 0.0
    launches: float = 50.0  # kernels and array operations, as the emulator counts them
    moved: float = 0.0  # bytes to and from a GPU, beside the input
    single: bool = False  # whether most operations are float32
    cores: float = math.inf  # the most that it keeps busy
    serial: float = 0.0  # operations that one GPU thread may have to do alone


def cpu_seconds(work: Work, cores: int) -> float:
    return work.operations / (_CORE_RATE * min(cores, work.cores))


def gpu_seconds(work: Work, float64_ratio: float = 2.0) -> float:
    """`float64_ratio` is how many times as fast the card is in float32."""
    rate = _GPU_RATE if work.single else _GPU_RATE * 2 / float64_ratio
    arithmetic = max(work.operations / rate, work.serial / _THREAD_RATE)
    return work.launches * _LAUNCH_SECONDS + work.moved / _BYTE_RATE + arithmetic
