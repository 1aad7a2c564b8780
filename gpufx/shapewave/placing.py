"""Where in the series a feature separates two groups, if that is one place at all."""

from typing import NamedTuple

import numpy as np

from gpufx._config import config_context
from gpufx.backend.selection import cpu_backend
from gpufx.profiles.catalogue import Feature, shape_and_size
from gpufx.profiles.definition import Profile, Window
from gpufx.profiles.extraction import extract
from gpufx.structure.choice import white_noise
from gpufx.structure.segmenting import segment

NEARLY = 0.85  # of a score, which a plainer description must reach to stand for it
_TRACE_CELLS, _FITTED_SAMPLES = 100, 300
_ENOUGH = 5  # series on each side; fewer would differ somewhere by chance
# The most of a series that counts as a place; less beside a stronger reason that moves about,
# since any wide window will often hold that event.
_WIDEST, _WIDEST_IF_WARY = 0.6, 0.25


class Sides(NamedTuple):
    """The series of the groups in which a feature is highest and lowest."""

    high: np.ndarray
    low: np.ndarray

    def of_channel(self, channel: int) -> "Sides":
        return Sides(self.high[:, channel], self.low[:, channel])


class Span(NamedTuple):
    start: int
    end: int
    separation: float


def separation(high: np.ndarray, low: np.ndarray) -> float:
    """The share of the variance that lies between two groups of equal weight, if `high` is so."""
    between = max(high.mean() - low.mean(), 0) ** 2 / 4
    return float(between / (between + (high.var() + low.var()) / 2 or 1))


def fixed_span(profile: Profile, feature: Feature, sides: Sides, wary: bool) -> Span | None:
    """The samples that separate the sides as well as the rest do, or the whole series."""
    n, cells = profile.length, min(profile.length, _TRACE_CELLS)
    traces = [_trace(profile, feature, rows, cells) for rows in sides]

    def score(chosen: np.ndarray) -> float:
        pool = getattr(np, feature.statistic)
        return separation(*(pool(own[:, chosen], axis=1) for own in traces)) if chosen.any() else 0

    gap, cell = traces[0].mean(axis=0) - traces[1].mean(axis=0), np.arange(cells)
    begin = cells * feature.part // feature.parts
    part = begin, max(cells * (feature.part + 1) // feature.parts, begin + 1)
    peak = begin + int(gap[slice(*part)].argmax())
    weak = np.flatnonzero(gap < gap[peak] / 2)
    around = weak[weak < peak].max(initial=-1) + 1, weak[weak > peak].min(initial=cells)
    size = shape_and_size(profile, feature)[1]
    for first, stop in [around, part] if min(map(len, sides)) >= _ENOUGH else [part]:
        inside = (cell >= first) & (cell < stop)
        centre, half = (first + stop) / 2 * n / cells, max((stop - first) * n / cells, size) / 2
        span = Span(max(round(centre - half), 0), min(round(centre + half), n), score(inside))
        away = np.abs((cell + 0.5) * n / cells - centre) > half + size
        narrow = span.end - span.start <= n * (_WIDEST_IF_WARY if wary else _WIDEST)
        if narrow and span.separation > NEARLY * max(score(away), score(cell >= 0)):
            return span
    return None


def _trace(profile: Profile, feature: Feature, rows: np.ndarray, cells: int) -> np.ndarray:
    """(series, cells): the feature in each of many short parts."""
    measures = (feature.measure._replace(statistics=(feature.statistic,), splits=(cells,)),)
    alone = profile._replace(windows=(), wavelets=(), kept=(1.0, 1.0))
    if isinstance(feature.group, Window):
        alone = alone._replace(windows=(feature.group,), window_measures=measures)
    else:
        alone = alone._replace(wavelets=(feature.group,), wave_measures=measures)
    return extract(cpu_backend(), rows, alone).reshape(len(rows), -1, cells)[:, feature.subject]


def shape_of_difference(sides: Sides, span: Span) -> tuple[str, int, int, int] | None:
    """The shape, size, start and end of the segment by which the sides' means differ near `span`.

    None if no segment separates them nearly as well, as for an oscillation of any phase.
    """
    n, margin = sides.high.shape[1], max(span.end - span.start, 32)
    reach = max(span.start - margin, 0), min(span.end + margin, n)
    edges = np.unique(np.linspace(*reach, _FITTED_SAMPLES + 1).round().astype(int))
    high, low = (
        np.add.reduceat(rows[:, : edges[-1]], edges[:-1], axis=1) / np.diff(edges) for rows in sides
    )
    # A difference of means is smooth, and its wander is what is to be named.
    difference = high.mean(axis=0) - low.mean(axis=0)
    with config_context(backend="numpy", client=None):
        fit = segment(difference, noise=white_noise.deviation(difference))
    found, most, curve = None, NEARLY * span.separation, fit.reconstruct()
    for shape, start, end in zip(fit.shape_names, fit.starts, fit.ends, strict=True):
        first, last = int(edges[start]), int(edges[end])
        share = separation(*(rows[:, start:end] @ curve[start:end] for rows in (high, low)))
        if share > most and first < span.end and last > span.start:
            found, most = (str(shape), last - first, first, last), share
    return found
