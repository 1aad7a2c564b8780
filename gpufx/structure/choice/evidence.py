"""Turns one series into what the score reads, and into what the searches propose partitions for."""

import math
from typing import NamedTuple

import numpy as np

from gpufx.structure.choice import cycles, screening
from gpufx.structure.choice.score import Evidence
from gpufx.structure.model import Model
from gpufx.structure.samples import Samples
from gpufx.structure.shapes import SHAPES

# In units of ln n, where the Bayesian criterion has 1. Less finds fainter changes, and also the
# changes in real noise, which never keeps to one law for long.
_PARAMETER_PRICE = 1.25
_BREAK_PRICE = 2.5
_QUIETEST = 0.15  # of the quietest stretch's noise; bounds what a stuck sensor's exact fit gains
_LONG_GAP = 5  # typical steps
_MOST_CYCLES = 3


class Reading(NamedTuple):
    evidence: Evidence
    cleaned: np.ndarray  # (C, n) as the evidence, with the sample before in place of one left out
    noise: np.ndarray  # (C,) its deviation from one sample to the next
    outliers: np.ndarray  # (C, n) bool


def read(series: Samples, model: Model) -> Reading:
    """Screen the one series in `series`, for a score that learns its noise."""
    log, present = _blank(series, model, plain=False)
    values, n = series.values[0], len(log.times)
    cleaned, noise, outliers = (
        np.empty(values.shape),
        np.empty(len(values)),
        np.empty(values.shape, bool),
    )
    for c, row in enumerate(values):
        rows, y, step, rounding, clean = screening.readings(row, log.times, present[c], outliers[c])
        if not clean:
            for _ in range(_MOST_CYCLES):
                if not cycles.remove_strongest(log.times[rows], y):
                    break
            rows, y = screening.without_spikes(row, rows, y, step, outliers[c])
        deviation, quietest, usual, spacing = screening.scales(log.times[rows], y, rounding)
        step, rounding = step / deviation, rounding / deviation
        floor = step * step / 12 + (_QUIETEST * quietest / deviation) ** 2 + rounding * rounding
        log.traits[c] = step, floor, _LONG_GAP * spacing
        _place(log, c, rows, y / deviation)
        cleaned[c] = log.values[c, np.maximum(log.ranks[c, 1:] - 1, 0)]
        noise[c] = math.sqrt((usual / deviation) ** 2 + floor)
    charges = model.charges(len(values), _BREAK_PRICE / _PARAMETER_PRICE)
    log.charges[:] += np.multiply(charges, _PARAMETER_PRICE * math.log(n + 1))
    return Reading(log, cleaned, noise, outliers)


def read_plain(series: Samples, model: Model) -> Evidence:
    """The one series in `series` as it is, for the squared error and the series' own prices."""
    log, present = _blank(series, model, plain=True)
    units = series.units()
    for c, row in enumerate(series.values[0]):
        rows = np.flatnonzero(present[c])
        _place(log, c, rows, row[rows] / units[c])
    log.traits[:] = 0.0, 0.0, np.inf
    if series.prices.size:
        log.charges[:] += np.outer(
            np.minimum(series.prices[0] / units, 1e100) ** 2, model.charges(len(units))
        )
    return log


def _blank(series: Samples, model: Model, plain: bool) -> tuple[Evidence, np.ndarray]:
    _, channels, n = series.values.shape
    times = series.times[0] if series.times.size else np.arange(float(n))
    present = series.weights[0] > 0 if series.weights.size else np.ones((channels, n), bool)
    values, value_times = np.empty((2, channels, n))
    ranks, charges = np.zeros((channels, n + 1), np.int64), np.full((channels, len(SHAPES)), np.inf)
    charges[:, model.shapes] = 0.0
    return Evidence(
        times, values, value_times, ranks, np.empty((channels, 3)), charges, plain
    ), present


def _place(log: Evidence, c: int, rows: np.ndarray, y: np.ndarray) -> None:
    log.values[c, : len(y)], log.value_times[c, : len(y)] = y, log.times[rows]
    log.ranks[c, rows + 1] = 1
    log.ranks[c].cumsum(out=log.ranks[c])


def channel_scales(values: np.ndarray) -> np.ndarray:
    """What to measure the errors of joint channels (..., n) in, whatever their units.

    It is the noise over a lag of sqrt(n), so that a channel which wanders smoothly does not decide
    every break.
    """
    n, unit = values.shape[-1], np.abs(values).max(axis=-1, keepdims=True) + 1e-300
    lag, values = math.isqrt(n - 1), values / unit
    moves = np.abs(values[..., lag:] - values[..., : n - lag])
    noise = np.quantile(moves[..., :: n // 4096 + 1], 0.66, axis=-1) / 1.35
    return np.maximum(noise, 0.01 * values.std(axis=-1) + 1e-12) * unit[..., 0]
