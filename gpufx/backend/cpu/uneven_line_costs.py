"""Moments, and constant and straight costs, at uneven times. Lanes are starts."""

import numpy as np

from gpufx.backend.constants import CONSTANT, EXACT_FIT, STRAIGHT
from gpufx.backend.cpu.jit import loop
from gpufx.backend.cpu.shape_math import LANE_NUMBERS, residual
from gpufx.backend.cpu.simd import DOUBLES, load, maximum, minimum, splat, store, where
from gpufx.backend.protocol import Band, Spacing


@loop
def uneven_line_costs(band: Band, spacing: Spacing) -> None:
    series, lengths, charges, first, min_size, cost, ssts, means, tilts, _ = band
    times, weights, _ = spacing
    count, groups, rows, _ = cost.shape
    keep_moments = ssts.shape[2] > 0
    for b in range(count):
        constant_charge, straight_charge = charges[b, CONSTANT], charges[b, STRAIGHT]
        for g in range(groups if lengths[b] else 0):
            start = first + g * DOUBLES
            filled = max(min(rows, lengths[b] - start), 0)
            for row in range(filled, rows):
                store(cost, (b, g, row, 0), np.inf)
            if filled == 0:
                continue
            origin, began = load(series, (b, start)), load(times, (b, start))
            room = float(lengths[b] - start) - load(LANE_NUMBERS, 0)
            mass = total = squares = time = time_squares = moment = splat(0.0)
            for row in range(filled):
                w, at = load(weights, (b, start + row)), (b, g, row, 0)
                y, t = (
                    load(series, (b, start + row)) - origin,
                    load(times, (b, start + row)) - began,
                )
                mass, total, squares = mass + w, total + w * y, squares + w * y * y
                time, time_squares, moment = (
                    time + w * t,
                    time_squares + w * t * t,
                    moment + w * y * t,
                )
                share = 1.0 / maximum(mass, 1e-300)
                mean, spread = total * share, time_squares - time * time * share
                sst, tilt = maximum(squares - total * mean, 0.0), moment - time * mean
                sst = where((row if row + 1 >= min_size else np.inf) < room, sst, np.inf)
                least = sst + constant_charge
                if straight_charge < np.inf:
                    explained = where(time_squares * 1e-13 < spread, tilt * tilt / spread, 0.0)
                    least = minimum(residual(sst, explained, EXACT_FIT) + straight_charge, least)
                store(cost, at, least)
                if keep_moments:
                    store(ssts, at, sst)
                    store(means, at, origin + mean)
                    store(tilts, at, tilt)
