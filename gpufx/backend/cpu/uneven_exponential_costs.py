"""Exponential costs at uneven times. Lanes are starts.

Segments whose duration lies in one octave share their rates. Each octave walks the lengths anew,
and keeps for every rate the curve ``expm1(rate * time)`` and three sums.
"""

import math
from typing import Any

import numpy as np

from gpufx.backend.constants import EXPONENTIAL, RATE_COUNT, RATE_REACH, REACH_TERMS, STENCIL
from gpufx.backend.cpu.jit import helper, loop
from gpufx.backend.cpu.rate_peaks import MIDDLE, highest_peak
from gpufx.backend.cpu.shape_math import LANE_NUMBERS, expm1, residual
from gpufx.backend.cpu.simd import (
    DOUBLES,
    any_lane,
    empty_aligned,
    greatest_lane,
    load,
    maximum,
    minimum,
    peek,
    rough_inverse_root,
    splat,
    store,
    where,
)
from gpufx.backend.protocol import Band, Spacing


@loop
def uneven_exponential_costs(band: Band, spacing: Spacing, exact_fit: float, longest: int) -> None:
    series, lengths, charges, first, _, cost, ssts, means, _, _ = band
    times, weights, (rates, reaches, stencil, _) = spacing
    count, groups, _, _ = cost.shape
    stencil, peaks = stencil.ravel(), np.empty(RATE_COUNT, np.int64)
    sums, z = empty_aligned(4 * RATE_COUNT * DOUBLES), empty_aligned(RATE_COUNT * DOUBLES)
    # [r, k]: how much the curve grows on the way to sample first + k + 1
    growths = np.zeros((RATE_COUNT, (groups + 2) * DOUBLES + longest))
    for b in range(count):
        charge, steps = (
            charges[b, EXPONENTIAL],
            min(lengths[b] - first, groups * DOUBLES + longest) - 1,
        )
        if steps < 0:
            continue
        shortest = np.inf
        for k in range(first, first + steps):
            shortest = min(shortest, times[b, k + 1] - times[b, k])
        octave = 2.0 ** math.ceil(math.log2(max(times[b, first + steps] - times[b, first], 1e-300)))
        for k in range(0, steps, DOUBLES):
            step = (load(times, (b, first + k + 1)) - load(times, (b, first + k))) / octave
            for r in range(RATE_COUNT):
                store(growths, (r, k), expm1(minimum(step, 1.0) * rates[r]))
        for g in range(min(groups, steps // DOUBLES + 1)):  # one sample fits exactly
            at = (b, g, 0, 0)
            store(cost, at, minimum(load(ssts, at) + charge, load(cost, at)))
        while octave >= shortest:
            reached = 0
            for g in range(min(groups, steps // DOUBLES + 1)):
                start = first + g * DOUBLES
                origin, began = load(series, (b, start)), load(times, (b, start))
                room = float(lengths[b] - start) - load(LANE_NUMBERS, 0)
                mass = load(weights, (b, start))
                sums[:] = 0.0
                for row in range(1, min(longest, lengths[b] - start)):
                    share = (load(times, (b, start + row)) - began) / octave
                    within = (share <= 1.0) & (float(row) < room)
                    if not any_lane(within):
                        break
                    k, at, w = (
                        g * DOUBLES + row - 1,
                        (b, g, row, 0),
                        load(weights, (b, start + row)),
                    )
                    # The curve starts at the first sample that counts, or its sums would cancel.
                    begun, y = (
                        where(splat(0.0) < mass, 1.0, 0.0),
                        load(series, (b, start + row)) - origin,
                    )
                    _extend(sums, growths, k, begun, w, y)
                    mass, reached = mass + w, max(reached, k + DOUBLES)
                    inside = within & (splat(0.5) < share)
                    if not any_lane(inside):
                        continue
                    reach, x = splat(0.0), minimum(maximum(share - 0.75, -0.25), 0.25)
                    for term in range(REACH_TERMS - 1, -1, -1):
                        reach = reach * x + peek(reaches, term)
                    reach = minimum(reach, float(RATE_REACH))
                    edge = math.ceil(greatest_lane(reach))
                    _correlate(z, sums, edge + STENCIL, mass, load(means, at) - origin)
                    sst, least = load(ssts, at), load(cost, at)
                    to_beat = where(inside, sst + charge - least, np.inf)
                    top = highest_peak(z, edge, reach, stencil, peaks, sst, to_beat)
                    fit = minimum(residual(sst, top, exact_fit) + charge, least)
                    store(cost, at, where(inside, fit, least))
            octave *= 0.5
            for r in range(RATE_COUNT):
                for k in range(0, reached, DOUBLES):
                    growth = load(growths, (r, k))
                    store(growths, (r, k), growth * (growth + 2.0))


@helper
def _extend(sums: Any, growths: Any, k: int, begun: Any, w: Any, y: Any) -> None:
    for r in range(RATE_COUNT):
        at, growth = 4 * r * DOUBLES, load(growths, (r, k)) * begun
        curve = load(sums, at) * (growth + 1.0) + growth
        weighted = curve * w
        store(sums, at, curve)
        store(sums, at + DOUBLES, load(sums, at + DOUBLES) + weighted)
        store(sums, at + 2 * DOUBLES, load(sums, at + 2 * DOUBLES) + weighted * curve)
        store(sums, at + 3 * DOUBLES, load(sums, at + 3 * DOUBLES) + weighted * y)


@helper
def _correlate(z: Any, sums: Any, width: int, mass: Any, mean: Any) -> None:
    share = 1.0 / maximum(mass, 1e-300)
    for r in range(MIDDLE - width, MIDDLE + width + 1):
        total, squares = load(sums, (4 * r + 1) * DOUBLES), load(sums, (4 * r + 2) * DOUBLES)
        product = load(sums, (4 * r + 3) * DOUBLES) - mean * total
        norm = maximum(squares - total * total * share, 1e-300)
        scale, half = rough_inverse_root(norm), norm * 0.5
        for _ in range(4):  # Newton's steps are several times faster than a root and a division
            scale = scale * (1.5 - half * scale * scale)
        store(z, r * DOUBLES, product * (scale if r >= MIDDLE else scale * -1.0))
