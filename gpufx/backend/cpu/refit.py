"""Full-precision fits of chosen segments. Each returns a, b, c for data measured from its mean."""

import math

import numpy as np

from gpufx._inputs import Array
from gpufx.backend.constants import (
    CONSTANT,
    EXPONENTIAL,
    MAX_RATE,
    MIN_RATE,
    REFIT_CELLS,
    SHAPE_COUNT,
    SHAPE_TIE,
    SINUSOIDAL,
    STRAIGHT,
    TRIANGULAR,
)
from gpufx.backend.cpu.jit import helper, loop
from gpufx.backend.cpu.shape_math import knot_terms, last_knot, line_weight, sinusoid_weights

Parameters = tuple[float, float, float]
_GRID = 2 * np.sinh(np.linspace(-1, 1, REFIT_CELLS + 1) * math.asinh(MAX_RATE / 2))
_GRID[[0, -1]] = -MAX_RATE, MAX_RATE


@loop
def refit(series: Array, ends: Array, charges: Array, shapes: Array, fits: Array) -> None:
    trials, centred = np.empty((SHAPE_COUNT, 4)), np.empty(series.shape[1])
    for b in range(ends.shape[0]):
        for s in range(ends.shape[1]):
            start = ends[b, s - 1] if s else 0
            y = centred[: ends[b, s] - start]
            origin, shift, sst, least = series[b, start], 0.0, 0.0, np.inf
            for k in range(len(y)):
                shift += series[b, start + k] - origin
            shift /= len(y)
            for k in range(len(y)):
                y[k] = (series[b, start + k] - origin) - shift
                sst += y[k] * y[k]
            for shape in range(SHAPE_COUNT):
                trials[shape, 3] = np.inf
                if charges[b, s, shape] < np.inf:
                    fit = _fit(shape, y)
                    trials[shape, 0], trials[shape, 1], trials[shape, 2] = fit
                    trials[shape, 3] = _error(shape, y, fit)
                    least = min(least, trials[shape, 3] + charges[b, s, shape])
            chosen = 0
            while trials[chosen, 3] + charges[b, s, chosen] > least + SHAPE_TIE * sst:
                chosen += 1
            shapes[b, s] = chosen + 1
            for slot in range(4):
                fits[b, s, slot] = trials[chosen, slot]
            fits[b, s, 2 if chosen in (EXPONENTIAL, SINUSOIDAL) else 0] += origin + shift


@helper
def _fit(shape: int, y: Array) -> Parameters:
    if shape == CONSTANT:
        return 0.0, 0.0, 0.0
    if shape == STRAIGHT:
        rise = _tilt(y) * line_weight(float(len(y))) * (len(y) - 1)
        return -0.5 * rise, rise, 0.0
    if shape == SINUSOIDAL:
        return _fit_sinusoid(y)
    bend = _best_rate(y) if shape == EXPONENTIAL else _best_knot(shape, y)
    # With the rate or knot fixed, one regression remains.
    total = squares = product = 0.0
    step = 1.0 / max(len(y) - 1, 1)
    for k in range(len(y)):
        g = math.expm1(bend * k * step) if shape == EXPONENTIAL else _tent(shape, bend, k * step)
        total, squares, product = total + g, squares + g * g, product + g * y[k]
    norm = squares - total * total / len(y)
    gain = product / norm if norm > 0 else 0.0
    base = -gain * total / len(y)
    return (gain, math.exp(bend), base - gain) if shape == EXPONENTIAL else (base, gain, bend)


@helper
def _tent(shape: int, c: float, u: float) -> float:
    return c - abs(u - c) if shape == TRIANGULAR else min(min(u, 1.0 - u), 0.5 * (1.0 - c))


@helper
def _error(shape: int, y: Array, fit: Parameters) -> float:
    a, b, c = fit
    error, step = 0.0, 1.0 / max(len(y) - 1, 1)
    rate = math.log(b) if shape == EXPONENTIAL else 0.0
    for k in range(len(y)):
        u = k * step
        if shape == EXPONENTIAL:
            curve = a * math.exp(rate * u) + c
        elif shape == SINUSOIDAL:
            curve = a * math.sin(2 * math.pi * u + b) + c
        else:
            curve = a + b * (u if shape <= STRAIGHT else _tent(shape, c, u))
        error += (y[k] - curve) * (y[k] - curve)
    return error


@helper
def _tilt(y: Array) -> float:
    tilt = 0.0
    for k in range(len(y)):
        tilt += (k - 0.5 * (len(y) - 1)) * y[k]
    return tilt


@helper
def _fit_sinusoid(y: Array) -> Parameters:
    even = odd = 0.0
    for k in range(len(y)):
        angle = 2 * math.pi * k / max(len(y) - 1, 1)
        even, odd = even + y[k] * math.cos(angle), odd + y[k] * math.sin(angle)
    even_weight, odd_weight = sinusoid_weights(float(len(y)))
    even, odd = even * even_weight, odd * odd_weight
    amplitude = math.sqrt(even * even + odd * odd)
    phase = math.atan2(even, odd) if amplitude > 0 else 0.0
    # Rounding must not flip a phase of pi to the far end of (-pi, pi].
    return amplitude, (math.pi if phase < 1e-12 - math.pi else phase), -even / len(y)


@helper
def _best_knot(shape: int, y: Array) -> float:
    """The parameter c of the best triangle or trapezoid."""
    m = len(y)
    slope, w = 0.0, 0.5 * _tilt(y) if shape == TRIANGULAR else 0.0
    most, knot = 4.0 * w * w * line_weight(float(m)), 0.0
    for k in range(last_knot(shape, m)):
        weight, alpha, beta, kappa = knot_terms(shape, float(m), k + 1.0)
        slope += y[k] if shape == TRIANGULAR else y[k] + y[m - 1 - k]
        before, w = w, w + slope
        p, q = before - w * alpha, w - before * beta
        share = kappa * p if p * q > 0 else 0.0  # of g_(h-1) in the fit
        explained = weight * w * w + share * p
        if explained > most * (1 + 1e-14):
            most = explained
            knot = k + 1.0 - (min(share / (weight * w + share * (1 - alpha)), 1.0) if share else 0)
    position = knot / max(m - 1, 1)
    return position if shape == TRIANGULAR else 1.0 - 2.0 * position


@helper
def _correlate(y: Array, rate: float) -> tuple[float, float]:
    """What the exponential with ln b = `rate` explains, and a multiple of its derivative."""
    ratio = math.exp(rate / (len(y) - 1))
    # g is a geometric sum, which needs no special case at rate 0, and d its derivative.
    g = d = g_sum = d_sum = gg = gd = yg = yd = 0.0
    for k in range(1, len(y)):
        g, d = g * ratio + 1.0, d * ratio + g
        g_sum, d_sum, gg, gd = g_sum + g, d_sum + d, gg + g * g, gd + g * d
        yg, yd = yg + y[k] * g, yd + y[k] * d
    gain = yg / (gg - g_sum * g_sum / len(y))
    return gain * yg, gain * (yd - gain * (gd - g_sum * d_sum / len(y))) * ratio


@helper
def _best_rate(y: Array) -> float:
    """The ln b of the best exponential: a bound of the domain, or a root of the derivative."""
    best_rate = 1.0
    if len(y) < 3:
        return best_rate
    most = left_slope = 0.0
    for cell in range(REFIT_CELLS + 1):
        rate = _GRID[cell]
        explained, slope = _correlate(y, rate)
        if left_slope > 0 >= slope:
            rate = _root(y, _GRID[cell - 1], left_slope, rate, slope)
            explained = _correlate(y, rate)[0]
        if explained > most:
            most, best_rate = explained, rate
        left_slope = slope
    return best_rate if abs(best_rate) >= MIN_RATE else math.copysign(MIN_RATE, best_rate)


@helper
def _root(y: Array, old: float, old_slope: float, new: float, new_slope: float) -> float:
    """The Illinois method: secant steps that keep the root bracketed."""
    for _ in range(40):
        step = new_slope * (old - new) / (new_slope - old_slope)
        if abs(step) < 1e-12:
            break
        slope = _correlate(y, new + step)[1]
        if (slope > 0) == (new_slope > 0):
            old_slope *= 0.5
        else:
            old, old_slope = new, new_slope
        new, new_slope = new + step, slope
    return new
