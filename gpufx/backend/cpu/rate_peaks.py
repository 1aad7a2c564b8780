"""Finds the exponential's best rate between grid points. The twin of kernels/rate_peaks.cuh."""

import math
from typing import Any

import numpy as np

from gpufx.backend.constants import RATE_COUNT, STENCIL
from gpufx.backend.cpu.jit import helper
from gpufx.backend.cpu.simd import (
    DOUBLES,
    any_lane,
    least_lane,
    load,
    maximum,
    minimum,
    peek,
    splat,
    where,
)

MIDDLE = RATE_COUNT // 2


@helper
def highest_peak(
    z: Any, edge: int, reach: Any, stencil: Any, peaks: Any, sst: Any, to_beat: Any
) -> Any:
    """The largest square of the correlations `z` within `reach` of the middle, lane by lane.

    `edge` is every lane's reach, rounded up. Only peaks that could pass `to_beat` are refined.
    """
    inner = min(math.ceil(least_lane(reach)), edge)
    top = splat(0.0)
    for r in range(MIDDLE - inner + 1, MIDDLE + inner):
        top = maximum(_square(z, r), top)
    goal, found = maximum(top, to_beat) + sst * 1e-9, 0
    for r in range(MIDDLE - inner + 1, MIDDLE + inner):
        peaks[np.uintp(found)] = r
        found += any_lane(_promising(z, r, _rival(z, r), goal))
    for offset in range(inner, edge + 1):
        for r in MIDDLE - offset, MIDDLE + offset:
            peaks[np.uintp(found)] = r
            found += any_lane(_promising(z, r, _rival_within(z, r, reach), goal))
    for index in range(found):
        r = peek(peaks, index)
        left, right = maximum(MIDDLE - r - reach, -1.0), minimum(MIDDLE - r + reach, 1.0)
        height = maximum(_peak(z, r, stencil, left, right), top)
        top = where(_promising(z, r, _rival_within(z, r, reach), goal), height, top)
    return top


@helper
def _square(z: Any, r: int) -> Any:
    return load(z, r * DOUBLES) * load(z, r * DOUBLES)


@helper
def _rival(z: Any, r: int) -> Any:
    return maximum(_square(z, r - 1), _square(z, r + 1))


@helper
def _rival_within(z: Any, r: int, reach: Any) -> Any:
    """The first rate past a lane's reach need only beat its inner neighbour; others cannot win."""
    offset, inward = float(abs(r - MIDDLE)), _square(z, r - 1 if r > MIDDLE else r + 1)
    return where(offset < reach, _rival(z, r), where(offset - 1.0 < reach, inward, np.inf))


@helper
def _promising(z: Any, r: int, rival: Any, goal: Any) -> Any:
    """Whether r is a peak that could reach `goal` between grid points."""
    left, here, right = _square(z, r - 1), _square(z, r), _square(z, r + 1)
    return (rival <= here) & (goal < maximum(here * 1.5 - (left + right) * 0.25, here))


@helper
def _peak(z: Any, r: int, stencil: Any, low: Any, high: Any) -> Any:
    """The largest square of the polynomial through z around r, between offsets `low` and `high`."""
    c0 = load(z, r * DOUBLES)
    c1 = c2 = c3 = c4 = c5 = c6 = c7 = c8 = splat(0.0)
    for j in range(STENCIL):
        right, left = load(z, (r + j + 1) * DOUBLES), load(z, (r - j - 1) * DOUBLES)
        odd, even = right - left, right + left - (c0 + c0)
        c1, c2 = c1 + odd * peek(stencil, j), c2 + even * peek(stencil, 4 + j)
        c3, c4 = c3 + odd * peek(stencil, 8 + j), c4 + even * peek(stencil, 12 + j)
        c5, c6 = c5 + odd * peek(stencil, 16 + j), c6 + even * peek(stencil, 20 + j)
        c7, c8 = c7 + odd * peek(stencil, 24 + j), c8 + even * peek(stencil, 28 + j)
    t = _climb(splat(0.0), c1, c2 * 2.0, c0, low, high)
    slope = c1 + t * (c2 * 2.0) + t * t * (c3 * 3.0 + t * (c4 * 4.0 + t * (c5 * 5.0)))
    t = _climb(t, slope, c2 * 2.0 + t * (c3 * 6.0 + t * (c4 * 12.0)), c0, low, high)
    square = t * t
    tail = c5 + t * c6 + square * (c7 + t * c8)
    value = c0 + t * (c1 + t * c2 + square * (c3 + t * c4 + square * tail))
    return value * value


@helper
def _climb(t: Any, slope: Any, curvature: Any, sign: Any, low: Any, high: Any) -> Any:
    """Newton's step away from zero; where the curve bends the other way, uphill to a bound."""
    uphill = where(slope * sign < 0.0, low, high)
    return minimum(maximum(where(curvature * sign < 0.0, t - slope / curvature, uphill), low), high)
