"""Measures of wavelet coefficients, pooled over cells. Lanes are 16 series."""

from typing import Any

import numpy as np

from gpufx.backend.constants import (
    AGREEMENT,
    AMPLITUDE,
    CREST,
    LEAD,
    PACE,
    SKEW,
    SLOPE,
    SPIKINESS,
    THRESHOLD_COUNT,
    WEIGHTED_SKEW,
    WEIGHTED_SPIKINESS,
)
from gpufx.backend.cpu.jit import helper, loop
from gpufx.backend.cpu.simd import (
    FLOATS,
    empty_aligned,
    load,
    maximum,
    minimum,
    peek,
    splat,
    square_root,
    store,
    unzip,
    where,
)
from gpufx.backend.protocol import Waves
from gpufx.inputs.arrays import Array

_REAL, _IMAGINARY, _MODULUS = range(3)


@loop
def wave_measures(coefficients: Array, floor: Array, waves: Waves, out: Array) -> None:
    start, edges, voices, thresholds = waves
    rows, count, n = len(coefficients), coefficients.shape[2] // 2, edges[0, -1]
    # The last octave's phases, as unit vectors with their moduli. Rows go from long to short.
    ring = empty_aligned((voices + 1) * 3 * n * FLOATS, np.float32).reshape(-1, 3, n, FLOATS)
    ring[:] = 0
    for left in range(0, count, FLOATS):
        least = load(floor, left)
        for row in range(rows - 1, -1, -1):
            own = ring[row % len(ring)]
            _split(coefficients[row], start, left, min(FLOATS, count - left), own)
            slots = out[row]
            _note_part(own[_REAL], 1, least, edges, thresholds, slots, CREST, left)
            _note_part(own[_IMAGINARY], -1, least, edges, thresholds, slots, SLOPE, left)
            _normalise(own, least)
            longer, octave = ring[(row + 1) % len(ring)], ring[(row + voices) % len(ring)]
            for cell in range(edges.shape[1] - 1):
                _note_octave(own, octave, edges, cell, slots, left)
                _note_neighbours(own, longer, edges, cell, slots, left)


@helper
def _split(pairs: Array, start: int, left: int, width: int, own: Array) -> None:
    for t in range(own.shape[1]):
        if width == FLOATS:
            real, imaginary = _unzipped(pairs, start + t, 2 * left)
            store(own, (_REAL, t, 0), real)
            store(own, (_IMAGINARY, t, 0), imaginary)
            continue
        for k in range(width):
            own[_REAL, t, k] = peek(pairs, (start + t, 2 * (left + k)))
            own[_IMAGINARY, t, k] = peek(pairs, (start + t, 2 * (left + k) + 1))


@helper
def _unzipped(pairs: Array, t: int, left: int) -> Any:
    return unzip(load(pairs, (t, left)), load(pairs, (t, left + FLOATS)))


@helper
def _note_part(
    part: Array, sign: int, least: Any, edges: Array, thresholds: Array, slots: Array, slot: int,
    left: int,
) -> None:  # fmt: skip
    squares = zero = splat(np.float32(0))
    for t in range(len(part)):
        squares += load(part, (t, 0)) * load(part, (t, 0))
    typical = square_root(squares / len(part)) + least
    for cell in range(edges.shape[1] - 1):
        high, low = zero - np.inf, zero + np.inf
        for t in range(edges[0, cell], edges[0, cell + 1]):
            value = load(part, (t, 0)) * sign
            high, low = maximum(high, value), minimum(low, value)
        store(slots, (slot, cell, left), high)
        store(slots, (slot + 1, cell, left), low)
        for k in range(THRESHOLD_COUNT):
            bar, above = typical * thresholds[k], zero
            for t in range(edges[0, cell], edges[0, cell + 1]):
                above += where(bar < load(part, (t, 0)) * sign, 1, 0)
            store(slots, (slot + 2 + k, cell, left), above)


@helper
def _normalise(own: Array, least: Any) -> None:
    for t in range(own.shape[1]):
        real, imaginary = _at(own, t)
        modulus = square_root(real * real + imaginary * imaginary)
        factor = 1 / (modulus + least)
        store(own, (_REAL, t, 0), real * factor)
        store(own, (_IMAGINARY, t, 0), imaginary * factor)
        store(own, (_MODULUS, t, 0), modulus)


@helper
def _note_octave(
    own: Array, octave: Array, edges: Array, cell: int, slots: Array, left: int
) -> None:
    """A phase against twice the next octave's tells sawtooth from spike from sine."""
    amplitude = spike = skew = weighted_spike = weighted_skew = splat(np.float32(0))
    for t in range(edges[0, cell], edges[0, cell + 1]):
        x, y = _at(octave, t)
        real, imaginary = _against(_at(own, t), (x * x - y * y, 2 * x * y))
        modulus = load(own, (_MODULUS, t, 0))
        strength = square_root(modulus * load(octave, (_MODULUS, t, 0)))
        amplitude, spike, skew = amplitude + modulus, spike + real, skew + imaginary
        weighted_spike += real * strength
        weighted_skew += imaginary * strength
    store(slots, (AMPLITUDE, cell, left), amplitude)
    store(slots, (SPIKINESS, cell, left), spike)
    store(slots, (SKEW, cell, left), skew)
    store(slots, (WEIGHTED_SPIKINESS, cell, left), weighted_spike)
    store(slots, (WEIGHTED_SKEW, cell, left), weighted_skew)


@helper
def _note_neighbours(
    own: Array, longer: Array, edges: Array, cell: int, slots: Array, left: int
) -> None:
    agreement = lead = pace = splat(np.float32(0))
    for t in range(edges[0, cell], edges[0, cell + 1]):
        real, imaginary = _against(_at(own, t), _at(longer, t))
        agreement, lead = agreement + real, lead + imaginary
    for t in range(edges[1, cell], edges[1, cell + 1]):
        pace += _against(_at(own, min(t + 1, own.shape[1] - 1)), _at(own, t))[1]
    store(slots, (AGREEMENT, cell, left), agreement)
    store(slots, (LEAD, cell, left), lead)
    store(slots, (PACE, cell, left), pace)


@helper
def _at(row: Array, t: int) -> Any:
    return load(row, (_REAL, t, 0)), load(row, (_IMAGINARY, t, 0))


@helper
def _against(a: Any, b: Any) -> Any:
    """`a` times the conjugate of `b`."""
    return a[0] * b[0] + a[1] * b[1], a[1] * b[0] - a[0] * b[1]
