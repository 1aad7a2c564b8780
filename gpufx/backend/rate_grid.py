"""The grid of rates on which both backends tabulate the exponential's cost.

Segments whose last index m - 1 lies in one octave (M/2, M] share their rates per sample, so that a
segment's sums grow from those of the segment one shorter. The rates are even in asinh(ln b / 4).
Degree-8 interpolation between them is off by at most 7e-7 of the segment's SST.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpufx.backend.constants import MAX_RATE, RATE_COUNT, RATE_REACH, STENCIL
from gpufx.inputs.arrays import Array

INTERPOLATION_ERROR = 1e-6
_BEND = 4.0
_STEP = math.asinh(2 * MAX_RATE / _BEND) / RATE_REACH


class RateGrid(NamedTuple):
    """Float64 tables. Octave M has rows 2M..3M of `terms`, one for each sample k.

    A rate's sum grows by the first term times ``y[k] - y[0]`` up to k = M / 2, and after that times
    y[k] less the mean up to it. The second term turns that sum into the signed correlation.
    """

    terms: Array  # (rows, RATE_COUNT, 2)
    reach: Array  # (longest,), the grid position at which |ln b| is MAX_RATE
    stencil: Array  # (2 * STENCIL, STENCIL): row p - 1 gives the coefficient of t^p


def rate_grid(longest: int) -> RateGrid:
    """The tables for segments of up to `longest` samples."""
    octaves = max(longest - 2, 0).bit_length() + 1
    return _tabulate(octaves) if octaves <= 13 else _tabulate.__wrapped__(octaves)


def grid_rates() -> np.ndarray:
    """ln b over a whole octave."""
    return _BEND * np.sinh(_STEP * (np.arange(RATE_COUNT) - RATE_COUNT // 2))


def grid_reach(share: np.ndarray) -> np.ndarray:
    """The grid position at which abs(ln b) is MAX_RATE, for that `share` of an octave."""
    return np.arcsinh(MAX_RATE / share / _BEND) / _STEP


@lru_cache(maxsize=8)
def _tabulate(octaves: int) -> RateGrid:
    top = 2 ** (octaves - 1)
    rates = grid_rates()
    terms = np.zeros((3 * top + 1, RATE_COUNT, 2))
    reach = np.zeros(top + 1)
    for octave in 2 ** np.arange(octaves):
        k = np.arange(octave + 1)
        u = k[:, None] / octave
        curves = np.where(rates == 0, u, np.expm1(rates * u) / np.where(rates == 0, 1, rates))
        last, means = k[octave // 2 + 1 :], np.cumsum(curves, 0) / (k[:, None] + 1)
        norms = np.cumsum(curves**2, 0)[last] - means[last] ** 2 * (last[:, None] + 1)
        terms[2 * octave + k, :, 0] = curves - means[np.maximum(k - 1, octave // 2)]
        terms[2 * octave + last, :, 1] = norms**-0.5
        reach[last] = grid_reach(last / octave)
    return RateGrid(terms, reach, stencil())


def stencil() -> np.ndarray:
    # Odd powers weigh z[+j] - z[-j], and even ones z[+j] + z[-j] - 2 z[0].
    nodes = np.arange(-STENCIL, STENCIL + 1.0)
    return np.linalg.inv(np.vander(nodes, increasing=True))[1:, STENCIL + 1 :].copy()
