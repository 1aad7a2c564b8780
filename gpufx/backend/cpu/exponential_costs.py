"""Exponential costs. Lanes are starts; each walks its lengths with one running sum a grid rate."""

import math
from typing import Any

import numpy as np

from gpufx.backend.constants import EXPONENTIAL, RATE_COUNT, RATE_REACH, STENCIL
from gpufx.backend.cpu.jit import helper, loop
from gpufx.backend.cpu.rate_peaks import MIDDLE, highest_peak
from gpufx.backend.cpu.shape_math import residual
from gpufx.backend.cpu.simd import DOUBLES, empty_aligned, load, minimum, peek, splat, store
from gpufx.backend.protocol import Band
from gpufx.backend.rate_grid import RateGrid


@loop
def exponential_costs(band: Band, grid: RateGrid, exact_fit: float, longest: int) -> None:
    series, lengths, charges, first, _, cost, ssts, means, _, wanted = band
    # Flat tables have strides that the compiler knows.
    terms, stencil = grid.terms.ravel(), grid.stencil.ravel()
    count, groups, _, _ = cost.shape
    sums, z = empty_aligned(RATE_COUNT * DOUBLES), empty_aligned(RATE_COUNT * DOUBLES)
    peaks = np.empty(RATE_COUNT, np.int64)
    for b in range(count):
        charge = charges[b, EXPONENTIAL]
        for g in range(min(groups, (lengths[b] - first - 1) // DOUBLES + 1)):
            start, octave, summed = first + g * DOUBLES, -1, 0
            for row in range(min(longest, lengths[b] - start)):
                if wanted.shape[2] and not wanted[b, g, row]:
                    continue
                if row > octave:
                    while octave < max(row, 1):
                        octave = max(2 * octave, 1)
                    summed = min(octave // 2 + 1, row)
                    _restart_sums(sums, series, b, start, summed, terms, octave)
                for skipped in range(summed, row):
                    y = load(series, (b, start + skipped)) - load(means, (b, g, skipped, 0))
                    for r in range(RATE_COUNT):
                        weight = peek(terms, 2 * ((2 * octave + skipped) * RATE_COUNT + r))
                        store(sums, r * DOUBLES, load(sums, r * DOUBLES) + y * weight)
                summed = row + 1
                at, reach = (b, g, row, 0), grid.reach[row]
                y = load(series, (b, start + row)) - load(means, at)
                edge = min(math.ceil(reach), RATE_REACH)
                low, high = MIDDLE - edge, MIDDLE + edge
                for r in range(low - STENCIL, high + STENCIL + 1):
                    entry = 2 * ((2 * octave + row) * RATE_COUNT + r)
                    total = load(sums, r * DOUBLES) + y * peek(terms, entry)
                    store(sums, r * DOUBLES, total)
                    store(z, r * DOUBLES, total * peek(terms, entry + 1))
                sst, least = load(ssts, at), load(cost, at)
                top = highest_peak(z, edge, splat(reach), stencil, peaks, sst, sst + charge - least)
                store(cost, at, minimum(residual(sst, top, exact_fit) + charge, least))


@helper
def _restart_sums(
    sums: Any, series: Any, b: int, start: int, samples: int, terms: Any, octave: int
) -> None:
    origin = load(series, (b, start))
    for block in range(0, RATE_COUNT, 5):
        r = min(block, RATE_COUNT - 5)
        s0 = s1 = s2 = s3 = s4 = splat(0.0)
        for k in range(samples):
            y = load(series, (b, start + k)) - origin
            entry = 2 * ((2 * octave + k) * RATE_COUNT + r)
            s0, s1 = s0 + y * peek(terms, entry), s1 + y * peek(terms, entry + 2)
            s2, s3 = s2 + y * peek(terms, entry + 4), s3 + y * peek(terms, entry + 6)
            s4 += y * peek(terms, entry + 8)
        for offset, total in enumerate((s0, s1, s2, s3, s4)):
            store(sums, (r + offset) * DOUBLES, total)
