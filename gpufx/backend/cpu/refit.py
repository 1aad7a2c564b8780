"""Full-precision fits of chosen segments."""

import numpy as np

from gpufx.backend.constants import EXPONENTIAL, SHAPE_COUNT, SHAPE_TIE, SINUSOIDAL
from gpufx.backend.cpu.jit import loop
from gpufx.backend.cpu.shape_fit import fit_shape
from gpufx.inputs.arrays import Array


@loop
def refit(
    series: Array,
    times: Array,
    weights: Array,
    ends: Array,
    charges: Array,
    shapes: Array,
    fits: Array,
) -> None:
    trials, scratch = np.empty((SHAPE_COUNT, 4)), np.empty((3, series.shape[1]))
    timed, weighted = times.shape[1] > 0, weights.shape[1] > 0
    for b in range(ends.shape[0]):
        for s in range(ends.shape[1]):
            start, end, m = ends[b, s - 1] if s else 0, ends[b, s], 0
            for i in range(start, end):
                scratch[0, m] = times[b, i] - times[b, start] if timed else i - start
                scratch[1, m] = series[b, i]
                m += not weighted or weights[b, i] > 0
            shapes[b, s] = 0
            fits[b, s] = 0.0
            if m == 0:
                continue
            span = times[b, end - 1] - times[b, start] if timed else end - 1.0 - start
            t, y, residuals = scratch[0, :m], scratch[1, :m], scratch[2, :m]
            origin, shift, sst, least = y[0], 0.0, 0.0, np.inf
            for k in range(m):
                shift += y[k] - origin
            shift /= m
            for k in range(m):
                y[k] = (y[k] - origin) - shift
                sst += y[k] * y[k]
            for shape in range(SHAPE_COUNT):
                trials[shape, 3] = np.inf
                if charges[b, s, shape] < np.inf:
                    fit, error = fit_shape(shape, t, span or 1.0, y, residuals), 0.0
                    for k in range(m):
                        error += residuals[k] * residuals[k]
                    trials[shape, 0], trials[shape, 1], trials[shape, 2] = fit
                    trials[shape, 3] = error
                    least = min(least, error + charges[b, s, shape])
            chosen = 0
            while trials[chosen, 3] + charges[b, s, chosen] > least + SHAPE_TIE * sst:
                chosen += 1
            shapes[b, s] = chosen + 1
            for slot in range(4):
                fits[b, s, slot] = trials[chosen, slot]
            fits[b, s, 2 if chosen in (EXPONENTIAL, SINUSOIDAL) else 0] += origin + shift
