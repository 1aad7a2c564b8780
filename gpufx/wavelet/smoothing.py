"""The smoothing behind coherence, for one chunk of pairs, or of pairs with a given series."""

import math
from itertools import combinations
from typing import Any

import numpy as np

from gpufx.backend import Backend
from gpufx.backend.limits import chunk_size
from gpufx.inputs.arrays import Array, to_host
from gpufx.wavelet import red_noise
from gpufx.wavelet.filter_bank import FilterBank, centre

# Smoothing leaves rounding of about this share of a scale's largest power; below it, and below
# the transform's own rounding, there is nothing to be coherent with.
_SMOOTHING_NOISE, _TRANSFORM_NOISE = 1e-12, 1e-26


def standardise(backend: Backend, series: Array, shape: tuple[int, ...]) -> Array:
    xp = backend.xp
    centred, _ = centre(backend, series)
    largest = xp.max(xp.abs(centred), axis=-1, keepdims=True)
    scaled = centred / xp.where(largest > 0, largest, 1.0)
    return xp.reshape(xp.broadcast_to(scaled, shape), (-1, shape[-1]))


def boxcar_weights(scales: np.ndarray, octaves: float) -> np.ndarray:
    """(S, S) weights: how much of each scale's cell on the log axis a scale's window covers."""
    levels, owner = np.unique(np.log2(scales), return_inverse=True)
    if len(levels) == 1 or octaves == 0:
        return np.eye(len(scales))
    outer = np.r_[2 * levels[0] - levels[1], levels, 2 * levels[-1] - levels[-2]]
    edges, centres = (outer[1:] + outer[:-1]) / 2, levels[:, None]
    overlap = np.minimum(edges[1:], centres + octaves / 2) - np.maximum(
        edges[:-1], centres - octaves / 2
    )
    return np.maximum(overlap / octaves, 0)[np.ix_(owner, owner)]


def operations(bank: FilterBank, count: int, members: int) -> float:
    """Each member takes one complex FFT a scale, and each smoothed field two real ones."""
    return (members + members**2) * bank.operations(count)


def cell_bytes(members: int) -> int:
    return 16 * members**2


def pairs_per_chunk(backend: Backend, bank: FilterBank, count: int, members: int) -> int:
    size = cell_bytes(members) * len(bank.scales) * bank.n
    return chunk_size(backend, count, size, operations(bank, 1, members))


def _smoothed_in_time(backend: Backend, rows: Array, bank: FilterBank) -> Array:
    """(B, K^2, S, n): K powers, then each pair's real and imaginary cross term, over the scale."""
    xp, (count, members, n), scales = backend.xp, rows.shape, to_host(bank.scales)
    bank = bank._replace(scales=scales)
    spectra = bank.spectrum(backend, rows)
    omega = backend.asarray(2 * math.pi * np.fft.rfftfreq(bank.size))
    fields = xp.empty((count, members**2, len(scales), n), dtype=xp.float64, device=backend.device)

    def fill(pairs: slice, some: slice) -> None:
        flat = xp.reshape(spectra[pairs, ...], (-1, spectra.shape[2]))
        w = xp.reshape(bank.coefficients(backend, flat, some), (-1, members, len(scales[some]), n))
        conjugates = xp.conj(w)
        raw = list(xp.unstack(xp.real(w * conjugates), axis=1))
        for first, second in combinations(range(members), 2):
            term = w[:, first, ...] * conjugates[:, second, ...]
            raw += [xp.real(term), xp.imag(term)]
        s = backend.asarray(scales[some])[:, None]
        spectrum = bank.spectrum(backend, xp.stack(raw, axis=1))
        spectrum *= xp.exp(xp.maximum(-0.5 * (s * omega) ** 2, -80.0)) / s
        fields[pairs, :, some, :] = backend.fft.irfft(spectrum, n=bank.size)[..., :n]

    bank.for_tiles(backend, count, 2 * cell_bytes(members), fill)
    return fields


def smoothed_ratio(
    backend: Backend, rows: Array, bank: FilterBank, boxcar: Array
) -> tuple[Array, Array]:
    """Of (B, 2 or 3, n): squared coherence (B, S, n), and smoothed cross terms (B, 2, S, n)."""
    xp, weights, (count, members, _) = backend.xp, to_host(boxcar), rows.shape
    fields = _smoothed_in_time(backend, rows, bank)
    squared, cross = xp.empty_like(fields[:, 0, ...]), xp.empty_like(fields[:, :2, ...])

    def fill(pairs: slice, some: slice) -> None:
        near = np.flatnonzero(weights[some].any(axis=0))
        window = slice(int(near[0]), int(near[-1]) + 1)
        smooth = backend.matmul(backend.asarray(weights[some, window]), fields[pairs, :, window, :])
        powers, terms = smooth[:, :members, ...], smooth[:, members:, ...]
        floor = _SMOOTHING_NOISE * xp.max(powers, axis=-1, keepdims=True) + _TRANSFORM_NOISE
        if members == 3:
            powers, terms, floor = _without_third(backend, powers, terms, floor)
        powers = xp.where(powers > floor, powers, math.inf)
        ratio = xp.sum(terms * terms, axis=1) / xp.prod(powers, axis=1)
        squared[pairs, some, :], cross[pairs, :, some, :] = xp.minimum(ratio, 1.0), terms

    bank.for_tiles(backend, count, 2 * cell_bytes(members), fill)
    return squared, cross


def _without_third(
    backend: Backend, powers: Array, terms: Array, floor: Array
) -> tuple[Array, Array, Array]:
    """The same, of what a regression on the third series leaves of the first two."""
    xp, third = backend.xp, powers[:, 2:, ...]
    share = 1 / xp.where(third > floor[:, 2:, ...], third, math.inf)
    a, b, c, d = (terms[:, k, ...] for k in range(2, 6))
    explained = xp.stack([a * a + b * b, c * c + d * d], axis=1) * share
    common = xp.stack([a * c + b * d, b * c - a * d], axis=1) * share
    floor = floor[:, :2, ...] + explained * floor[:, 2:, ...] * share
    return powers[:, :2, ...] - explained, terms[:, :2, ...] - common, floor


def surrogate_values(
    backend: Backend,
    indices: range,
    seed: int,
    lags: Any,
    bank: FilterBank,
    boxcar: Array,
    cells: Array,
) -> tuple[Array]:
    xp = backend.xp
    rngs = [np.random.default_rng([seed, index]) for index in indices]
    noise = [np.stack([red_noise.surrogate(rng, lag, bank.n) for rng in rngs]) for lag in lags]
    rows = xp.stack([standardise(backend, backend.asarray(z), z.shape) for z in noise], axis=1)
    squared, _ = smoothed_ratio(backend, rows, bank, boxcar)
    sampled = xp.take(xp.reshape(squared, (len(indices), -1)), cells, axis=1)
    return (xp.reshape(sampled, (len(indices), boxcar.shape[0], -1)),)
