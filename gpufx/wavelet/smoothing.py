"""The smoothing behind coherence, for one chunk of pairs."""

import math
from typing import Any

import numpy as np

from gpufx.backend import Backend
from gpufx.backend.limits import chunk_size
from gpufx.inputs.arrays import Array, to_host
from gpufx.wavelet import red_noise
from gpufx.wavelet.filter_bank import FilterBank, centre

TRANSFORMS = 6  # a pair's cost, in complex FFTs a scale
CELL_BYTES = 64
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


def pairs_per_chunk(backend: Backend, bank: FilterBank, count: int) -> int:
    cells = len(bank.scales) * bank.n
    return chunk_size(backend, count, CELL_BYTES * cells, TRANSFORMS * bank.operations(1))


def _smoothed_in_time(backend: Backend, x: Array, y: Array, bank: FilterBank) -> Array:
    """(B, 4, S, n): both powers, and the real and imaginary cross terms, each over the scale."""
    xp, (count, n), scales = backend.xp, x.shape, to_host(bank.scales)
    bank = bank._replace(scales=scales)
    spectra = bank.spectrum(backend, x), bank.spectrum(backend, y)
    omega = backend.asarray(2 * math.pi * np.fft.rfftfreq(bank.size))
    fields = xp.empty((count, 4, len(scales), n), dtype=xp.float64, device=backend.device)

    def fill(pairs: slice, some: slice) -> None:
        wx, wy = (bank.coefficients(backend, each[pairs, :], some) for each in spectra)
        a, b, c, d = xp.real(wx), xp.imag(wx), xp.real(wy), xp.imag(wy)
        raw = xp.stack([a * a + b * b, c * c + d * d, a * c + b * d, b * c - a * d], axis=1)
        s = backend.asarray(scales[some])[:, None]
        spectrum = bank.spectrum(backend, raw)
        spectrum *= xp.exp(xp.maximum(-0.5 * (s * omega) ** 2, -80.0)) / s
        fields[pairs, :, some, :] = backend.fft.irfft(spectrum, n=bank.size)[..., :n]

    bank.for_tiles(backend, count, 128, fill)
    return fields


def smoothed_ratio(
    backend: Backend, x: Array, y: Array, bank: FilterBank, boxcar: Array
) -> tuple[Array, Array]:
    """Squared coherence (B, S, n), and the smoothed cross terms (B, 2, S, n)."""
    xp, weights = backend.xp, to_host(boxcar)
    fields = _smoothed_in_time(backend, x, y, bank)
    squared, cross = xp.empty_like(fields[:, 0, ...]), xp.empty_like(fields[:, 2:, ...])

    def fill(pairs: slice, some: slice) -> None:
        near = np.flatnonzero(weights[some].any(axis=0))
        window = slice(int(near[0]), int(near[-1]) + 1)
        smooth = backend.matmul(backend.asarray(weights[some, window]), fields[pairs, :, window, :])
        powers, terms = smooth[:, :2, ...], smooth[:, 2:, ...]
        floor = _SMOOTHING_NOISE * xp.max(powers, axis=-1, keepdims=True) + _TRANSFORM_NOISE
        powers = xp.where(powers > floor, powers, math.inf)
        ratio = xp.sum(terms * terms, axis=1) / xp.prod(powers, axis=1)
        squared[pairs, some, :], cross[pairs, :, some, :] = xp.minimum(ratio, 1.0), terms

    bank.for_tiles(backend, x.shape[0], 128, fill)
    return squared, cross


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
    x, y = (standardise(backend, backend.asarray(each), each.shape) for each in noise)
    squared, _ = smoothed_ratio(backend, x, y, bank, boxcar)
    sampled = xp.take(xp.reshape(squared, (len(indices), -1)), cells, axis=1)
    return (xp.reshape(sampled, (len(indices), boxcar.shape[0], -1)),)
