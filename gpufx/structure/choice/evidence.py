"""Turns series into what the score reads, and into what the searches propose partitions for."""

import math
from typing import NamedTuple

import numpy as np

from gpufx.backend.cpu.jit import helper, loop
from gpufx.inputs.arrays import Array
from gpufx.structure.choice import cycles, screening
from gpufx.structure.choice.score import FLOOR, LONG_GAP, STEP, Evidence
from gpufx.structure.model import Model
from gpufx.structure.samples import Samples
from gpufx.structure.shapes import SHAPES

# In units of ln n, where the Bayesian criterion has 1. Less finds fainter changes, and also the
# changes in real noise, which never keeps to one law for long.
_PARAMETER_PRICE = 2.0
_BREAK_PRICE = 1.0
_TYPICAL_LENGTH = 1200  # past it only breaks get dearer, as they alone have more places to try
_QUIETEST = 0.15  # of the quietest stretch's noise; bounds what a stuck sensor's exact fit gains
_LONG_GAP = 5  # typical steps


class Reading(NamedTuple):
    logs: Evidence  # with a leading axis of B
    cleaned: np.ndarray  # (B, C, n) as the evidence, with the sample before for one left out
    noise: np.ndarray  # (B, C) its deviation from one sample to the next
    outliers: np.ndarray  # (B, C, n) bool


class _Kept(NamedTuple):
    """Of each channel's samples that still count; they lie at the front of the evidence."""

    rows: Array  # (B, C, n) int64
    counts: Array  # (B, C) int64
    rounding: Array  # (B, C)
    noisy: Array  # (B, C) bool


def read(samples: Samples, model: Model) -> Reading:
    """Screen the series, for a score that learns their noise."""
    logs, present = _blank(samples, model, plain=False)
    values, lengths = np.require(samples.values, requirements=["C", "W"]), samples.lengths
    size = values.shape[:2]
    counts, rounding, noisy = (np.empty(size, kind) for kind in (np.int64, float, bool))
    kept = _Kept(np.empty(values.shape, np.int64), counts, rounding, noisy)
    reading = Reading(logs, np.zeros(values.shape), np.empty(size), np.zeros(values.shape, bool))
    _take_readings(values, lengths, present, kept, reading)
    times, rows = (a.reshape(-1, values.shape[2]) for a in (logs.value_times, logs.values))
    cycles.remove_cycles(times, rows, (kept.counts * kept.noisy).ravel())
    _take_noise(values, lengths, kept, reading)
    reach = np.log(lengths + 1.0)
    each = _PARAMETER_PRICE * np.minimum(reach, math.log(_TYPICAL_LENGTH))
    breaks = (_BREAK_PRICE + _PARAMETER_PRICE) * reach / each - 1
    logs.charges[:] += (each * np.array(model.charges(size[1], breaks))).T[:, None]
    dead = ~reading.cleaned.any(axis=2)  # such a channel has no new level to pay for
    logs.charges[dead] -= model.penalty * each[np.nonzero(dead)[0], None]
    return reading


def read_plain(samples: Samples, model: Model) -> Evidence:
    """The series as they are, for the squared error and their own prices."""
    logs, present = _blank(samples, model, plain=True)
    logs.traits[:] = 0.0, 0.0, np.inf
    for b, n in enumerate(samples.lengths):
        units = samples.one(b).units()
        for c, row in enumerate(samples.values[b]):
            rows = np.flatnonzero(present[b, c, :n])
            _place(logs, b, c, rows, row[rows], units[c])
        if samples.prices.size:
            prices = np.minimum(samples.prices[b] / units, 1e100) ** 2
            logs.charges[b] += np.outer(prices, model.charges(len(units)))
    return logs


def _blank(samples: Samples, model: Model, plain: bool) -> tuple[Evidence, np.ndarray]:
    count, channels, n = shape = samples.values.shape
    times = np.zeros((count, 1)) + (samples.times if samples.times.size else np.arange(n))
    present = (
        np.ascontiguousarray(samples.weights > 0) if samples.weights.size else np.ones(shape, bool)
    )
    ranks, traits = np.zeros((count, channels, n + 1), np.int64), np.empty((count, channels, 3))
    charges = np.full((count, channels, len(SHAPES)), np.inf)
    charges[..., model.shapes] = 0.0
    return Evidence(times, np.empty(shape), np.empty(shape), ranks, traits, charges, plain), present


@loop
def _take_readings(
    values: Array, lengths: Array, present: Array, kept: _Kept, reading: Reading
) -> None:
    logs = reading.logs
    for b, n in enumerate(lengths):
        for c in range(values.shape[1]):
            rows, y, step, rounding, clean = screening.readings(
                values[b, c, :n], logs.times[b], present[b, c, :n], reading.outliers[b, c]
            )
            logs.traits[b, c, STEP], kept.rounding[b, c] = step, rounding
            kept.counts[b, c], kept.noisy[b, c] = len(y), not clean
            for k, row in enumerate(rows):
                kept.rows[b, c, k], logs.values[b, c, k] = row, y[k]
                logs.value_times[b, c, k] = logs.times[b, row]


@loop
def _take_noise(values: Array, lengths: Array, kept: _Kept, reading: Reading) -> None:
    logs = reading.logs
    for b, n in enumerate(lengths):
        for c in range(values.shape[1]):
            count, traits, rounding = kept.counts[b, c], logs.traits[b, c], kept.rounding[b, c]
            rows, y, step = kept.rows[b, c, :count], logs.values[b, c, :count], traits[STEP]
            if kept.noisy[b, c]:
                marks = reading.outliers[b, c]
                rows, y = screening.without_spikes(values[b, c, :n], rows, y, step, marks)
            unit, quietest, usual = screening.scales(y, rounding)
            _place(logs, b, c, rows, y, unit)
            floor = step * step / 12 + (_QUIETEST * quietest) ** 2 + rounding * rounding
            traits[STEP], traits[FLOOR] = step / unit, floor / (unit * unit)
            traits[LONG_GAP] = _LONG_GAP * _usual_step(logs.value_times[b, c, : len(y)])
            reading.noise[b, c] = math.sqrt(usual * usual + floor) / unit
            for k in range(n):
                reading.cleaned[b, c, k] = y[max(logs.ranks[b, c, k + 1] - 1, 0)]


@helper
def _usual_step(times: Array) -> float:
    steps = np.ones(max(len(times) - 1, 1))
    for k in range(len(times) - 1):
        steps[k] = times[k + 1] - times[k]
    return screening.typical(steps, 0.5)


@loop
def _place(logs: Evidence, b: int, c: int, rows: Array, y: Array, unit: float) -> None:
    ranks = logs.ranks[b, c]
    for k, row in enumerate(rows):
        logs.values[b, c, k], logs.value_times[b, c, k] = y[k] / unit, logs.times[b, row]
        ranks[row + 1] = 1
    for k in range(1, len(ranks)):
        ranks[k] += ranks[k - 1]


def channel_scales(values: np.ndarray) -> np.ndarray:
    """What to measure the errors of joint channels (..., n) in, whatever their units.

    It is the noise over a lag of sqrt(n), so that a channel which wanders smoothly does not decide
    every break.
    """
    n, unit = values.shape[-1], np.abs(values).max(axis=-1, keepdims=True)
    unit = np.where(unit > 1e-280, unit, 1.0)
    lag, values = math.isqrt(n - 1), values / unit
    moves = np.abs(values[..., lag:] - values[..., : n - lag])
    noise = np.quantile(moves[..., :: n // 4096 + 1], 0.66, axis=-1) / 1.35
    return np.maximum(noise, 0.01 * values.std(axis=-1) + 1e-12) * unit[..., 0]
