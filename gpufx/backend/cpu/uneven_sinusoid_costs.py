"""Sinusoid costs at uneven times. Lanes are starts.

The sine and cosine are polynomials in local time, so the sums of its powers serve. When a segment
grows, each sum shrinks by a power of one ratio and gains the new sample, whose local time is 1.
"""

from gpufx.backend.constants import EXACT_FIT, SINUSOIDAL, SQUARED_WAVE_DEGREE, WAVE_DEGREE
from gpufx.backend.cpu.jit import loop
from gpufx.backend.cpu.shape_math import residual, sinusoid_directions
from gpufx.backend.cpu.simd import (
    DOUBLES,
    empty_aligned,
    load,
    maximum,
    minimum,
    peek,
    splat,
    store,
)
from gpufx.backend.protocol import Band, Spacing


@loop
def uneven_sinusoid_costs(band: Band, spacing: Spacing) -> None:
    series, lengths, charges, first, _, cost, ssts, means, _, _ = band
    times, weights, waves = spacing.times, spacing.weights, spacing.tables.waves.ravel()
    count, groups, rows, _ = cost.shape
    sums = empty_aligned(2 * (SQUARED_WAVE_DEGREE + 1) * DOUBLES)  # of w u^p and of w y u^p
    for b in range(count):
        for g in range(min(groups, (lengths[b] - first - 1) // DOUBLES + 1)):
            start = first + g * DOUBLES
            origin, began = load(series, (b, start)), load(times, (b, start))
            sums[:] = 0.0
            span = splat(0.0)
            for row in range(min(rows, lengths[b] - start)):
                w, at = load(weights, (b, start + row)), (b, g, row, 0)
                wy = w * (load(series, (b, start + row)) - origin)
                before, span = span, load(times, (b, start + row)) - began
                ratio, power = before / maximum(span, 1e-300), splat(1.0)
                c = s = c2 = s2 = yc = ys = splat(0.0)
                for p in range(SQUARED_WAVE_DEGREE + 1):
                    moment = load(sums, 2 * p * DOUBLES) * power + w
                    store(sums, 2 * p * DOUBLES, moment)
                    c2, s2 = (
                        c2 + moment * peek(waves, 4 * p + 2),
                        s2 + moment * peek(waves, 4 * p + 3),
                    )
                    if p <= WAVE_DEGREE:
                        cosine, sine = peek(waves, 4 * p), peek(waves, 4 * p + 1)
                        c, s = c + moment * cosine, s + moment * sine
                        moment = load(sums, (2 * p + 1) * DOUBLES) * power + wy
                        store(sums, (2 * p + 1) * DOUBLES, moment)
                        yc, ys = yc + moment * cosine, ys + moment * sine
                    power = power * ratio
                mass, mean = load(sums, 0), load(means, at) - origin
                share, yc, ys = 1.0 / maximum(mass, 1e-300), yc - mean * c, ys - mean * s
                cosine_weight, overlap, rest_weight = sinusoid_directions(
                    (mass + c2) * 0.5 - c * c * share,
                    s2 * 0.5 - c * s * share,
                    (mass - c2) * 0.5 - s * s * share,
                    mass,
                )
                ys -= overlap * yc
                explained = yc * yc * cosine_weight + ys * ys * rest_weight
                fit = residual(load(ssts, at), explained, EXACT_FIT) + charges[b, SINUSOIDAL]
                store(cost, at, minimum(fit, load(cost, at)))
