"""Phases and moduli of wavelet coefficients, with an arctangent that vectorises."""

import math

import numpy as np

from gpufx._inputs import Array
from gpufx.backend.constants import NOISE_FLOOR, RADIANS_PER_UNIT
from gpufx.backend.cpu.jit import summing_loop

# Taylor's series is within 3e-9 up to tan(pi / 8).
_SERIES = tuple((-1) ** k / (2 * k + 1) / RADIANS_PER_UNIT for k in range(8, -1, -1))
_EIGHTH, _QUARTER, _HALF = 2**29, 2**30, 2**31


def polar(coefficients: Array, phases: Array, moduli: Array) -> None:
    _polar(coefficients.view(np.float64), phases, moduli)


@summing_loop
def _polar(parts: Array, phases: Array, moduli: Array) -> None:
    count, n = phases.shape
    for row in range(count):
        total = 0.0
        for t in range(n):
            real, imaginary = parts[row, 2 * t], parts[row, 2 * t + 1]
            x, y = abs(real), abs(imaginary)
            small, large = (x, y) if x < y else (y, x)
            fold = small > (math.sqrt(2) - 1) * large
            ratio = (small - large if fold else small) / (small + large if fold else large)
            series = 0.0
            for index in range(len(_SERIES)):
                series = series * (ratio * ratio) + _SERIES[index]
            angle = series * ratio + (_EIGHTH if fold else 0.0)
            modulus = math.sqrt(x * x + y * y)
            signal = modulus > NOISE_FLOOR
            turn = np.int32((_QUARTER - angle if x < y else angle) if signal else 0.0)
            turn = np.int32(_HALF - turn) if signal & (real < 0) else turn
            phases[row, t] = np.int32(-turn) if imaginary < 0 else turn
            total += modulus if signal else 0.0
        moduli[row] = total / n
