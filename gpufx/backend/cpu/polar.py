"""Phases and moduli of wavelet coefficients, with an arctangent that vectorises."""

import math

import numpy as np

from gpufx.backend.constants import NOISE_FLOOR, RADIANS_PER_UNIT
from gpufx.backend.cpu.jit import summing_loop
from gpufx.inputs.arrays import Array

# The angle is float32, as on the GPU. Taylor's series is within 2e-8 up to tan(pi / 8).
_SERIES = tuple(np.float32((-1) ** k / (2 * k + 1) / RADIANS_PER_UNIT) for k in range(7, -1, -1))
_FOLD = np.float32(math.tan(math.pi / 8))
_EIGHTH, _QUARTER, _HALF = 2**29, 2**30, 2**31


def polar(coefficients: Array, phases: Array, moduli: Array) -> None:
    _polar(coefficients.view(np.float64), phases, moduli)


@summing_loop
def _polar(parts: Array, phases: Array, moduli: Array) -> None:
    count, n = phases.shape
    xs, ys = np.empty(n, np.float32), np.empty(n, np.float32)
    for row in range(count):
        total = 0.0
        for t in range(n):
            real, imaginary = parts[row, 2 * t], parts[row, 2 * t + 1]
            modulus = math.sqrt(real * real + imaginary * imaginary)
            signal = modulus > NOISE_FLOOR
            xs[t], ys[t] = (real, imaginary) if signal else (1.0, 0.0)
            total += modulus if signal else 0.0
        moduli[row] = total / n
        for t in range(n):
            x, y = abs(xs[t]), abs(ys[t])
            small, large = (x, y) if x < y else (y, x)
            fold = small > _FOLD * large
            ratio = (small - large if fold else small) / (small + large if fold else large)
            series = _SERIES[0]
            for index in range(1, len(_SERIES)):
                series = series * (ratio * ratio) + _SERIES[index]
            # Unfolding in integers puts w and -w exactly half a turn apart.
            turn = np.int32(np.int32(series * ratio) + (_EIGHTH if fold else 0))
            turn = np.int32(_QUARTER - turn) if x < y else turn
            turn = np.int32(_HALF - turn) if xs[t] < 0 else turn
            phases[row, t] = np.int32(-turn) if ys[t] < 0 else turn
