"""One shape's least-squares fit to one segment, at any times. The twin of kernels/refit.cu.

A segment is its samples `y`, measured from their mean, and their `times` from the segment's start.
Local time is ``times / span``. Recurrences take new coefficients only when the time step changes.
"""

import math
from typing import Any

import numpy as np

from gpufx.backend.constants import (
    CONSTANT,
    EXPONENTIAL,
    FAINT_KNOT,
    MAX_RATE,
    MIN_RATE,
    PARALLEL,
    REFIT_RATES,
    SINUSOIDAL,
    STRAIGHT,
    TRIANGULAR,
)
from gpufx.backend.cpu.jit import helper, routine, summing_routine
from gpufx.backend.cpu.shape_math import between_knots, expm1, expm1_series, sinusoid_directions
from gpufx.backend.cpu.simd import DOUBLES, lane, load, splat
from gpufx.inputs.arrays import Array

Parameters = tuple[float, float, float]
_SIDE = 2 * np.sinh(np.linspace(0, math.asinh(MAX_RATE / 2), REFIT_RATES))
_SIDE[[0, -1]] = MIN_RATE, MAX_RATE
_RATES = np.concatenate([-_SIDE[::-1], _SIDE])


@summing_routine
def fit_shape(shape: int, times: Array, span: float, y: Array, residuals: Array) -> Parameters:
    """The parameters a, b, c. `residuals` gets what the curve leaves of `y`."""
    m, step = len(y), 1.0 / span
    if shape == CONSTANT:
        for k in range(m):
            residuals[k] = y[k]
        return 0.0, 0.0, 0.0
    if shape == SINUSOIDAL:
        return _fit_sinusoid(times, step, y, residuals)
    # With the rate or knot fixed, one regression remains. Its regressor waits in `residuals`.
    bend = 0.0
    if shape == STRAIGHT:
        for k in range(m):
            residuals[k] = times[k] * step
    elif shape == EXPONENTIAL:
        bend, gap, growth, g = _best_rate(times, step, y), 0.0, 0.0, 0.0
        residuals[0] = g
        for k in range(1, m):
            if times[k] - times[k - 1] != gap:
                gap = times[k] - times[k - 1]
                growth = math.expm1(bend * step * gap)
            g = g * (1.0 + growth) + growth
            residuals[k] = g
    else:
        knot = _best_knot(shape, times, span, y) * step
        bend = knot if shape == TRIANGULAR else 1.0 - 2.0 * knot
        for k in range(m):
            u = times[k] * step
            residuals[k] = knot - abs(u - knot) if shape == TRIANGULAR else min(u, 1.0 - u, knot)
    mean = norm = product = 0.0
    for k in range(m):
        mean += residuals[k]
    mean /= m
    for k in range(m):
        g = residuals[k] - mean
        norm, product = norm + g * g, product + g * y[k]
    gain = product / norm if norm > 1e-28 * m else 0.0
    for k in range(m):
        residuals[k] = y[k] - gain * (residuals[k] - mean)
    if shape == EXPONENTIAL:
        return gain * math.exp(-bend * times[0] * step), math.exp(bend), -gain * mean - gain
    return -gain * mean, gain, bend


@routine
def _fit_sinusoid(times: Array, step: float, y: Array, residuals: Array) -> Parameters:
    m, pace = len(y), 2 * math.pi * step
    c_sum = s_sum = cc = cs = yc = ys = even = odd = level = 0.0
    for fitted in False, True:
        gap, cosine, sine, time, c, s = 0.0, 1.0, 0.0, 0.0, 1.0, 0.0
        for k in range(m):
            if times[k] - time != gap:
                gap = times[k] - time
                cosine, sine = math.cos(pace * gap), math.sin(pace * gap)
            time, c, s = times[k], c * cosine - s * sine, s * cosine + c * sine
            if fitted:
                residuals[k] = y[k] - (even * c + odd * s + level)
            else:
                c_sum, s_sum, cc, cs = c_sum + c, s_sum + s, cc + c * c, cs + c * s
                yc, ys = yc + y[k] * c, ys + y[k] * s
        cosine_weight, share, rest_weight = sinusoid_directions(
            splat(cc - c_sum * c_sum / m),
            splat(cs - c_sum * s_sum / m),
            splat(m - cc - s_sum * s_sum / m),
            float(m),
        )
        odd = (ys - lane(share, 0) * yc) * lane(rest_weight, 0)
        even = yc * lane(cosine_weight, 0) - lane(share, 0) * odd
        level = -(even * c_sum + odd * s_sum) / m
    amplitude = math.sqrt(even * even + odd * odd)
    phase = math.atan2(even, odd) if amplitude > 0 else 0.0
    # Rounding must not flip a phase of pi to the far end of (-pi, pi].
    return amplitude, (math.pi if phase < 1e-12 - math.pi else phase), level


@routine
def _best_knot(shape: int, times: Array, span: float, y: Array) -> float:
    """The time of the best apex, or the time that the best trapezoid's slopes take.

    The regressor is abs(t - knot) / 2, or the knot's lead over a sample's distance from the nearer
    end. The knot passes the samples one by one, and each then joins the step of `between_knots`.
    """
    m, share, faint = len(y), 1.0 / len(y), FAINT_KNOT * span * span
    product = norm = mean = slope = overlap = most = best = 0.0
    knot, left, right = min(times[0], span - times[m - 1]), 0, m - 1
    if shape == TRIANGULAR:
        knot = times[0]
        for k in range(m):
            g = 0.5 * (times[k] - knot)
            product, norm, mean = product + g * y[k], norm + g * g, mean + g * share
        norm -= mean * mean * m
        most = product * product / norm if norm > faint else 0.0
    for passed in range(1, m):
        if shape == TRIANGULAR or times[left] <= span - times[right]:
            slope, left = slope + y[left], left + 1
        else:
            slope, right = slope + y[right], right - 1
        overlap -= mean
        width = times[left] - knot
        if shape != TRIANGULAR:
            width = min(width, span - times[right] - knot)
        if width <= 0:
            continue
        step_norm = passed * (m - passed) * share
        p, q, determinant = between_knots(product, slope, norm, overlap, step_norm)
        if 0 < p * q < width * q * q and determinant > PARALLEL * norm * step_norm and norm > faint:
            explained = (product * q + slope * p) / determinant
            if explained > most * (1 + 1e-13):
                most, best = explained, knot + p / q
        knot, product = knot + width, product + slope * width
        norm += width * (2.0 * overlap + step_norm * width)
        overlap += step_norm * width
        mean += width * (passed * share - (0.5 if shape == TRIANGULAR else 0.0))
        if norm > faint and product * product > most * (1 + 1e-13) * norm:
            most, best = product * product / norm, knot
    return min(best, span if shape == TRIANGULAR else 0.5 * span)


@helper
def _correlate(times: Array, step: float, y: Array, rates: Any) -> tuple[Any, Any]:
    """What exponentials with ln b = `rates` explain, and a multiple of its derivative."""
    g = growth = g_sum = d_sum = gg = gd = yg = yd = splat(0.0)
    gap, ratio = 0.0, splat(1.0)
    for k in range(1, len(y)):
        if times[k] - times[k - 1] != gap:
            gap = times[k] - times[k - 1]
            x = rates * (gap * step)
            growth = expm1_series(x, 7) if gap * step < 2e-3 else expm1(x)
            ratio = growth + 1.0
        g, time = g * ratio + growth, times[k] - times[0]
        d = g * time + time
        g_sum, d_sum, gg, gd = g_sum + g, d_sum + d, gg + g * g, gd + g * d
        yg, yd = yg + g * y[k], yd + d * y[k]
    share = 1.0 / len(y)
    gain = yg / (gg - g_sum * g_sum * share)
    return gain * yg, gain * (yd - gain * (gd - g_sum * d_sum * share))


@routine
def _best_rate(times: Array, step: float, y: Array) -> float:
    """The ln b of the best exponential: a bound of the domain, or a root of the derivative."""
    best_rate = 1.0
    if len(y) < 3:
        return best_rate
    most = left_slope = 0.0
    for first in range(0, len(_RATES), DOUBLES):
        explains, slopes = _correlate(times, step, y, load(_RATES, first))
        for cell in range(first, first + DOUBLES):
            rate, slope = _RATES[cell], lane(slopes, cell - first)
            explained = lane(explains, cell - first)
            if left_slope > 0 >= slope and cell != REFIT_RATES:
                rate, explained = _root(times, step, y, _RATES[cell - 1], left_slope, rate, slope)
            if explained > most * (1 + 1e-13):
                most, best_rate = explained, rate
            left_slope = slope
    return best_rate


@helper
def _root(
    times: Array, step: float, y: Array, old: float, old_slope: float, new: float, new_slope: float
) -> tuple[float, float]:
    """The Anderson-Björck method: secant steps that keep the root bracketed."""
    explained = 0.0
    for attempt in range(40):
        move = new_slope * (old - new) / (new_slope - old_slope)
        if attempt and not abs(move) > 1e-11:
            break
        explains, slopes = _correlate(times, step, y, splat(new + move))
        explained, slope = lane(explains, 0), lane(slopes, 0)
        if (slope > 0) == (new_slope > 0):
            old_slope *= 1 - slope / new_slope if abs(slope) < abs(new_slope) else 0.5
        else:
            old, old_slope = new, new_slope
        new, new_slope = new + move, slope
    return new, explained
