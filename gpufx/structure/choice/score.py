"""The score of one segment. A partition's score is the sum of its segments', and the least wins."""

import math
from typing import NamedTuple

import numpy as np

from gpufx.backend.constants import EXPONENTIAL, SHAPE_COUNT, STRAIGHT
from gpufx.backend.cpu.jit import routine, summing_routine
from gpufx.backend.cpu.shape_fit import fit_shape
from gpufx.inputs.arrays import Array
from gpufx.structure.choice.noise import dot, noise_cost

STEP, FLOOR, LONG_GAP = range(3)  # the columns of `Evidence.traits`
_BINS = 128  # means that stand in for a long segment while its curved shapes are compared


class Evidence(NamedTuple):
    """One series' n rows, and the samples of its C channels that count, moved to the front."""

    times: Array  # (n,)
    values: Array  # (C, n); unless `plain`, with a variance of 1
    value_times: Array  # (C, n)
    ranks: Array  # (C, n + 1) int64, how many of them lie before each row
    traits: Array  # (C, 3): the resolution, the least variance, the gap after which noise forgets
    charges: Array  # (C, 6), inf for the shapes ruled out
    plain: bool  # whether the score is the squared error, in place of the noise's cost


class Scratch(NamedTuple):
    rows: Array  # (5, n)
    runs: Array  # (n + 1,) int64
    bins: Array  # (3, _BINS)


def scratch_for(n: int) -> Scratch:
    return Scratch(np.empty((5, n)), np.empty(n + 1, np.int64), np.empty((3, _BINS)))


@routine
def channel_score(
    log: Evidence, scratch: Scratch, c: int, start: int, end: int
) -> tuple[float, int]:
    """The least score of one channel's shapes on these rows, and the shape that has it.

    A parameter takes one sample's place in the likelihood at the variance of the whole channel, so
    that a curve through a few samples gains nothing from fitting them well.
    """
    first, charges, rows = log.ranks[c, start], log.charges[c], scratch.rows
    m, step, floor = log.ranks[c, end] - first, log.traits[c, STEP], log.traits[c, FLOOR]
    simplest = 0
    while charges[simplest] == np.inf:
        simplest += 1
    if m == 0:
        return charges[simplest], simplest
    t, y, residuals, kept, spare = rows[0, :m], rows[1, :m], rows[2, :m], rows[3, :m], rows[4, :m]
    _centre(log.values[c, first : first + m], y)
    times, runs, count = log.value_times[c, first : first + m], scratch.runs, 1
    runs[0], began, long_gap = 0, log.times[start], log.traits[c, LONG_GAP]
    for k in range(m):
        t[k] = times[k] - began
    for k in range(1, m if t[m - 1] - t[0] > m - 1 else 0):
        runs[count] = k
        count += t[k] - t[k - 1] > long_gap
    runs[count] = m
    span, price = log.times[end - 1] - began or 1.0, math.log(len(log.times) + 1.0)
    best, chosen, white_best = np.inf, simplest, np.inf
    # Only the best of the curved shapes, and only a shape that white noise would favour at a third
    # of the price, is worth the noise's cost.
    for parameters in range(1, 4):
        shape, error = -1, np.inf
        low, high = parameters - 1, parameters if parameters < 3 else SHAPE_COUNT
        if parameters == 3 and m >= 8 * _BINS:
            low, high = _likely_curve(
                t, span, y, charges, scratch.bins, white_best, floor, log.plain
            )
        for trial in range(low, high):
            if charges[trial] < np.inf and (
                log.plain or m > 2 * (parameters - 1) or best == np.inf
            ):
                fit_shape(trial, t, span, y, residuals)
                trial_error = dot(residuals, residuals)
                if trial_error < error * (1 - 1e-9):
                    shape, error, residuals, kept = trial, trial_error, kept, residuals
        if shape < 0:
            continue
        white = _white_score(error, m, charges[shape], floor, log.plain)
        if white >= white_best:
            continue
        score = white_best = white
        if not log.plain:
            # A curve that rounds to the readings, or nearly, fits them exactly.
            if error < 0.2 * m * step * step:
                near = 0.6 * step if error < 0.09 * m * step * step else 0.0
                for k in range(m):
                    spare[k] = step * np.rint(kept[k] / step) * (abs(kept[k]) > near)
                if dot(spare, spare) < error:
                    kept, spare = spare, kept
            score, free, share = charges[shape], m - parameters, m / log.ranks[c, -1]
            if free > 0:
                score += noise_cost(kept, spare, runs[: count + 1], free, floor, price, share)
        if score < best:
            best, chosen = score, shape
    return best, chosen


@routine
def _white_score(error: float, m: int, charge: float, floor: float, plain: bool) -> float:
    return error + charge if plain else m * math.log(error / m + floor) + 0.3 * charge


@summing_routine
def _centre(values: Array, y: Array) -> None:
    total, origin = 0.0, values[0]
    for k in range(len(y)):
        y[k] = values[k] - origin
        total += y[k]
    mean = total / len(y)
    for k in range(len(y)):
        y[k] -= mean


@summing_routine
def _mean(values: Array) -> float:
    total = 0.0
    for k in range(len(values)):
        total += values[k]
    return total / len(values)


@routine
def _likely_curve(
    t: Array, span: float, y: Array, charges: Array, bins: Array, to_beat: float, floor: float,
    plain: bool,
) -> tuple[int, int]:  # fmt: skip
    """The curved shape that fits the bins' means best, as a range; empty if it cannot win."""
    m, times, means, residuals = len(y), bins[0], bins[1], bins[2]
    for k in range(_BINS):
        low, high = k * m // _BINS, (k + 1) * m // _BINS
        times[k], residuals[k] = _mean(t[low:high]), _mean(y[low:high])
    _centre(residuals, means)
    shape, least = 0, np.inf
    for trial in range(EXPONENTIAL, SHAPE_COUNT):
        if charges[trial] < np.inf:
            fit_shape(trial, times, span, means, residuals)
            error = dot(residuals, residuals)
            if error < least:
                shape, least = trial, error
    if not shape:
        return 0, 0
    # What the bins hide is the same for the line and the curve, or small beside their difference.
    fit_shape(np.intp(STRAIGHT), times, span, means, residuals)
    gain = 1.5 * (dot(residuals, residuals) - least) * m / _BINS
    error = max(_line_error(t, y) - gain, 0.0)
    return shape, shape + (_white_score(error, m, charges[shape], floor, plain) < to_beat)


@summing_routine
def _line_error(t: Array, y: Array) -> float:
    middle, spread, tilt, squares = _mean(t), 0.0, 0.0, 0.0
    for k in range(len(y)):
        lead = t[k] - middle
        spread, tilt, squares = spread + lead * lead, tilt + lead * y[k], squares + y[k] * y[k]
    return squares * (1 - 1e-12) - tilt * tilt / spread
