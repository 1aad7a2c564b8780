"""Puts the best partition together from proposed segments, and then improves it locally."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpufx.backend.cpu.jit import loop, routine
from gpufx.inputs.arrays import Array
from gpufx.structure.choice.likely_breaks import GUESSES, SUMS, likely_breaks
from gpufx.structure.choice.score import Evidence, Scratch, channel_score, scratch_for

_SWEEPS = 12
_WIDTHS = (2, 3, 1)  # how many neighbouring segments a sweep tries to replace by one or two
_LONGEST_NUDGED = 40_000  # samples; past that, the last few samples of a break matter little
_TURN = 4_000_000  # samples to score before Python gets to see an interrupt
_SERIES, _MOST, _ROW, _STAGE, _PLACE, _COUNT, _UNCHANGED, _WORK, _STATE = range(9)


class Rules(NamedTuple):
    min_size: int
    max_size: int
    keep_count: bool
    rough: Array  # (B,) bool, whether proposed breaks may be some samples off


class _Work(NamedTuple):
    """All that lasts from one turn to the next."""

    state: Array
    cursors: Array  # (L,) each proposal's next segment
    totals: Array  # (n + 1,) the least score up to each proposed break
    edges: Array  # (n + 2,) first the break before each one, then the partition's edges
    keys: Array  # (slots, 4) a cache that may forget: start, end, break or -1; then its best cut
    scores: Array  # (slots,)
    sums: Array
    guesses: Array


def select(
    logs: Evidence, lengths: np.ndarray, rules: Rules, proposals: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray] | None]:
    """Yield None between turns, and at last the ends (B, p) and the shapes (B, C, p).

    `proposals` (B, L, .) are ends, followed by anything. The answer repeats a series' last end.
    """
    (count, channels, n), (_, levels, width) = logs.values.shape, proposals.shape
    slots = 8 << (levels * width // 2 + 32).bit_length()
    work = _Work(
        np.zeros(_STATE, np.int64),
        np.zeros(levels, np.int64),
        np.empty(n + 1),
        np.empty(n + 2, np.int64),
        np.zeros((slots, 4), np.int64),
        np.empty(slots),
        np.empty((channels, n + 1, SUMS)),
        np.empty(GUESSES, np.int64),
    )
    scratch, ends = scratch_for(n), np.zeros((count, n), np.int64)
    shapes = np.zeros((count, channels, n), np.int64)
    while not (most := _take_turns(logs, lengths, rules, scratch, work, proposals, ends, shapes)):
        yield None
    yield np.maximum.accumulate(ends[:, :most], axis=1), shapes[..., :most].copy()


@loop
def _take_turns(
    logs: Evidence, lengths: Array, rules: Rules, scratch: Scratch, work: _Work, proposals: Array,
    ends: Array, shapes: Array,
) -> int:  # fmt: skip
    """Go on for a while. Returns 0, or at last the largest count."""
    state, edges = work.state, work.edges
    state[_WORK] = 0
    for b in range(state[_SERIES], len(lengths)):
        times, plain = logs.times[b, : lengths[b]], logs.plain
        log = Evidence(
            times, logs.values[b], logs.value_times[b], logs.ranks[b], logs.traits[b],
            logs.charges[b], plain,
        )  # fmt: skip
        if not _combine(log, rules, scratch, work, proposals[b]):
            return 0
        # An exact search has already found the least squared error.
        settled = not rules.rough[b] and (plain or rules.keep_count)
        if not settled and not _improve(log, rules, scratch, work):
            return 0
        for k in range(state[_COUNT]):
            ends[b, k] = edges[k + 1]
            for c in range(0 if plain else shapes.shape[1]):
                shapes[b, c, k] = channel_score(log, scratch, c, edges[k], edges[k + 1])[1]
        state[_SERIES], state[_MOST] = b + 1, max(state[_MOST], state[_COUNT])
        state[_ROW:_WORK], work.cursors[:], work.keys[:] = 0, 0, 0
    return state[_MOST]


@routine
def _combine(log: Evidence, rules: Rules, scratch: Scratch, work: _Work, proposals: Array) -> bool:
    """Find the best chain of proposed segments; False if the turn ends first."""
    state, edges, totals, n = work.state, work.edges, work.totals, len(log.times)
    totals[0] = 0.0
    while state[_ROW] < n:
        if state[_WORK] > _TURN:
            return False
        end = n
        for level in range(len(proposals)):
            end = min(end, proposals[level, work.cursors[level]])
        state[_ROW], totals[end] = end, np.inf
        for level in range(len(proposals)):
            k = work.cursors[level]
            if proposals[level, k] == end:
                start = proposals[level, k - 1] if k else 0
                total = totals[start] + _score(log, rules, scratch, work, start, end)
                if totals[end] == np.inf or _beats(log, total, totals[end]):
                    totals[end], edges[end] = total, start
                work.cursors[level] += 1
        if end == n:
            state[_COUNT] = _trace(edges, n, scratch.runs)
    return True


@routine
def _improve(log: Evidence, rules: Rules, scratch: Scratch, work: _Work) -> bool:
    """Merge, move and split until nothing changes; False if the turn ends first."""
    state = work.state
    while state[_STAGE] < _SWEEPS * len(_WIDTHS) and state[_UNCHANGED] < len(_WIDTHS):
        width = _WIDTHS[state[_STAGE] % len(_WIDTHS)]
        while state[_PLACE] + width <= state[_COUNT] and (width == 2 or not rules.keep_count):
            if state[_WORK] > _TURN:
                return False
            if _replace(log, rules, scratch, work, state[_PLACE], width):
                state[_UNCHANGED] = -1
            state[_PLACE] += 1
        state[_STAGE], state[_PLACE] = state[_STAGE] + 1, 0
        state[_UNCHANGED] += 1
    return True


@routine
def _trace(edges: Array, n: int, spare: Array) -> int:
    """Turn the links to earlier breaks into a list of edges, and return the segments' count."""
    count, spare[0] = 0, n
    while spare[count]:
        spare[count + 1] = edges[spare[count]]
        count += 1
    for k in range(count + 1):
        edges[k] = spare[count - k]
    return count


@routine
def _beats(log: Evidence, score: float, other: float) -> bool:
    """By more than rounding, which the data's unit can change."""
    return score + 1e-10 * abs(score) + (0.0 if log.plain else 1e-6) < other


@routine
def _slot(keys: Array, start: int, end: int, middle: int) -> tuple[int, bool]:
    mixed = ((start * 1000003 + end) * 1000033 + middle) * 0x2545F4914F6CDD1D
    slot = (mixed >> 32) & (len(keys) - 1)
    return slot, keys[slot, 0] == start and keys[slot, 1] == end and keys[slot, 2] == middle


@routine
def _keep(work: _Work, start: int, end: int, middle: int, score: float, cut: int) -> None:
    slot, keys = _slot(work.keys, start, end, middle)[0], work.keys
    keys[slot, 0], keys[slot, 1], keys[slot, 2], keys[slot, 3] = start, end, middle, cut
    work.scores[slot] = score


@routine
def _score(
    log: Evidence, rules: Rules, scratch: Scratch, work: _Work, start: int, end: int
) -> float:
    if not rules.min_size <= end - start <= rules.max_size:
        return np.inf
    slot, known = _slot(work.keys, start, end, -1)
    if known:
        return work.scores[slot]
    score = 0.0
    for c in range(len(log.charges)):
        score += channel_score(log, scratch, c, start, end)[0]
        work.state[_WORK] += end - start + 50
    _keep(work, start, end, -1, score, 0)
    return score


@routine
def _replace(
    log: Evidence, rules: Rules, scratch: Scratch, work: _Work, k: int, width: int
) -> bool:
    """Replace `width` segments from the k-th by one or two, if that lowers the score."""
    edges, count = work.edges, work.state[_COUNT]
    start, end, current = edges[k], edges[k + width], 0.0
    for i in range(k, k + width):
        current += _score(log, rules, scratch, work, edges[i], edges[i + 1])
    middle = edges[k + 1] if width == 2 and rules.rough[work.state[_SERIES]] else 0
    slot, known = _slot(work.keys, start, end, middle)
    if known:
        best, cut = work.scores[slot], work.keys[slot, 3]
    else:
        best, cut = _best_cut(log, rules, scratch, work, start, end, middle)
        _keep(work, start, end, middle, best, cut)
    if not _beats(log, best, current):
        return False
    shift = (2 if cut else 1) - width
    for i in range(k + width, count + 1) if shift < 0 else range(count, k + width - 1, -1):
        edges[i + shift] = edges[i]
    if cut:
        edges[k + 1] = cut
    work.state[_COUNT] += shift
    return True


@routine
def _best_cut(
    log: Evidence, rules: Rules, scratch: Scratch, work: _Work, start: int, end: int, middle: int
) -> tuple[float, int]:
    """The least score of a stretch as one segment (a cut of 0) or two.

    Beside a curve the guesses hold only nearby, so they also look ever closer round `middle`.
    """
    best, cut = np.inf if rules.keep_count else _score(log, rules, scratch, work, start, end), 0
    lowest = max(start + rules.min_size, end - rules.max_size)
    highest = min(end - rules.min_size, start + rules.max_size)
    guesses, low, high, reach = (
        work.guesses,
        start,
        end,
        max(middle - start, end - middle),
    )
    while True:
        likely_breaks(
            log, work.sums, low, high, max(lowest, low + 1), min(highest, high - 1), guesses
        )
        for at in guesses:
            if at > 0:
                total = _split(log, rules, scratch, work, start, at, end)
                if _beats(log, total, best):
                    best, cut = total, at
        reach //= 8
        if not middle or reach < 4:
            break
        low, high = max(middle - reach, start), min(middle + reach, end)
    if middle and len(log.times) <= _LONGEST_NUDGED:
        total, at = _nudged(log, rules, scratch, work, start, end, middle)
        if _beats(log, total, best):
            best, cut = total, at
    return best, cut


@routine
def _nudged(
    log: Evidence, rules: Rules, scratch: Scratch, work: _Work, start: int, end: int, cut: int
) -> tuple[float, int]:
    """Move a break downhill in ever smaller steps."""
    best, stride = _split(log, rules, scratch, work, start, cut, end), (end - start) // 16 + 1
    while stride:
        before = cut
        for at in before - stride, before + stride:
            total = (
                _split(log, rules, scratch, work, start, at, end) if start < at < end else np.inf
            )
            if _beats(log, total, best):
                best, cut = total, at
        stride = stride if cut != before else stride // 2
    return best, cut


@routine
def _split(
    log: Evidence, rules: Rules, scratch: Scratch, work: _Work, start: int, at: int, end: int
) -> float:
    return _score(log, rules, scratch, work, start, at) + _score(log, rules, scratch, work, at, end)
