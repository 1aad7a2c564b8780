"""The inverse FFT of a spectrum that is zero above a low frequency, as those of large scales are.

A short inverse FFT gives the signal on a coarse grid, and a matrix product interpolates it with
a Kaiser-Bessel kernel whose response was divided out beforehand. That is as exact as a full FFT.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpufx.backend import Backend
from gpufx.inputs.arrays import Array

_TAPS = {"complex64": 8, "complex128": 16}  # about one for each digit
_LEAST_STEP = 4  # with a finer grid, the full FFT is faster
_BLOCK = 32  # samples that one row of the product yields, at least


class _Plan(NamedTuple):
    correction: np.ndarray  # (coarse size / 2,)
    neighbours: np.ndarray  # flat (blocks, taps): the coarse samples that each block needs
    kernel: np.ndarray  # (2 taps, 2 samples in a block): complex numbers as 2 x 2 real ones


def grid_step(size: int, width: int) -> int:
    """The samples between coarse ones for a band of `width` frequencies; 1 means a full FFT."""
    step = math.gcd(size, 1 << max((size // (2 * width + 2)).bit_length() - 1, 0))
    return 1 if step < _LEAST_STEP else min(step, 1024)


def inverse(backend: Backend, band: Array, filters: Array, size: int, n: int) -> Array:
    """The first `n` samples (B, S, n) for spectra of `size`.

    Those are `band` (B, W) times `filters` (S, W) at the frequencies 1..W, and zero elsewhere.
    """
    xp, leading, width = backend.xp, (band.shape[0], filters.shape[0]), band.shape[1]
    step = grid_step(size, width)
    spectra = xp.zeros((*leading, size // step), dtype=band.dtype, device=backend.device)
    if step == 1:
        backend.multiply_into(band[:, None, :], filters, spectra[..., 1 : width + 1])
        return backend.inverse_fft(spectra)[..., :n]
    plan = _plan(size, step, n, "complex64" if band.dtype == xp.complex64 else "complex128")
    correction, neighbours, kernel = map(backend.asarray, plan)
    corrected = filters * correction[1 : width + 1]
    backend.multiply_into(band[:, None, :], corrected, spectra[..., 1 : width + 1])
    coarse = xp.take(backend.inverse_fft(spectra), neighbours, axis=-1)
    # BLAS multiplies so thin a matrix a third faster as pairs of reals.
    pairs = backend.view(xp.reshape(coarse, (-1, kernel.shape[0] // 2)), kernel.dtype)
    fine = backend.view(backend.matmul(pairs, kernel), band.dtype)
    return xp.reshape(fine, (*leading, -1))[..., :n]


@lru_cache(maxsize=16)
def _plan(size: int, step: int, n: int, dtype: str) -> _Plan:
    from scipy.special import i0

    taps, coarse, block = _TAPS[dtype], size // step, max(step, _BLOCK)
    shape = 0.75 * math.pi * taps  # the best for a grid that is twice as fine as the band needs
    nodes = np.arange(1 - taps // 2, block // step + taps // 2)
    distance = np.arange(block) / step - nodes[:, None]
    inside = np.maximum(1 - (2 * distance / taps) ** 2, 0)
    # The kernel turns at the middle of the band: a quarter of a cycle for each coarse sample.
    kernel = (i0(shape * np.sqrt(inside)) - 1) * np.exp(0.5j * math.pi * distance)
    offsets = math.pi * taps * (np.arange(coarse // 2) / coarse - 0.25)
    root = np.sqrt(shape**2 - offsets**2)
    response = taps * (np.sinh(root) / root - np.sinc(offsets / math.pi))
    neighbours = (np.arange(0, n, block)[:, None] // step + nodes) % coarse
    correction = response.max() / response / step
    kernel /= response.max()
    pairs = np.stack([kernel, 1j * kernel], axis=1).reshape(-1, block).astype(dtype)
    real = pairs.real.dtype
    return _Plan(correction.astype(real), neighbours.ravel(), pairs.view(real))
