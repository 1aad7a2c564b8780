"""The constants with which both backends tabulate costs at uneven times."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from gpufx.backend.constants import REACH_TERMS, SQUARED_WAVE_DEGREE, WAVE_DEGREE
from gpufx.backend.rate_grid import grid_rates, grid_reach, stencil
from gpufx.inputs.arrays import Array


class UnevenTables(NamedTuple):
    """Float64. Polynomials list their coefficients from the constant up."""

    rates: Array  # (RATE_COUNT,), the grid's ln b over an octave of time
    reach: Array  # (REACH_TERMS,), `grid_reach` as a polynomial in the share less 0.75
    stencil: Array  # as in RateGrid
    waves: (
        Array  # (SQUARED_WAVE_DEGREE + 1, 4): cos and sin of 2 pi u, then of 4 pi u, within 1e-10
    )


@cache
def uneven_tables() -> UnevenTables:
    rates = grid_rates()
    rates[rates == 0] = 1e-9  # a line in all but name, which needs no formula of its own
    reach = _polynomial(lambda x: grid_reach(x + 0.75), REACH_TERMS - 1, (-0.25, 0.25))
    waves = np.zeros((SQUARED_WAVE_DEGREE + 1, 4))
    for turns, degree in (1, WAVE_DEGREE), (2, SQUARED_WAVE_DEGREE):
        wave = _polynomial(lambda u, turns=turns: np.exp(2j * np.pi * turns * u), degree, (0, 1))
        waves[: degree + 1, 2 * turns - 2 : 2 * turns] = np.column_stack([wave.real, wave.imag])
    return UnevenTables(rates, reach, stencil(), waves)


def _polynomial(function: Callable[..., Array], degree: int, span: tuple[float, float]) -> Array:
    return Chebyshev.interpolate(function, degree, span).convert(kind=Polynomial).coef
