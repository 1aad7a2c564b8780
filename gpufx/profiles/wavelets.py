"""The size, asymmetry and steadiness of oscillations at a few periods."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from gpufx.backend import Backend
from gpufx.inputs.arrays import Array
from gpufx.profiles.pooling import Response, Subject, sources
from gpufx.wavelet.mothers import Morlet

# A pulse is about one cycle, which places events sharply; a wave is several, which tells periods.
_WAVELETS = {"pulse": math.pi / 2, "wave": 2 * math.pi}
_SHORTEST_PERIOD, _VOICES = 2.5, 2
_THRESHOLDS = (-1, -0.4, 0.4, 1)  # times the root mean square at that period
_SILENT = 1e-5  # of the series' deviation; a smaller coefficient has no phase


def responses(backend: Backend, rows: Array) -> Iterator[Response]:
    xp, n = backend.xp, rows.shape[1]
    floor = xp.astype(_SILENT * xp.std(rows, axis=1), xp.float32) + 1e-15
    size = _fft_size(n)
    left = (size - n) // 2
    padding = backend.asarray(np.clip(np.arange(size) - left, 0, n - 1))
    for source, centred, _ in sources(backend, rows):
        spectrum = backend.fft.rfft(xp.take(centred, padding, axis=0), axis=0)[1:, :]
        for name, omega0 in _WAVELETS.items():
            periods, filters = _filters(n, omega0)
            shape = (len(periods), size, rows.shape[0])
            filtered = xp.zeros(shape, dtype=xp.complex64, device=backend.device)
            filtered[:, 1 : size // 2 + 1, :] = backend.asarray(filters)[..., None] * spectrum
            coefficients = backend.inverse_fft(filtered, axis=1)[:, left : left + n, :]
            for text, values, statistics, splits in _measures(backend, coefficients, floor):
                subjects = _subjects(text, name, periods[: values.shape[0]])
                yield Response(values, subjects, source, statistics, splits)


def _measures(
    backend: Backend, w: Array, floor: Array
) -> Iterator[tuple[str, Array, tuple[str, ...], tuple[int, ...]]]:
    xp, (scales, n, _) = backend.xp, w.shape
    modulus = xp.abs(w)
    yield "{} amplitude", modulus, ("mean",), (1, 2, 4, 8)
    for text, part in ("crest", xp.real(w)), ("slope", -xp.imag(w)):
        part = backend.asarray(part)
        yield f"{{}} {text}", part, ("max", "min"), (1, 2, 4, 8)
        typical = xp.sqrt(xp.mean(part * part, axis=1, keepdims=True)) + floor
        for times in _THRESHOLDS:
            above = xp.astype(part > times * typical, xp.float32)
            yield f"time with {text} above {times} rms", above, ("mean",), (1, 2)
    turn = w * (1 / (modulus + floor))
    back = xp.conj(turn)
    # An octave's phase against twice the next one's tells sawtooth from spike from sine.
    longer = back[_VOICES:, ...]
    coupling = turn[: scales - _VOICES, ...] * (longer * longer)
    strength = xp.sqrt(modulus[: scales - _VOICES, ...] * modulus[_VOICES:, ...])
    for text, part in ("spikiness", xp.real(coupling)), ("skew", xp.imag(coupling)):
        part = backend.asarray(part)
        yield text, part, ("mean",), (1, 2, 4)
        yield f"weighted {text}", part * strength, ("mean",), (1, 2, 4)
    neighbours = turn[: scales - 1, ...] * back[1:, ...]
    yield (
        "agreement with the next period",
        backend.asarray(xp.real(neighbours)),
        ("mean",),
        (1, 2, 4),
    )
    yield "lead over the next period", backend.asarray(xp.imag(neighbours)), ("mean",), (1, 2, 4)
    pace = xp.imag(turn[:, min(1, n - 1) :, :] * back[:, : max(n - 1, 1), :])
    yield "pace", backend.asarray(pace), ("mean",), (1, 2, 4)


@lru_cache(maxsize=256)
def _subjects(text: str, wavelet: str, periods: tuple[float, ...]) -> list[Subject]:
    return [Subject(f"{text} of {wavelet} at period {p:.4g}", "oscillation", p) for p in periods]


def _fft_size(n: int) -> int:
    from scipy.fft import next_fast_len

    return 2 * next_fast_len(n, real=True)


@lru_cache(maxsize=4)
def _filters(n: int, omega0: float) -> tuple[tuple[float, ...], np.ndarray]:
    """The periods, and filters at which a sine of amplitude 1 has about the modulus 1."""
    octaves = math.log2(math.pi * n / omega0 / _SHORTEST_PERIOD)  # up to a scale of n / 2
    periods = _SHORTEST_PERIOD * 2 ** (
        np.arange(max(int(octaves * _VOICES), _VOICES) + 1) / _VOICES
    )
    scales, size = periods * omega0 / (2 * math.pi), _fft_size(n)
    filters = (
        np.exp(Morlet(omega0).log_filters(scales, size))
        / np.sqrt(math.sqrt(math.pi) * scales / 2)[:, None]
    )
    # So short a wavelet has a mean, which this takes out.
    filters *= -np.expm1(
        -omega0 * scales[:, None] * (2 * math.pi / size) * np.arange(1, size // 2 + 1)
    )
    return tuple(periods.tolist()), np.where(filters < 1e-9, 0, filters).astype(np.float32)
