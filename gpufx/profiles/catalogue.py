"""A profile's features in their order: where each comes from, and what it is called."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpufx.backend import constants as slots
from gpufx.profiles.definition import Measure, Profile, Wavelet, Window

STATISTICS = ("mean", "max", "min")  # in the order of `pool`'s ways
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly along any regular run of features
# For each statistic, the slot of the first direction.
_OF_DIRECTIONS = {
    "fit": {"mean": slots.FIT_SUM, "max": slots.FIT_MAX},
    "size": {"max": slots.SIZE_MAX},
    "win rate": {"mean": slots.WIN_SUM},
}


class _OfWaves(NamedTuple):
    text: str
    slot: int  # of the first statistic
    reach: float = 0  # octaves to the longer period that it is compared with; inf: the next period


_OF_WAVES = {
    "amplitude": _OfWaves("{statistic} amplitude", slots.AMPLITUDE),
    "crest": _OfWaves("{statistic} crest", slots.CREST),
    "slope": _OfWaves("{statistic} slope", slots.SLOPE),
    "crest above": _OfWaves("time with crest above {threshold} rms", slots.CREST + 2),
    "slope above": _OfWaves("time with slope above {threshold} rms", slots.SLOPE + 2),
    "spikiness": _OfWaves("spikiness", slots.SPIKINESS, 1),
    "weighted spikiness": _OfWaves("weighted spikiness", slots.WEIGHTED_SPIKINESS, 1),
    "skew": _OfWaves("skew", slots.SKEW, 1),
    "weighted skew": _OfWaves("weighted skew", slots.WEIGHTED_SKEW, 1),
    "agreement": _OfWaves("agreement with the next period", slots.AGREEMENT, np.inf),
    "lead": _OfWaves("lead over the next period", slots.LEAD, np.inf),
    "pace": _OfWaves("pace", slots.PACE),
}


class Catalogue(NamedTuple):
    """An integer for each feature."""

    group: np.ndarray  # among the windows, then the wavelets
    measure: np.ndarray  # among the group's measures
    statistic: np.ndarray  # in STATISTICS
    subject: np.ndarray  # the direction, the period, or 0 for the level and 1 for the spread
    slot: np.ndarray  # of the primitive's output
    part: np.ndarray
    parts: np.ndarray
    finest: np.ndarray  # the most parts that its measure is taken over


class Feature(NamedTuple):
    group: Window | Wavelet
    measure: Measure
    statistic: str
    subject: int
    part: int
    parts: int


@lru_cache(maxsize=8)
def catalogue(profile: Profile) -> Catalogue:
    blocks = []
    if profile.windows:
        each = _entries(profile.window_measures, _window_slots)
        groups = np.repeat(np.arange(len(profile.windows)), each.shape[1])
        blocks.append(np.vstack([groups, np.tile(each, len(profile.windows))]))
    for group, wavelet in enumerate(profile.wavelets, len(profile.windows)):
        each = _entries(profile.wave_measures, _wave_slots, len(wavelet.periods), profile.voices)
        blocks.append(np.vstack([np.full(each.shape[1], group), each]))
    table = np.hstack(blocks)
    shares = np.where(Catalogue(*table).parts == 1, *profile.kept)
    return Catalogue(*table[:, np.arange(len(shares)) * _GOLDEN % 1 < shares])


def _entries(measures: tuple[Measure, ...], slots_of: Any, *arguments: int) -> np.ndarray:
    """The catalogue of one group, without its first row."""
    blocks = []
    for index, measure in enumerate(measures):
        part = np.concatenate([np.arange(parts) for parts in measure.splits])
        parts = np.repeat(measure.splits, measure.splits)
        for statistic in measure.statistics:
            own = slots_of(measure, statistic, *arguments)[:, None]
            subject, finest = np.arange(len(own))[:, None], measure.splits[-1]
            block = np.empty((7, len(own), len(part)), np.int64)
            values = index, STATISTICS.index(statistic), subject, own, part, parts, finest
            for row, value in zip(block, values, strict=True):
                row[...] = value
            blocks.append(block.reshape(7, -1))
    return np.hstack(blocks)


def _window_slots(measure: Measure, statistic: str) -> np.ndarray:
    if measure.name == "level and spread":
        return np.array([slots.LEVEL, slots.SPREAD]) + STATISTICS.index(statistic)
    return _OF_DIRECTIONS[measure.name][statistic] + np.arange(slots.DIRECTIONS)


def _wave_slots(measure: Measure, statistic: str, periods: int, voices: int) -> np.ndarray:
    _, slot, reach = _OF_WAVES[measure.name]
    unpaired = 1 if reach == np.inf else int(reach * voices)
    return np.full(periods - unpaired, slot + measure.threshold + (statistic == "min"))


def feature(profile: Profile, index: int) -> Feature:
    group, measure, statistic, subject, _, part, parts, _ = (
        int(column[index]) for column in catalogue(profile)
    )
    return _feature(profile, group, measure, statistic, subject, part, parts)


def _feature(profile: Profile, group: int, measure: int, statistic: int, *rest: int) -> Feature:
    if group < len(profile.windows):
        found: Any = profile.windows[group], profile.window_measures[measure]
    else:
        found = profile.wavelets[group - len(profile.windows)], profile.wave_measures[measure]
    return Feature(found[0], found[1], STATISTICS[statistic], *rest)


def shape_and_size(profile: Profile, feature: Feature) -> tuple[str, float]:
    """One of the shapes and its window, or "oscillation" and its period."""
    if isinstance(feature.group, Wavelet):
        return "oscillation", feature.group.periods[feature.subject]
    if feature.measure.name not in _OF_DIRECTIONS:
        return "constant", feature.group.size
    return profile.families[feature.subject // 2].shape, feature.group.size


def name_of(profile: Profile, feature: Feature) -> str:
    group, measure, statistic, subject, part, parts = feature
    shape, size = shape_and_size(profile, feature)
    if isinstance(group, Wavelet):
        threshold = profile.thresholds[measure.threshold]
        text = _OF_WAVES[measure.name].text.format(statistic=statistic, threshold=threshold)
        text += f" of {group.name} at period {size:.4g}"
    elif shape == "constant":
        text = f"{statistic} {('level', 'spread')[subject]} over {size}"
    else:
        what = measure.name if measure.name == "win rate" else f"{statistic} {measure.name}"
        direction = profile.families[subject // 2].directions[subject % 2]
        text = f"{what} of {shape} {direction} over {size}"
    source = "" if group.source == "series" else f" in {group.source}"
    return text + source + (f", part {part + 1} of {parts}" if parts > 1 else "")


@lru_cache(maxsize=4)
def names(profile: Profile) -> list[str]:
    found = catalogue(profile)
    rows = np.c_[
        found.group, found.measure, found.statistic, found.subject, found.part, found.parts
    ]
    return [name_of(profile, _feature(profile, *row)) for row in rows.tolist()]
