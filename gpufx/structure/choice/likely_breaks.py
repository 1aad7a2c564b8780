"""Quick guesses at the one best break in a stretch. The score decides whether to take them."""

import math

import numpy as np

from gpufx.backend.cpu.jit import routine
from gpufx.inputs.arrays import Array
from gpufx.structure.choice.score import FLOOR, Evidence

# What each side is taken to be: a level, a line, or a random walk with a drift.
LEVELS, LINES, WALKS, GUESSES = range(4)
_Y, _YY, _T, _TT, _TY, _MOVES, _MOVE_SQUARES, SUMS = range(8)
_TRIALS = 24  # positions between two zooms


@routine
def likely_breaks(
    log: Evidence, sums: Array, start: int, end: int, lowest: int, highest: int, out: Array
) -> None:
    """Write each guess's break, from `lowest` to `highest`, or -1 if it gains too little.

    `sums` is scratch of shape (C, n + 1, SUMS).
    """
    channels, price = len(log.charges), 0.0
    for c in range(channels):
        first, last = log.ranks[c, start], log.ranks[c, end]
        _accumulate(log.values[c, first:last], log.value_times[c, first:last], sums[c])
        price += min(log.charges[c])
    for guess in range(GUESSES):
        low, high, least, out[guess] = lowest, highest, np.inf, -1
        while low <= high and not (log.plain and guess == WALKS):
            stride = (high - low) // _TRIALS + 1
            for at in range(low, high + 1, stride):
                cost = _split_cost(log, sums, guess, start, at, end)
                # Of breaks with no sample between them, the last starts at a fresh reading.
                if cost < least - 1e-9 * abs(cost) or (at > out[guess] and cost == least):
                    least, out[guess] = cost, at
            if stride == 1:
                if _split_cost(log, sums, guess, start, end, end) - least < 0.4 * price:
                    out[guess] = -1
                break
            low, high = max(out[guess] - stride + 1, lowest), min(out[guess] + stride - 1, highest)


@routine
def _accumulate(values: Array, times: Array, sums: Array) -> None:
    total = squares = time = time_squares = moment = move_squares = before = 0.0
    for slot in range(SUMS):
        sums[0, slot] = 0.0
    for k in range(len(values)):
        y, t = values[k] - values[0], times[k] - times[0]
        total, squares, moment = total + y, squares + y * y, moment + t * y
        time, time_squares = time + t, time_squares + t * t
        move_squares, before = move_squares + (y - before) * (y - before), y
        sums[k + 1, _Y], sums[k + 1, _YY], sums[k + 1, _TY] = total, squares, moment
        sums[k + 1, _T], sums[k + 1, _TT] = time, time_squares
        sums[k + 1, _MOVES], sums[k + 1, _MOVE_SQUARES] = y, move_squares


@routine
def _split_cost(log: Evidence, sums: Array, guess: int, start: int, at: int, end: int) -> float:
    cost = 0.0
    for c in range(len(sums)):
        first, floor = log.ranks[c, start], log.traits[c, FLOOR]
        middle, last = log.ranks[c, at] - first, log.ranks[c, end] - first
        for low, high in (0, middle), (middle, last):
            error, free = _side(sums, c, guess, low, high)
            if free > 0:
                cost += error if log.plain else free * math.log(max(error, 0.0) / free + floor)
    return cost


@routine
def _side(sums: Array, c: int, guess: int, low: int, high: int) -> tuple[float, int]:
    """The squared error of samples low..high, and its degrees of freedom."""
    m = high - low
    free = m - (1 if guess == LEVELS else 2)
    if free <= 0:
        return 0.0, 0
    if guess == WALKS:
        total = sums[c, high, _MOVES] - sums[c, low + 1, _MOVES]
        squares = sums[c, high, _MOVE_SQUARES] - sums[c, low + 1, _MOVE_SQUARES]
        return squares - total * total / (m - 1), free
    total = sums[c, high, _Y] - sums[c, low, _Y]
    error = sums[c, high, _YY] - sums[c, low, _YY] - total * total / m
    if guess == LINES:
        time = sums[c, high, _T] - sums[c, low, _T]
        tilt = sums[c, high, _TY] - sums[c, low, _TY] - time * total / m
        spread = sums[c, high, _TT] - sums[c, low, _TT] - time * time / m
        error -= tilt * tilt / max(spread, 1e-13 * sums[c, high, _TT])
    return error, free
