"""What the similarity terms need of a series, taken once: its phases and global amplitudes."""

from typing import NamedTuple

import numpy as np

from gpufx._parameters import check_choice
from gpufx.backend import Backend
from gpufx.backend.constants import RADIANS_PER_UNIT
from gpufx.backend.limits import chunk_size, require_memory
from gpufx.backend.scheduler import map_rows
from gpufx.inputs.arrays import Array
from gpufx.wavelet.mothers import Wavelet

KINDS = ("wrapped", "circular")
TRANSFORM_OPERATIONS = 200  # for one coefficient


class Signature(NamedTuple):
    """Of N series with C channels, at S scales."""

    phases: Array  # (N, C, S, n): int32 turns if wrapped, unit complex64 numbers if circular
    amplitudes: Array  # (N, C, S) float64


def check_kind(kind: str) -> str:
    return check_choice("kind", kind, KINDS)


def signature(
    backend: Backend, series: Array, scales: np.ndarray, wavelet: Wavelet, kind: str
) -> Signature:
    """Transform (N, C, n) `series`, periodically and without padding."""
    xp = backend.xp
    count, channels, n = series.shape
    cells = len(scales) * n
    require_memory(
        backend,
        cells * (count * channels * (4 if kind == "wrapped" else 8) + 56),
        f"the phases of {count * channels:,} series of {n:,} samples at {len(scales)} scales",
        "use fewer voices or series",
    )
    # Each filter is brought to a peak of 1, or the phases of the largest scales would underflow.
    logs = wavelet.log_filters(scales, n)
    peaks = logs.max(axis=1)
    filters = np.zeros((len(scales), n), np.complex128)
    filters[:, 1 : n // 2 + 1] = np.exp(np.maximum(logs - peaks[:, None], -100))
    gains = 2 * np.exp(peaks) / np.sqrt(scales)
    cell_bytes = 24 if kind == "wrapped" else 48
    phases, amplitudes = map_rows(
        backend,
        _transform,
        [xp.reshape(series, (-1, n))],
        backend.asarray(filters),
        backend.asarray(gains),
        kind,
        size=chunk_size(
            backend, count * channels, cell_bytes * cells, TRANSFORM_OPERATIONS * cells
        ),
        label="transforming",
    )
    return Signature(
        xp.reshape(phases, (count, channels, -1, n)), xp.reshape(amplitudes, (count, channels, -1))
    )


def as_kind(backend: Backend, wrapped: Signature, kind: str) -> Signature:
    if kind == "wrapped":
        return wrapped
    xp = backend.xp
    angles = xp.astype(wrapped.phases, xp.float32) * RADIANS_PER_UNIT
    return wrapped._replace(phases=xp.astype(xp.sin(angles), xp.complex64) * 1j + xp.cos(angles))


def _transform(backend: Backend, rows: Array, filters: Array, gains: Array, kind: str) -> Signature:
    xp, device = backend.xp, backend.device
    (count, n), scales = rows.shape, filters.shape[0]
    # The backends' noise floor is a share of the norm, so the norm becomes 1.
    largest = xp.max(xp.abs(rows), axis=1, keepdims=True)
    largest = xp.where(largest > 0, largest, 1.0)
    norm = largest * xp.sqrt(xp.sum((rows / largest) ** 2, axis=1, keepdims=True))
    spectrum = backend.fft.fft(xp.astype(rows / xp.where(norm > 0, norm, 1.0), xp.complex128))
    coefficients = backend.inverse_fft(xp.reshape(spectrum[:, None, :] * filters, (-1, n)))
    phases = xp.empty((count * scales, n), dtype=xp.int32, device=device)
    moduli = xp.empty(count * scales, dtype=xp.float64, device=device)
    backend.polar(backend.asarray(coefficients), phases, moduli)
    amplitudes = xp.reshape(moduli, (count, scales)) * gains * norm
    return as_kind(backend, Signature(xp.reshape(phases, (count, scales, n)), amplitudes), kind)
