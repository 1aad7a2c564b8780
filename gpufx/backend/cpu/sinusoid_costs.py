"""Sinusoid costs. Lanes are lengths; each slides its Fourier sum along the starts."""

import math

import numpy as np

from gpufx.backend.constants import EXACT_FIT, SINUSOIDAL
from gpufx.backend.cpu.jit import loop
from gpufx.backend.cpu.shape_math import LANE_NUMBERS, residual, sinusoid_weights
from gpufx.backend.cpu.simd import DOUBLES, load, minimum, peek, splat, store, where
from gpufx.backend.protocol import Band

_RUN = 16


@loop
def sinusoid_costs(band: Band) -> None:
    series, lengths, charges, first, _, cost, ssts, means, _, _ = band
    count, groups, rows, _ = cost.shape
    terms = np.empty((4, DOUBLES))
    sums = np.zeros((2, DOUBLES, DOUBLES))  # cosine or sine, start, length
    turned = np.empty((2, DOUBLES))
    turns = np.empty((_RUN, 2, DOUBLES))  # how far each sample of a run has turned by its end
    for low in range(0, rows, DOUBLES):
        # A segment of row + 1 samples has a period of `row` samples.
        for lane in range(DOUBLES):
            angle = 2 * math.pi / max(low + lane, 1)
            terms[0, lane], terms[1, lane] = math.cos(angle), math.sin(angle)
            terms[2, lane], terms[3, lane] = sinusoid_weights(low + lane + 1.0)
        cosine, sine = load(terms, (0, 0)), load(terms, (1, 0))
        periods = load(LANE_NUMBERS, 0) + float(low)
        real, imaginary = splat(1.0), splat(0.0)
        for k in range(_RUN - 1, -1, -1):
            real, imaginary = real * cosine + imaginary * sine, imaginary * cosine - real * sine
            store(turns, (k, 0, 0), real)
            store(turns, (k, 1, 0), imaginary)
        for b in range(count):
            room = lengths[b] - first
            if room <= low:
                continue
            real = imaginary = splat(0.0)
            origin, whole = series[b, first], low - low % _RUN
            for run in range(0, whole, _RUN):  # a run's products do not wait for each other
                more_real = more_imaginary = splat(0.0)
                for k in range(_RUN):
                    y = peek(series, (b, first + run + k)) - origin
                    more_real += load(turns, (k, 0, 0)) * y
                    more_imaginary += load(turns, (k, 1, 0)) * y
                far_cosine, far_sine = load(turns, (0, 0, 0)), load(turns, (0, 1, 0))
                real, imaginary = (
                    real * far_cosine - imaginary * far_sine + more_real,
                    real * far_sine + imaginary * far_cosine + more_imaginary,
                )
            for k in range(whole, min(low + DOUBLES - 1, room)):
                fed, inside = real + (series[b, first + k] - origin), float(k) < periods
                real = where(inside, fed * cosine + imaginary * sine, real)
                imaginary = where(inside, imaginary * cosine - fed * sine, imaginary)
            for g in range(groups):
                start = first + g * DOUBLES
                usable = min(lengths[b] - start - low, DOUBLES)
                for i in range(usable):
                    last = load(series, (b, start + i + low))
                    store(sums, (0, i, 0), real + last)
                    store(sums, (1, i, 0), imaginary)
                    fed = real + (last - series[b, start + i])
                    real = fed * cosine + imaginary * sine
                    imaginary = imaginary * cosine - fed * sine
                for lane in range(min(usable, rows - low)):
                    for i in range(DOUBLES):
                        turned[0, i], turned[1, i] = sums[0, i, lane], sums[1, i, lane]
                    at = (b, g, low + lane, 0)
                    even, odd = load(turned, (0, 0)) - load(means, at), load(turned, (1, 0))
                    explained = even * even * terms[2, lane] + odd * odd * terms[3, lane]
                    fit = residual(load(ssts, at), explained, EXACT_FIT) + charges[b, SINUSOIDAL]
                    store(cost, at, minimum(fit, load(cost, at)))
