"""Finds a steady cycle that a channel rides on, so that the choice can look past it."""

import math

import numpy as np

from gpufx.backend.cpu.jit import helper, loop
from gpufx.inputs.arrays import Array
from gpufx.structure.choice.noise import dot
from gpufx.structure.choice.screening import local_noise, typical

_FEWEST_PERIODS, _MOST_CYCLES = 4, 3
_PEAK = 40.0  # times the median power nearby; noise passes it at one frequency in 10,000
_NEAR, _FAR = 3, 10  # the frequencies that count as nearby
_HARMONICS, _SMOOTH_HARMONICS = 12, 4
_SHARP = 0.03  # of a cycle's power in higher harmonics; a square wave has 0.07, a triangle 0.002
_LONGEST_SHARP = 32.0  # samples; sharp edges any further apart are changes
_PASSES = 4


def remove_cycles(times: np.ndarray, values: np.ndarray, counts: np.ndarray) -> None:
    """Subtract the largest cycles from the first `counts` of each row of `values`."""
    unit = 1 << np.maximum(np.frexp(counts)[1] - 4, 0)
    sizes = np.where(counts < 6 * _FEWEST_PERIODS, 0, -(-(counts - 1) // unit) * unit)  # quick FFTs
    for size in set(sizes.tolist()) - {0}:
        rows = np.flatnonzero(sizes == size)
        for _ in range(_MOST_CYCLES):
            moves = np.zeros((len(rows), size))
            _spread_moves(times, values, counts, rows, moves)
            power = np.abs(np.fft.rfft(moves)) ** 2
            rows = rows[_remove_lines(times, values, counts, rows, power, size)]
            if not len(rows):
                break


@loop
def _spread_moves(times: Array, values: Array, counts: Array, rows: Array, moves: Array) -> None:
    for k, row in enumerate(rows):
        m = counts[row]
        _tapered_moves(times[row, :m], values[row, :m], moves[k, : m - 1])


@loop
def _remove_lines(
    times: Array, values: Array, counts: Array, rows: Array, power: Array, size: int
) -> Array:
    removed = np.empty(len(rows), np.bool_)
    for k, row in enumerate(rows):
        m, line = counts[row], _strongest_line(power[k])
        step = (times[row, m - 1] - times[row, 0]) / (m - 1)
        removed[k] = line > 0 and _remove(times[row, :m], values[row, :m], step * size / line)
    return removed


@helper
def _tapered_moves(times: Array, y: Array, moves: Array) -> None:
    """Spread the moves of `y` over an even grid, ready for an FFT."""
    level = _without_leaps(y, 3.0, 3.0)
    step, k, before = (times[-1] - times[0]) / len(moves), 0, level[0]
    drift = (level[-1] - level[0]) / len(moves)
    for i in range(len(moves)):
        time = times[0] + (i + 1) * step
        while k < len(y) - 2 and times[k + 1] < time:
            k += 1
        here = level[k] + (level[k + 1] - level[k]) * (time - times[k]) / (times[k + 1] - times[k])
        u = (i + 0.5) / len(moves)
        moves[i], before = (here - before - drift) * (u * (1 - u)) ** 2, here


@loop
def _without_leaps(y: Array, limit: float, remains: float) -> Array:
    """`y` with each move past `limit` times the usual cut to `remains` times it."""
    level = np.zeros(len(y))
    for k in range(1, len(y)):
        level[k] = abs(y[k] - y[k - 1])
    # Noise reaches further in a longer series, and cutting its moves would leave a random walk.
    usual = typical(level[1:], 0.85) * max(math.sqrt(math.log(len(y)) / 6), 1.0)
    for k in range(1, len(y)):
        move = y[k] - y[k - 1]
        level[k] = level[k - 1] + (
            move if abs(move) <= limit * usual else math.copysign(remains * usual, move)
        )
    return level


@loop
def _strongest_line(power: Array) -> float:
    """The position of the largest line in a spectrum of moves, by its size in levels; else 0."""
    best, most = 0.0, 0.0
    for k in range(_FEWEST_PERIODS, len(power)):
        left, here, right = power[k - 1], power[k], power[k + 1 if k + 1 < len(power) else k - 1]
        size = here / math.sin(0.5 * math.pi * k / len(power)) ** 2 if left < here >= right else 0.0
        if size <= most:
            continue
        count, below, peak = 0, 0, _PEAK * max(k / 100, 1.0) ** 0.3  # more lines, more chances
        for j in range(max(k - _FAR, 1), min(k + _FAR + 1, len(power))):
            if abs(j - k) >= _NEAR:
                count, below = count + 1, below + (power[j] * peak < here)
        if below > count / 2 and count >= _FAR - _NEAR:
            left, here, right = math.log(left + 1e-300), math.log(here), math.log(right + 1e-300)
            best, most = k + 0.5 * (left - right) / (left - 2 * here + right), size
    return best


@loop
def _remove(times: Array, y: Array, period: float) -> bool:
    """Fit the cycle near `period`, and subtract it if it lasts and is smooth or short."""
    m, middle = len(y), 0.5 * (times[0] + times[-1])
    spacing = (times[-1] - times[0]) / (m - 1)
    harmonics = max(min(int(0.51 * period / spacing), _HARMONICS), 1)
    gains, pace = np.zeros((harmonics, 2)), 2 * math.pi / period
    waves, cycle, slope, rest = np.empty((4, m)), np.zeros(m), np.empty(m), np.empty(m)
    for attempt in range(_PASSES + 1):
        for k in range(m):
            angle = pace * (times[k] - middle)
            waves[2, k], waves[3, k] = math.cos(angle), math.sin(angle)
        _synthesise(waves, gains, cycle, slope)
        for k in range(m):
            rest[k] = y[k] - cycle[k]
        # Once most of the cycle has gone, steps stand out and can be left out whole.
        rest = _detrended(
            times,
            _without_leaps(rest, 2.5 if attempt else 3.0, 0.0 if attempt else 3.0),
            2 * math.pi / pace,
        )
        if attempt == _PASSES:
            break
        for h in range(harmonics):
            _next_harmonic(waves, h)
            for part in range(2):
                wave = waves[part]
                gain = dot(wave, rest) / max(dot(wave, wave), 0.25 * m)
                gains[h, part] += gain
                for k in range(m):
                    rest[k] -= gain * wave[k]
        _synthesise(waves, gains, cycle, slope)
        for k in range(m):
            slope[k] *= times[k] - middle
        pace += dot(slope, rest) / (
            dot(slope, slope) + 1e-4 * (times[-1] - middle) ** 2 * dot(cycle, cycle) + 1e-300
        )
        if not 0.8 < pace * period / (2 * math.pi) < 1.25:
            return False
    total, sharp, noise = 0.0, 0.0, typical(local_noise(rest, 1), 0.5)
    for h in range(harmonics):
        power = gains[h, 0] ** 2 + gains[h, 1] ** 2 - 4 * noise * noise / m
        total, sharp = total + power, sharp + power * (h >= _SMOOTH_HARMONICS)
    samples = period / spacing
    if sharp > _SHARP * total and samples > min(_LONGEST_SHARP, 2 * m / samples):
        return False
    for quarter in range(4):
        low, high = quarter * m // 4, (quarter + 1) * m // 4
        if dot(rest[low:high], cycle[low:high]) < -0.6 * dot(cycle[low:high], cycle[low:high]):
            return False
    for k in range(m):
        y[k] -= cycle[k]
    return True


@loop
def _next_harmonic(waves: Array, h: int) -> None:
    """Turn rows 0 and 1 into the cosine and sine of harmonic h + 1; rows 2 and 3 hold the first."""
    for k in range(waves.shape[1]):
        c, s = (waves[0, k], waves[1, k]) if h else (1.0, 0.0)
        waves[0, k], waves[1, k] = (
            c * waves[2, k] - s * waves[3, k],
            s * waves[2, k] + c * waves[3, k],
        )


@loop
def _synthesise(waves: Array, gains: Array, cycle: Array, slope: Array) -> None:
    """The cycle, and its derivative by the angle."""
    cycle[:], slope[:] = 0.0, 0.0
    for h in range(len(gains)):
        _next_harmonic(waves, h)
        even, odd = gains[h, 0], gains[h, 1]
        for k in range(len(cycle)):
            cycle[k] += even * waves[0, k] + odd * waves[1, k]
            slope[k] += (h + 1) * (odd * waves[0, k] - even * waves[1, k])


@helper
def _detrended(times: Array, y: Array, period: float) -> Array:
    """`y` less its mean over one period around each sample."""
    rest, low, high, total = np.empty(len(y)), 0, 0, 0.0
    for k in range(len(y)):
        start = min(max(times[k] - 0.5 * period, times[0]), times[-1] - period)
        while high < len(y) and times[high] <= start + period:
            total, high = total + y[high], high + 1
        while times[low] < start and low < k:
            total, low = total - y[low], low + 1
        rest[k] = y[k] - total / (high - low)
    return rest
