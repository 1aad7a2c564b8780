"""Triangle and trapezoid costs. Lanes are starts, which share each knot's coefficients."""

import numpy as np

from gpufx.backend.constants import EXACT_FIT, TRIANGULAR
from gpufx.backend.cpu.jit import loop
from gpufx.backend.cpu.shape_math import knot_terms, last_knot, line_weight, residual
from gpufx.backend.cpu.simd import (
    DOUBLES,
    load,
    maximum,
    minimum,
    peek,
    same_sign,
    splat,
    store,
    where,
)
from gpufx.backend.protocol import Band


def knot_costs(band: Band, shape: int, sizes: range) -> None:
    _knot_costs(band, shape, sizes.start, sizes.stop)


@loop
def _knot_costs(band: Band, shape: int, shortest: int, stop: int) -> None:
    series, lengths, charges, first, _, cost, ssts, means, tilts, wanted = band
    count, groups, _, _ = cost.shape
    terms = np.empty((4, stop))
    for m in range(shortest, stop):
        knots, prepared = last_knot(shape, m), 0
        for b in range(count):
            for g in range(min(groups, (lengths[b] - first - m) // DOUBLES + 1)):
                if wanted.shape[2] and not wanted[b, g, m - 1]:
                    continue
                if not prepared:
                    prepared = 1
                    for k in range(knots):
                        terms[0, k], terms[1, k], terms[2, k], terms[3, k] = knot_terms(
                            shape, float(m), float(np.int32(k + 1))
                        )
                start, at = first + g * DOUBLES, (b, g, m - 1, 0)
                mean = load(means, at)
                slope = w = explained = splat(0.0)
                if shape == TRIANGULAR:
                    w = load(tilts, at) * 0.5
                    explained = w * w * (4.0 * line_weight(float(m)))
                else:
                    mean += mean
                for k in range(knots):
                    y = load(series, (b, start + k))
                    if shape != TRIANGULAR:
                        y += load(series, (b, start + m - 1 - k))
                    slope += y - mean
                    before, w = w, w + slope
                    p, q = before - w * peek(terms, (1, k)), w - before * peek(terms, (2, k))
                    between = where(same_sign(p, q), p * peek(terms, (3, k)), 0.0)
                    explained = maximum(w * peek(terms, (0, k)) * w + between * p, explained)
                fit = residual(load(ssts, at), explained, EXACT_FIT) + charges[b, shape]
                store(cost, at, minimum(fit, load(cost, at)))
