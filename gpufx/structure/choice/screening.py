"""What one channel's readings show before any fit: their resolution, repeats and spikes."""

import math

import numpy as np

from gpufx.backend.cpu.jit import helper, loop
from gpufx.inputs.arrays import Array

_BLOCK = 16  # differences that share one estimate of the local noise
_RANK, _RANK_DEVIATION = 0.66, 0.954  # a quantile of abs(x), and its value for a unit Gaussian
_SPIKE = 4.0  # local deviations that a spike stands clear of both its neighbours
_WIDEST_SPIKE = 3  # samples; anything longer is an event
_FILL_VALUE = 1e10  # typical moves from the median; no sensor has that range
_ENOUGH_RUNS = 8  # to tell a sensor's habit from a few changes
_PICKS = 4096
_LONGEST_HOLD = 24  # samples; a longer run of one value is a level


@loop
def readings(
    row: Array, times: Array, present: Array, outliers: Array
) -> tuple[Array, Array, float, float, bool]:
    """Leave out what is missing, a fill value or a held reading, and mark the fill values.

    Returns the rows that remain and their values, centred and brought near 1; in that unit, their
    resolution and their rounding error; and whether they are free of noise.
    """
    rows, y, marks = np.arange(len(row)), row.copy(), ~present
    rows, y = _without(rows, y, marks)
    _mark_fill_values(y, marks)
    for k in range(len(rows)):
        outliers[rows[k]] = marks[k]
    rows, y = _without(rows, y, marks)
    centre, largest, farthest = typical(y, 0.5), 0.0, 0.0
    for value in y:
        largest, farthest = max(largest, abs(value)), max(farthest, abs(value - centre))
    unit, value_times = farthest if farthest > 1e-300 else max(largest, 1.0), np.empty(len(y))
    for k in range(len(y)):
        y[k], value_times[k] = (y[k] - centre) / unit, times[rows[k]]
    # Clean data still has rounding: float32's over its range, and float64's over its offset.
    rounding = 1e-7 + 4e-16 * largest / unit
    step = _resolution(y, 4e-16 * largest / unit)
    if _is_noiseless(value_times, y, step, rounding):
        return rows, y, 0.0, rounding, True
    _mark_held(y, step, marks)
    rows, y = _without(rows, y, marks)
    return rows, y, step, rounding, False


@loop
def without_spikes(
    row: Array, rows: Array, y: Array, step: float, outliers: Array
) -> tuple[Array, Array]:
    """Leave out the spikes of `y`, and mark them and their held copies in `outliers`."""
    marks = np.empty(len(y), np.bool_)
    for _ in range(2):  # one spike can hide the next
        _mark_spikes(y, step, marks)
        for k in range(len(y)):
            i, stop = rows[k], rows[k + 1] if k + 1 < len(y) else len(row)
            while marks[k] and i < stop and row[i] == row[rows[k]]:
                outliers[i], i = True, i + 1
        before = len(y)
        rows, y = _without(rows, y, marks)
        if len(y) == before:
            break
    return rows, y


@loop
def scales(y: Array, rounding: float) -> tuple[float, float, float]:
    """The deviation of `y`, and the noise of its quietest and of its usual stretch."""
    mean = squares = 0.0
    for value in y:
        mean, squares = mean + value / len(y), squares + value * value / len(y)
    moves, bends, count, quietest = local_noise(y, 1), local_noise(y, 2), 0, np.inf
    for block in range(len(moves)):
        moves[count] = min(moves[block], bends[block])
        if moves[count] > rounding:
            quietest, count = min(quietest, moves[count]), count + 1
    usual = quantile(moves[:count], 0.5) if count else 0.0
    deviation = math.sqrt(max(squares - mean * mean, rounding * rounding))
    return deviation, min(quietest, usual), usual


@loop
def _without(rows: Array, y: Array, marks: Array) -> tuple[Array, Array]:
    count = 0
    for k in range(len(y)):
        rows[count], y[count] = rows[k], y[k]
        count += not marks[k]
    return rows[:count], y[:count]


@loop
def typical(values: Array, share: float) -> float:
    """A quantile of some thousand values, picked so that no period lines up with them."""
    if len(values) <= _PICKS:
        return quantile(values, share)
    picks = np.empty(_PICKS)
    for k in range(_PICKS):
        picks[k] = values[int(k * 0.6180339887498949 % 1.0 * len(values))]
    return quantile(picks, share)


@loop
def quantile(values: Array, share: float) -> float:
    """The value with that `share` of the others below it, by Hoare's selection on a copy."""
    v, rank = values.copy(), int(share * (len(values) - 1))
    low, high = 0, len(v) - 1
    while low < high:
        pivot, i, j = v[(low + high) // 2], low, high
        while i <= j:
            while v[i] < pivot:
                i += 1
            while v[j] > pivot:
                j -= 1
            if i <= j:
                v[i], v[j] = v[j], v[i]
                i, j = i + 1, j - 1
        if j < rank < i:
            break
        low, high = (low, j) if rank <= j else (i, high)
    return v[rank]


@loop
def _resolution(y: Array, rounding: float) -> float:
    """The step of the grid that the readings lie on; for unrounded data, next to nothing."""
    least = step = np.inf
    for k in range(1, len(y)):
        if abs(y[k] - y[k - 1]) > 4 * rounding:
            least = min(least, abs(y[k] - y[k - 1]))
    for k in range(2, len(y)):
        bend = abs(y[k] - 2 * y[k - 1] + y[k - 2])
        if bend > 0.02 * least:  # less is the grid's own rounding
            step = min(step, bend)
    step = min(step, least) if least < np.inf else 0.0
    # Resampling can blur a grid. The moves around short runs still show it: nearly all of their sum
    # comes from those of a step or more.
    moves, count, runs, start, taken = np.empty(len(y)), 0, 0, 0, 1
    for k in range(1, len(y)):
        if y[k] != y[start]:
            if 1 < k - start <= _LONGEST_HOLD:
                for i in range(max(start, taken), min(k + 2, len(y))):
                    moves[count] = abs(y[i] - y[i - 1])
                    count += y[i] != y[i - 1]
                runs, taken = runs + 1, k + 2
            start = k
    if runs < _ENOUGH_RUNS:
        return step
    large, total = typical(moves[:count], 0.8), 0.0
    for move in moves[:count]:
        total += min(move, large)
    small = large
    for _ in range(12):
        below = 0.0
        for move in moves[:count]:
            below += move * (move < small)
        if below <= 0.05 * total:
            break
        small *= 0.8
    # Runs of an error code lie among much finer moves, which no grid would allow.
    count = 0
    for k in range(1, len(y)):
        moves[count] = abs(y[k] - y[k - 1])
        count += moves[count] > 4 * rounding
    return max(step, small) if count and small < 4 * typical(moves[:count], 0.5) else step


@loop
def _mark_held(y: Array, step: float, marks: Array) -> None:
    """Mark the samples that only repeat an earlier reading.

    Repeats count as held where they are common, though the moves are too large for chance repeats.
    """
    runs = held = held_samples = start = 0
    for k in range(1, len(y)):
        if y[k] != y[start]:
            runs += 1
            if 1 < k - start <= _LONGEST_HOLD and abs(y[k] - y[start]) > 1.7 * step:
                held, held_samples = held + 1, held_samples + k - start
            start = k
    marks[:] = False
    if held < _ENOUGH_RUNS or held < 0.35 * runs:
        return
    start, hold = 0, held_samples // held
    for k in range(1, len(y) + 1):
        if k == len(y) or y[k] != y[start]:
            for i in range(start + 1, k):
                marks[i] = k - start <= _LONGEST_HOLD or (i - start) % hold != 0
            start = k


@loop
def local_noise(y: Array, order: int) -> Array:
    """For each block, the deviation of white noise with its first or second differences."""
    count = len(y) - order
    scales, sizes = np.zeros(max(len(y) // _BLOCK, 1)), np.empty(2 * _BLOCK)
    for block in range(len(scales) if count > 0 else 0):
        first = block * _BLOCK
        used = count - first if block == len(scales) - 1 else _BLOCK
        for k in range(used):
            i, at = first + k, k
            size = abs(y[i + 1] - y[i] if order == 1 else y[i + 2] - 2 * y[i + 1] + y[i])
            while at and sizes[at - 1] > size:
                sizes[at] = sizes[at - 1]
                at -= 1
            sizes[at] = size
        gain = math.sqrt(2.0 if order == 1 else 6.0)
        scales[block] = sizes[int(_RANK * (used - 1) + 0.5)] / (_RANK_DEVIATION * gain)
    return scales


@helper
def _noise_near(scales: Array, block: int) -> tuple[float, float]:
    """The largest and the least of the estimates around a block."""
    left, right = scales[max(block - 1, 0)], scales[min(block + 1, len(scales) - 1)]
    return max(left, scales[block], right), min(left, scales[block], right)


@loop
def _mark_fill_values(y: Array, marks: Array) -> None:
    """Mark values that lie apart, and so far out that they would round the others away."""
    centre, distances, count = typical(y, 0.5), np.empty(len(y)), 0
    for value in y:
        distances[count] = abs(value - centre)
        count += value != centre
    limit = _FILL_VALUE * typical(distances[:count], 0.5) if count else np.inf
    apart = True
    for k in range(len(y)):
        marks[k] = abs(y[k] - centre) > limit
        apart &= marks[k] or abs(y[k] - centre) < 1e-2 * limit
    if not apart:
        marks[:] = False


@loop
def _is_noiseless(times: Array, y: Array, step: float, rounding: float) -> bool:
    """Whether long, exact lines make up `y`, and are not the treads of a rounded slope."""
    sizes, pieces, parameters, treads, start, leap = np.empty(len(y)), 0, 0, 0, 0, 0.0
    while start < len(y):
        end = min(start + 2, len(y))
        while end < len(y):
            ratio = (times[end] - times[end - 1]) / (times[end - 1] - times[end - 2])
            miss = y[end] - y[end - 1] - ratio * (y[end - 1] - y[end - 2])
            if abs(miss) > 2 * rounding * (1 + ratio):
                treads += miss * leap > 0 and abs(miss) < 1.5 * step
                leap = miss
                break
            end += 1
        sizes[pieces], pieces = end - start, pieces + 1
        parameters += 1 + (y[end - 1] != y[start])
        start = end
    if 2 * parameters > len(y) or treads >= max(_ENOUGH_RUNS, 0.6 * pieces):
        return False
    return quantile(sizes[:pieces], 0.25) >= min(_BLOCK, pieces / 3)


@loop
def _mark_spikes(y: Array, step: float, marks: Array) -> None:
    """Mark short runs that leap away from their neighbours and back.

    The loudest noise nearby is the measure, so that a quiet side condemns no loud one. But crowded
    spikes pass for noise, so a far leap from neighbours that agree counts against the quietest.
    """
    m = len(y)
    marks[:] = False
    if m < _BLOCK:
        return
    scales, k, before = local_noise(y, 1), 0, -1
    usual = typical(scales, 0.5)
    while k < m:
        loud, quiet = _noise_near(scales, min(k // _BLOCK, len(scales) - 1))
        limit, calm = _SPIKE * max(loud, 0.6 * step), _SPIKE * max(quiet, usual, 0.6 * step)
        width = 0
        if before < 0 or abs(y[k] - y[before]) > min(limit, 2 * calm):
            for after in range(k + 1, min(k + _WIDEST_SPIKE, m) + 1):
                # At an end of the series, two neighbours on one side stand in for both sides.
                left = y[before] if before >= 0 else y[after + 1]
                right = y[after] if after < m else y[before - 1]
                low, high, clearance = min(left, right), max(left, right), np.inf
                for i in range(k, after):
                    clearance = min(clearance, max(y[i] - high, low - y[i]))
                at_end = before < 0 or after == m
                least = min(limit, 2 * calm) if high - low < calm else limit
                if clearance > max(least, (high - low) * (3 if at_end else 1)):
                    width = 0 if at_end and after > k + 1 else after - k
                    break
        marks[k : k + width] = True
        before = k + width
        k = before + 1
