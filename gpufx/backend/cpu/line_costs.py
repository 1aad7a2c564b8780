"""Moments, and constant and straight costs. Lanes are starts; each walks its lengths."""

import numpy as np

from gpufx.backend.constants import CONSTANT, EXACT_FIT, STRAIGHT
from gpufx.backend.cpu.jit import loop
from gpufx.backend.cpu.shape_math import LANE_NUMBERS, line_weight, residual
from gpufx.backend.cpu.simd import DOUBLES, load, minimum, splat, store, where
from gpufx.backend.protocol import Band


@loop
def line_costs(band: Band) -> None:
    series, lengths, charges, first, min_size, cost, ssts, means, tilts, _ = band
    count, groups, rows, _ = cost.shape
    keep_moments = ssts.shape[2] > 0
    steps, shares, weights = np.empty(rows), np.empty(rows), np.empty(rows)
    for k in range(rows):
        m = float(np.int32(k + 1))
        steps[k], shares[k], weights[k] = m - 1.0, 1.0 / m, line_weight(m)
    for b in range(count):
        constant_charge, straight_charge = charges[b, CONSTANT], charges[b, STRAIGHT]
        for g in range(groups):
            start = first + g * DOUBLES
            filled = max(min(rows, lengths[b] - start), 0)
            for row in range(filled, rows):
                store(cost, (b, g, row, 0), np.inf)
            if filled == 0:
                continue
            # Sums run from each segment's first sample, so far-away data cannot cancel them.
            origin = load(series, (b, start))
            total = squares = moment = splat(0.0)
            if keep_moments or straight_charge < np.inf:
                for row in range(np.uintp(filled)):
                    y, k = load(series, (b, start + np.intp(row))) - origin, steps[row]
                    total, squares, moment = total + y, squares + y * y, moment + y * k
                    mean, tilt = total * shares[row], moment - total * (0.5 * k)
                    sst = squares - total * mean
                    straight = residual(sst, tilt * tilt * weights[row], EXACT_FIT)
                    least = minimum(sst + constant_charge, straight + straight_charge)
                    store(cost, (b, g, row, 0), least)
                    if keep_moments:
                        store(ssts, (b, g, row, 0), sst)
                        store(means, (b, g, row, 0), origin + mean)
                        store(tilts, (b, g, row, 0), tilt)
            else:
                for row in range(np.uintp(filled)):
                    y = load(series, (b, start + np.intp(row))) - origin
                    total, squares = total + y, squares + y * y
                    sst = squares - total * (total * shares[row])
                    store(cost, (b, g, row, 0), sst + constant_charge)
            room = lengths[b] - start
            for low, high in (0, min(min_size - 1, filled)), (max(room - DOUBLES, 0), filled):
                for row in range(low, high):
                    sizes = (
                        float(room) - load(LANE_NUMBERS, 0) if row + 1 >= min_size else splat(0.0)
                    )
                    at, barred = (b, g, row, 0), sizes <= float(row)
                    store(cost, at, where(barred, np.inf, load(cost, at)))
                    if keep_moments:
                        store(ssts, at, where(barred, np.inf, load(ssts, at)))
