"""The inverse FFT of a spectrum that is zero above a low frequency, as those of large scales are.

A short inverse FFT gives the signal on a coarse grid, and a matrix product interpolates it with
a Kaiser-Bessel kernel whose response was divided out beforehand. That is as exact as a full FFT.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpufx._inputs import Array
from gpufx.backend import Backend

_TAPS = {"complex64": 8, "complex128": 16}  # about one for each digit
_LEAST_STEP = 4  # with a finer grid, the full FFT is faster
_BLOCK = 32  # samples that one row of the product yields, at least


class _Plan(NamedTuple):
    correction: np.ndarray  # (coarse size / 2,)
    neighbours: np.ndarray  # flat (blocks, taps): the coarse samples that each block needs
    kernel: np.ndarray  # (taps, samples in a block)


def inverse(backend: Backend, band: Array, size: int, n: int) -> Array:
    """The first `n` samples for spectra of `size` that are `band` at frequencies 1, 2, ... only."""
    xp, (*leading, width) = backend.xp, band.shape
    step = math.gcd(size, 1 << max((size // (2 * width + 2)).bit_length() - 1, 0))
    step = 1 if step < _LEAST_STEP else min(step, 1024)
    spectra = xp.zeros((*leading, size // step), dtype=band.dtype, device=backend.device)
    if step == 1:
        spectra[..., 1 : width + 1] = band
        return backend.inverse_fft(spectra)[..., :n]
    plan = _plan(size, step, n, "complex64" if band.dtype == xp.complex64 else "complex128")
    correction, neighbours, kernel = map(backend.asarray, plan)
    spectra[..., 1 : width + 1] = band * correction[1 : width + 1]
    coarse = xp.take(backend.inverse_fft(spectra), neighbours, axis=-1)
    fine = backend.matmul(xp.reshape(coarse, (-1, kernel.shape[0])), kernel)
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
    return _Plan(
        correction.astype(dtype), neighbours.ravel(), (kernel / response.max()).astype(dtype)
    )
