"""Turns a profile's definition into the tables that the primitives take."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpufx.backend import Waves, Windows
from gpufx.backend.constants import PACE, POOL_MEAN, TEMPLATE_BLOCK, WAVE_SLOTS, WINDOW_SLOTS
from gpufx.inputs.arrays import Array
from gpufx.profiles.catalogue import catalogue
from gpufx.profiles.definition import SOURCES, Measure, Profile, Wavelet
from gpufx.structure.shapes import SHAPES, curve
from gpufx.wavelet.mothers import Morlet


class Plan(NamedTuple):
    windows: Windows | None
    waves: Waves | None
    padding: Array  # the sample that stands at each time of the FFT
    filters: tuple[tuple[int, Array], ...]  # for each wavelet its source, and (periods, bins, 1)
    # Of the two primitives' outputs, which share one array: (banks or rows, slots, cells).
    window_cells: tuple[int, int, int]
    wave_cells: tuple[int, int, int]
    recipes: Array  # as `Backend.pool` takes them
    flat: float
    silent: float


@lru_cache(maxsize=8)
def plan_of(profile: Profile) -> Plan:
    n, rows = profile.length, sum(len(wavelet.periods) for wavelet in profile.wavelets)
    window_cells = len(profile.windows), WINDOW_SLOTS, _cell_count(profile.window_measures)
    wave_cells = rows, WAVE_SLOTS, _cell_count(profile.wave_measures)
    start = (profile.padded_length - n) // 2
    edges = _edges([n, max(n - 1, 1)], wave_cells[2])
    waves = Waves(start, edges, profile.voices, np.array(profile.thresholds, np.float32))
    return Plan(
        _windows(profile, window_cells[2]) if profile.windows else None,
        waves if rows else None,
        np.clip(np.arange(profile.padded_length) - start, 0, n - 1),
        tuple(
            (SOURCES.index(wavelet.source), filters_of(wavelet, profile.padded_length)[..., None])
            for wavelet in profile.wavelets
        ),
        window_cells,
        wave_cells,
        _recipes(profile, window_cells, wave_cells),
        profile.flat,
        profile.silent,
    )


def _cell_count(measures: tuple[Measure, ...]) -> int:
    return math.lcm(*(measure.splits[-1] for measure in measures))


def _edges(times: list[int], cells: int) -> np.ndarray:
    return np.outer(times, np.arange(cells + 1)) // cells


def _window_counts(profile: Profile) -> list[int]:
    """Windows' centres are spread evenly over 0..n."""
    return [profile.length // window.stride + 1 for window in profile.windows]


def _windows(profile: Profile, cells: int) -> Windows:
    sizes = sorted({window.size for window in profile.windows})
    tops = dict(zip(sizes, np.cumsum([0, *sizes]).tolist(), strict=False))
    banks = [
        (SOURCES.index(source), size, stride, profile.length % stride // 2 - size // 2, tops[size])
        for source, size, stride in profile.windows
    ]
    return Windows(
        np.array(banks, np.int64),
        _edges(_window_counts(profile), cells),
        _templates(profile, sizes),
        np.cumsum([0, *(len(family.curves) for family in profile.families)]),
        profile.tie,
        profile.faint,
    )


def _templates(profile: Profile, sizes: list[int]) -> np.ndarray:
    tried = [(SHAPES.index(f.shape) + 1, *abc) for f in profile.families for abc in f.curves]
    codes, a, b, c = np.array(tried).T[..., None]
    curves = curve(codes, a, b, c, np.concatenate([np.linspace(0, 1, size) for size in sizes]))
    for own in np.split(curves, np.cumsum(sizes)[:-1], axis=1):
        own -= own.mean(axis=1, keepdims=True)
        own /= own.shape[1] * own.std(axis=1, keepdims=True) + 1e-9
    spare = -len(tried) % TEMPLATE_BLOCK
    return np.ascontiguousarray(np.pad(curves, ((0, spare), (0, 0))).T, np.float32)


def filters_of(wavelet: Wavelet, size: int) -> np.ndarray:
    """At frequencies 1..size / 2. A sine of amplitude 1 gets about the modulus 1."""
    scales = np.array(wavelet.periods) * wavelet.omega0 / (2 * math.pi)
    filters = np.exp(Morlet(wavelet.omega0).log_filters(scales, size))
    filters /= np.sqrt(math.sqrt(math.pi) * scales / 2)[:, None]
    # So short a wavelet has a mean, which this takes out.
    frequencies = (2 * math.pi / size) * np.arange(1, size // 2 + 1)
    filters *= -np.expm1(-wavelet.omega0 * scales[:, None] * frequencies)
    return np.where(filters < 1e-9, 0, filters).astype(np.float32)  # denormals are slow


def _recipes(
    profile: Profile, window_cells: tuple[int, int, int], wave_cells: tuple[int, int, int]
) -> np.ndarray:
    found, banks, n = catalogue(profile), len(profile.windows), profile.length
    of_waves = found.group >= banks
    periods = [len(wavelet.periods) for wavelet in profile.wavelets]
    unit = np.r_[np.arange(banks), np.cumsum([0, *periods])][found.group]
    cells = np.where(of_waves, wave_cells[2], window_cells[2])
    top = np.where(
        of_waves,
        math.prod(window_cells) + ((unit + found.subject) * WAVE_SLOTS + found.slot) * cells,
        (unit * WINDOW_SLOTS + found.slot) * cells,
    )
    times = np.array(_window_counts(profile) + [n] * len(periods))[found.group]
    times = np.where(of_waves & (found.slot == PACE), max(n - 1, 1), times)
    # No part is empty: with fewer times than parts they overlap. Extremes join the finest parts.
    mean = found.statistic == POOL_MEAN
    fine = np.where(mean, found.parts, found.finest)
    begin, after = times * found.part // found.parts, (found.part + 1) * fine // found.parts
    end = np.maximum(times * after // fine, times * (after - 1) // fine + 1)
    first, stop = -(-(begin + 1) * cells // times) - 1, -(-end * cells // times)
    return np.stack([found.statistic, top + first, stop - first, np.where(mean, end - begin, 1)], 1)
