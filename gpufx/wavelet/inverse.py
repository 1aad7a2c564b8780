"""The inverse wavelet transform.

The weighted sum of the coefficients' real parts is the series under one known filter, the
response. Without padding, or with a mirror image, dividing the spectrum by it undoes that. Cutting
off zero padding makes the filter a Toeplitz matrix, which is inverted instead:

1. One column of the inverse is found by iteration. It determines the whole inverse, which then
   takes only FFTs to apply.
2. The response is nearly 0 at the slowest frequencies, where that iteration would stall. So they
   are raised for it, and a correction of low rank takes the change back.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpufx.backend import Backend, Work, place
from gpufx.backend.limits import chunk_size
from gpufx.backend.scheduler import map_rows, moved
from gpufx.inputs.arrays import Array, as_backend_array
from gpufx.wavelet.filter_bank import FilterBank
from gpufx.wavelet.mothers import Wavelet
from gpufx.wavelet.transform import WaveletTransform

_MAX_GAIN = 1e4  # over that of the best covered frequency
# With padding: the gain up to which a frequency counts as covered, and the limit where some are
# not. The cut leaks into those, so their gain must stay low.
_COVERED_GAIN, _PADDED_GAIN = 50.0, 4.0
_SLOW_BINS = 3  # periods beyond the series' length, which need no scale of their own
_NEGLIGIBLE, _LEAST_LOG = 1e-17, -100  # a filter's tail; its floor keeps out subnormal numbers
_LEAST_WIDTH = 64  # frequencies; narrower filters are not worth a group of their own
_SETTLED = 1e-28  # of the first squared residual: rounding


class _Toeplitz(NamedTuple):
    """An inverse by Gohberg and Semencul's formula, and a correction of low rank to it."""

    factors: np.ndarray  # (2, size / 2 + 1) spectra of the two triangular matrices
    basis: np.ndarray  # (n, k)
    correction: np.ndarray  # (k, n)


def icwt(w: WaveletTransform) -> Any:
    """The series from their transform, whose coefficients may have been edited.

    It is exact to rounding, at the edges too, if the scales cover the band as the default ones do.

    Parameters
    ----------
    w : WaveletTransform, with every coefficient.

    Returns
    -------
    The series, shaped and labelled as they were given to `cwt`.

    Examples
    --------
    >>> gpufx.icwt(gpufx.cwt([3, 1, 4, 1, 5], pad="periodic"))
    array([3., 1., 4., 1., 5.])
    """
    if not isinstance(w, WaveletTransform):
        raise TypeError(f"w must be the result of gpufx.cwt, got {type(w).__name__}")
    if w.coefficients is None or w._labels.step > 1:
        raise ValueError("icwt needs every coefficient; call cwt without output='power' and step")
    bank, coefficients = w._bank, as_backend_array(w.coefficients)
    weights, plan = _plan(bank.n, bank.scales.tobytes(), bank.wavelet, bank.pad, bank.size)
    with place(w.coefficients, coefficients, Work(), local=True) as placement:
        backend, xp = placement.backend, placement.backend.xp
        *leading, scales, n = coefficients.shape
        rows = [
            xp.reshape(backend.asarray(coefficients), (-1, scales, n)),
            xp.reshape(backend.asarray(as_backend_array(w.mean)), (-1, 1)),
        ]
        size = chunk_size(backend, math.prod(leading), 100 * bank.size, 20 * scales * n)
        (series,) = map_rows(
            backend, _invert, rows, bank, *moved(backend.asarray, (weights, plan)), size=size
        )
        series = placement.export(xp.reshape(series, (*leading, n)))
    return w._labels.layout.restore(series, w._labels.along_time)


def _invert(
    backend: Backend, coefficients: Array, mean: Array, bank: FilterBank, weights: Array, plan: Any
) -> tuple[Array]:
    xp = backend.xp
    real = xp.float32 if coefficients.dtype == xp.complex64 else xp.float64
    # Summing real and imaginary parts side by side spares a strided copy of the real ones.
    pairs, row = backend.view(coefficients, real), xp.astype(weights, real, copy=False)
    summed = xp.astype(backend.matmul(row, pairs)[:, 0, ::2], xp.float64)
    if isinstance(plan, _Toeplitz):
        series = _solve(backend, summed, plan.factors)
        slow = backend.matmul(series[:, None, :], plan.basis)
        series = series + backend.matmul(slow, plan.correction)[:, 0, :]
    else:
        spectrum = bank.spectrum(backend, summed) * plan
        series = backend.fft.irfft(spectrum, n=bank.size)[:, : bank.n]
    if bank.pad == "reflect":
        series = series - xp.mean(series, axis=-1, keepdims=True)
    return (xp.astype(series + mean, real, copy=False),)


def _solve(backend: Backend, rows: Array, factors: Array) -> Array:
    """(A A' - B B') `rows`, for the lower triangular Toeplitz matrices with these spectra."""
    fft, n, size = backend.fft, rows.shape[-1], 2 * factors.shape[1] - 2
    halfway = fft.irfft(fft.rfft(rows, n=size)[..., None, :] * backend.xp.conj(factors), n=size)
    both = fft.rfft(halfway[..., :n], n=size) * factors
    return fft.irfft(both[..., 0, :] - both[..., 1, :], n=size)[..., :n]


@lru_cache(maxsize=4)
def _plan(n: int, scales: bytes, wavelet: Wavelet, pad: str, size: int) -> tuple[np.ndarray, Any]:
    """The scales' weights (1, S); and the gain at each frequency, or a `_Toeplitz`."""
    bank = FilterBank(n, np.frombuffer(scales), wavelet, 1.0, pad, size)
    weights = bank.scales**-0.5
    response = _response(bank, weights)
    weights = wavelet.sign * weights[None]
    if pad == "zeros":
        return weights, _invert_toeplitz(response, n, size)
    gains = 1 / np.maximum(response, response.max() / _MAX_GAIN)
    gains[0] = 0
    return weights, gains


def _response(bank: FilterBank, weights: np.ndarray) -> np.ndarray:
    """The weighted sum of the filters at each frequency."""
    response = np.zeros(bank.size // 2 + 1)
    stops = bank.wavelet.band_stops(bank.scales, bank.size, _NEGLIGIBLE)
    # Filters of about one width are made together, and only as far as they reach.
    octaves = np.frexp(np.maximum(stops, _LEAST_WIDTH))[1]
    for octave in set(octaves.tolist()):
        some = octaves == octave
        stop = int(stops[some].max())
        logs = bank.wavelet.log_filters(bank.scales[some], bank.size, stop)
        filters = np.exp(np.maximum(logs, _LEAST_LOG, out=logs), out=logs)
        response[1:stop] += np.einsum("s,sf->f", weights[some], filters)
    if not bank.wavelet.real:  # the real part halves every frequency but the highest
        response[: (bank.size + 1) // 2] /= 2
    return response


def _invert_toeplitz(response: np.ndarray, n: int, size: int) -> _Toeplitz:
    """For series of mean 0. The slowest frequencies are raised for the formula, then set right."""
    from gpufx.backend.selection import cpu_backend

    cpu, top = cpu_backend(), response.max()
    weak = np.flatnonzero(response < top / _COVERED_GAIN)
    # Whether only the slowest frequencies are weak, and the padding leaves room to restore them.
    covered = weak[-1] <= min(_SLOW_BINS, (size - n) // 2)
    raised = response.copy() if covered else np.maximum(response, top / _PADDED_GAIN)
    slow = weak[1:] if covered else weak[:0]
    raised[0] = raised[slow] = top
    column = _first_column(raised, n, size)
    twice = 2 * cpu.fft.next_fast_len(n, real=True)
    factors = cpu.fft.rfft([column, np.r_[0, column[:0:-1]]], n=twice) / math.sqrt(column[0])
    # Woodbury's identity. An endless response at frequency 0 keeps the mean at 0.
    turns = np.outer(slow, np.arange(n)) * (2 * math.pi / size)
    basis = np.vstack([np.ones(n), np.cos(turns), np.sin(turns)])
    lowered = np.r_[0, np.tile(size / 2 / (top - response[slow]), 2)]
    solved = _solve(cpu, basis, factors)
    correction = np.linalg.solve(np.diag(lowered) - cpu.matmul(solved, basis.T), solved)
    return _Toeplitz(factors, basis.T.copy(), correction)


def _first_column(response: np.ndarray, n: int, size: int) -> np.ndarray:
    """Of the inverse, by conjugate gradients, with the unpadded inverse as the preconditioner."""
    from scipy.fft import irfft, rfft

    def filtered(vector: np.ndarray, by: np.ndarray) -> np.ndarray:
        return irfft(rfft(vector, size) * by, size)[:n]

    gains, solution, residual = 1 / response, np.zeros(n), np.eye(1, n)[0]
    direction = step = filtered(residual, gains)
    energy = first = np.sum(residual * step)
    while energy > _SETTLED * first:
        change = filtered(direction, response)
        length = energy / np.sum(direction * change)
        solution, residual = solution + length * direction, residual - length * change
        step, before = filtered(residual, gains), energy
        energy = np.sum(residual * step)
        direction = step + energy / before * direction
    return solution
