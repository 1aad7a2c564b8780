"""Exponential costs. Lanes are starts; each walks its lengths with one running sum a grid rate."""

import math
from typing import Any

import numpy as np

from gpufx.backend.constants import EXPONENTIAL, RATE_COUNT, RATE_REACH, STENCIL
from gpufx.backend.cpu.jit import helper, loop
from gpufx.backend.cpu.shape_math import residual
from gpufx.backend.cpu.simd import (
    DOUBLES,
    any_lane,
    empty_aligned,
    load,
    maximum,
    minimum,
    peek,
    splat,
    store,
    where,
)
from gpufx.backend.protocol import Band
from gpufx.backend.rate_grid import RateGrid

_MIDDLE = RATE_COUNT // 2


@loop
def exponential_costs(band: Band, grid: RateGrid, exact_fit: float, longest: int) -> None:
    series, lengths, charges, first, _, cost, ssts, means, _ = band
    # Flat tables have strides that the compiler knows.
    weights, scale, shift = grid.weights.ravel(), grid.scale.ravel(), grid.shift.ravel()
    stencil = grid.stencil.ravel()
    count, groups, _, _ = cost.shape
    sums, z = empty_aligned(RATE_COUNT * DOUBLES), empty_aligned(RATE_COUNT * DOUBLES)
    peaks = np.empty(RATE_COUNT, np.int64)
    for b in range(count):
        charge = charges[b, EXPONENTIAL]
        for g in range(min(groups, (lengths[b] - first - 1) // DOUBLES + 1)):
            start, octave = first + g * DOUBLES, 0
            origin = load(series, (b, start))
            for row in range(min(longest, lengths[b] - start)):
                if row > octave or row == 0:
                    octave = max(2 * octave, 1)
                    _restart_sums(sums, series, b, start, row, weights, octave)
                at, reach = (b, g, row, 0), grid.reach[row]
                y, mean = load(series, (b, start + row)) - origin, load(means, at) - origin
                edge = min(math.ceil(reach), RATE_REACH)
                low, high = _MIDDLE - edge, _MIDDLE + edge
                for r in range(low - STENCIL, high + STENCIL + 1):
                    weight = peek(weights, (2 * octave + row) * RATE_COUNT + r)
                    total, entry = load(sums, r * DOUBLES) + y * weight, row * RATE_COUNT + r
                    store(sums, r * DOUBLES, total)
                    store(z, r * DOUBLES, total * peek(scale, entry) - mean * peek(shift, entry))
                top = splat(0.0)
                for r in range(low + 1, high):
                    top = maximum(_square(z, r), top)
                sst, least = load(ssts, at), load(cost, at)
                # Only peaks that could beat the grid's best and the other shapes are refined.
                goal = maximum(top, sst + charge - least) + sst * 1e-9
                peaks[0], found = low, int(any_lane(_promising(z, low, low, high, goal)))
                for r in range(low + 1, high):
                    peaks[np.uintp(found)] = r
                    found += any_lane(_promising(z, r, r - 1, r + 1, goal))
                peaks[np.uintp(found)] = high
                found += any_lane(_promising(z, high, low, high, goal))
                for index in range(found):
                    r = peek(peaks, index)
                    left, right = max(_MIDDLE - reach - r, -1.0), min(_MIDDLE + reach - r, 1.0)
                    height = maximum(_peak(z, r, stencil, left, right), top)
                    top = where(_promising(z, r, low, high, goal), height, top)
                store(cost, at, minimum(residual(sst, top, exact_fit) + charge, least))


@helper
def _square(z: Any, r: int) -> Any:
    return load(z, r * DOUBLES) * load(z, r * DOUBLES)


@helper
def _promising(z: Any, r: int, low: int, high: int, goal: Any) -> Any:
    """Whether r is a peak of the rates low..high that could reach `goal` between grid points."""
    left, here, right = _square(z, r - 1), _square(z, r), _square(z, r + 1)
    rival = left if r == high else right if r == low else maximum(left, right)
    return (rival <= here) & (goal < here * 1.5 - (left + right) * 0.25)


@helper
def _restart_sums(
    sums: Any, series: Any, b: int, start: int, samples: int, weights: Any, octave: int
) -> None:
    origin = load(series, (b, start))
    for block in range(0, RATE_COUNT, 5):
        r = min(block, RATE_COUNT - 5)
        s0 = s1 = s2 = s3 = s4 = splat(0.0)
        for k in range(samples):
            y, entry = load(series, (b, start + k)) - origin, (2 * octave + k) * RATE_COUNT + r
            s0, s1 = s0 + y * peek(weights, entry), s1 + y * peek(weights, entry + 1)
            s2, s3 = s2 + y * peek(weights, entry + 2), s3 + y * peek(weights, entry + 3)
            s4 += y * peek(weights, entry + 4)
        for offset, total in enumerate((s0, s1, s2, s3, s4)):
            store(sums, (r + offset) * DOUBLES, total)


@helper
def _peak(z: Any, r: int, stencil: Any, low: float, high: float) -> Any:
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
def _climb(t: Any, slope: Any, curvature: Any, sign: Any, low: float, high: float) -> Any:
    """Newton's step away from zero; where the curve bends the other way, uphill to a bound."""
    uphill = where(slope * sign < 0.0, low, high)
    return minimum(maximum(where(curvature * sign < 0.0, t - slope / curvature, uphill), low), high)
