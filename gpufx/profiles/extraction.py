"""Computes a profile of a batch of series."""

import math
from typing import NamedTuple

import numpy as np

from gpufx.backend import Backend, Work
from gpufx.backend.constants import SERIES_BLOCK
from gpufx.backend.limits import chunk_size, require_memory
from gpufx.backend.scheduler import map_rows, moved
from gpufx.inputs.arrays import Array, namespace, to_host
from gpufx.inputs.collection import Collection
from gpufx.profiles.definition import Profile
from gpufx.profiles.plan import Plan, plan_of

_LAUNCHES = 50
_WINDOW_OPERATIONS, _WAVE_OPERATIONS = 15, 50  # for a point of a window; for a coefficient
_CHUNK_SAMPLES = 8192  # with fewer, threads spend their time waiting for the interpreter
_FAR = 1e9  # deviations; float32 must hold the squares


class Standard(NamedTuple):
    """The length, and each channel's mean and deviation (C, 1), of a training set."""

    length: int
    center: np.ndarray
    unit: np.ndarray

    @classmethod
    def of(cls, series: Collection) -> "Standard":
        length, step = int(np.median(series.lengths)), max(len(series.lengths) // 1000, 1)
        some = to_host(series.take(np.arange(0, len(series.lengths), step)).resampled(length))
        center = some[0, :, :1] + (some - some[0, :, :1]).mean(axis=(0, 2))[:, None]
        largest = np.abs(some - center).max(axis=(0, 2))[:, None]
        largest = np.where(largest > 0, largest, 1.0)
        spread = ((some - center) / largest).std(axis=(0, 2))[:, None]
        return cls(length, center, largest * np.where(spread > 0, spread, 1.0))

    def apply(self, values: Array) -> Array:
        """Standardise (cases, channels, length), which lie where this does."""
        xp = namespace(values)
        return xp.minimum(xp.maximum((values - self.center) / self.unit, -_FAR), _FAR)


def operations(profile: Profile) -> float:
    """For one series."""
    points = sum(window.size / window.stride + 10 for window in profile.windows)
    rows = sum(len(wavelet.periods) for wavelet in profile.wavelets)
    return profile.length * (_WINDOW_OPERATIONS * points + _WAVE_OPERATIONS * rows)


def profile_work(profile: Profile, count: int) -> Work:
    return Work(count * operations(profile), _LAUNCHES, single=True)


def series_bytes(profile: Profile) -> float:
    """The working memory for one series."""
    plan = plan_of(profile)
    cells = math.prod(plan.window_cells) + math.prod(plan.wave_cells) + len(plan.recipes)
    return 4 * cells + 16 * plan.wave_cells[0] * profile.padded_length + 100 * profile.length


def require_room(backend: Backend, profile: Profile) -> None:
    """Refuse a length at which even one series, in a block of its own, does not fit."""
    rows = sum(len(wavelet.periods) for wavelet in profile.wavelets)
    size = 16 * rows * profile.padded_length + 100 * SERIES_BLOCK * profile.length
    what = f"the profile of a series of {profile.length:,} samples"
    require_memory(backend, size, what, "average the series down")


def side_by_side(n: int, channels: int = 1) -> int:
    """How many cases to take at once, memory permitting: their channels fill whole blocks."""
    cases = SERIES_BLOCK // math.gcd(channels, SERIES_BLOCK)
    rows = min(_CHUNK_SAMPLES // n, 4 * SERIES_BLOCK)
    return cases * max(rows // (cases * channels), 1)


def extract(backend: Backend, rows: Array, profile: Profile) -> Array:
    """Float32 features (B, F) of standardised series (B, n)."""
    require_room(backend, profile)
    count, n = rows.shape
    size = chunk_size(backend, count, series_bytes(profile), operations(profile), side_by_side(n))
    plan = moved(backend.asarray, plan_of(profile))
    return map_rows(backend, _chunk, [rows], plan, size=size, label="profiles")[0]


def _chunk(backend: Backend, rows: Array, plan: Plan) -> tuple[Array]:
    return (features(backend, rows, plan),)


def in_blocks(backend: Backend, values: Array) -> Array:
    """(..., B) as float32, with zeros up to a whole number of blocks."""
    xp, count = backend.xp, values.shape[-1]
    shape = (*values.shape[:-1], count + -count % SERIES_BLOCK)
    padded = xp.zeros(shape, dtype=xp.float32, device=backend.device)
    padded[..., :count] = xp.astype(values, xp.float32)
    return padded


def differences(values: Array) -> Array:
    """Along the last axis, with the first one twice so that the length stays."""
    xp, n = namespace(values), values.shape[-1]
    steps = values[..., min(1, n - 1) :] - values[..., : max(n - 1, 1)]
    return xp.concat([steps[..., :1], steps[..., : n - 1]], axis=-1)


def features(backend: Backend, rows: Array, plan: Plan) -> Array:
    """`extract` for one chunk."""
    xp, count = backend.xp, rows.shape[0]
    sources = xp.stack([rows, differences(rows)])
    means = xp.mean(sources, axis=2, keepdims=True)
    sources -= means
    variance = xp.mean(sources[0, ...] ** 2, axis=1)
    # Each floor has a least value, for series that are constant.
    floors = plan.flat * variance + 1e-30, plan.silent * xp.sqrt(variance) + 1e-15
    scalars = in_blocks(backend, xp.stack([means[0, :, 0], means[1, :, 0], *floors]))
    sources, width = in_blocks(backend, sources.mT), scalars.shape[1]

    border = math.prod(plan.window_cells)
    shape = border + math.prod(plan.wave_cells), width
    cells = xp.empty(shape, dtype=xp.float32, device=backend.device)
    if plan.windows is not None:
        out = xp.reshape(cells[:border, :], (*plan.window_cells, width))
        backend.window_fits(sources, scalars[:2, :], scalars[2, :], count, plan.windows, out)
    if plan.waves is not None:
        out = xp.reshape(cells[border:, :], (*plan.wave_cells, width))
        coefficients = _transform(backend, sources[..., :count], plan)
        backend.wave_measures(coefficients, scalars[3, :], plan.waves, out)
    table = xp.empty((count, plan.recipes.shape[0]), dtype=xp.float32, device=backend.device)
    backend.pool(cells, plan.recipes, table)
    return table


def _transform(backend: Backend, sources: Array, plan: Plan) -> Array:
    """Wavelet coefficients (rows, times, 2 B), with real and imaginary parts in turn."""
    xp, size, top = backend.xp, plan.padding.shape[0], 0
    used = sources[: max(source for source, _ in plan.filters) + 1, ...]
    spectra = backend.fft.rfft(xp.take(used, plan.padding, axis=1), axis=1)
    spectra = backend.view(backend.asarray(spectra), xp.float32)
    shape = plan.wave_cells[0], size, spectra.shape[2]
    filtered = xp.zeros(shape, dtype=xp.float32, device=backend.device)
    for source, filters in plan.filters:
        out = filtered[top : top + filters.shape[0], 1 : size // 2 + 1, :]
        backend.multiply_into(filters, spectra[source, 1:, :], out)
        top += filters.shape[0]
    coefficients = backend.inverse_fft(backend.view(filtered, xp.complex64), axis=1)
    return backend.view(backend.asarray(coefficients), xp.float32)
