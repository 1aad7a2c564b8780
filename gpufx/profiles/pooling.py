"""Responses over time, and the features pooled from them.

Arrays are float32 with the series on the last axis, so that pooling works on whole rows.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpufx.backend import Backend
from gpufx.backend.scheduler import stop_if_abandoned
from gpufx.inputs.arrays import Array

SOURCES = ("series", "differences")


class Subject(NamedTuple):
    """What one row of a response measures."""

    text: str  # with {} for the statistic
    shape: str  # one of SHAPES, or "oscillation"
    size: float  # a window or a period, in samples


class Response(NamedTuple):
    values: Array  # (subjects, times, series); the times cover the series evenly
    subjects: list[Subject]
    source: str
    statistics: tuple[str, ...]  # of "mean", "max", "min"
    splits: tuple[int, ...]  # pooled over so many intervals in turn; each divides the last


class Feature(NamedTuple):
    subject: Subject
    source: str
    statistic: str
    part: int
    parts: int
    origin: tuple[int, int]  # which response, and which of its rows

    @property
    def name(self) -> str:
        source = "" if self.source == "series" else f" in {self.source}"
        place = f", part {self.part + 1} of {self.parts}" if self.parts > 1 else ""
        return self.subject.text.format(self.statistic) + source + place


Responder = Callable[[Backend, Array], Iterator[Response]]  # of float64 series (B, n)


def sources(backend: Backend, rows: Array) -> Iterator[tuple[str, Array, Array]]:
    """The series and their differences, as (name, centred (n, B), means (B,))."""
    xp, n = backend.xp, rows.shape[1]
    steps = rows[:, 1:] - rows[:, : n - 1]
    steps = xp.concat([steps[:, :1], steps], axis=1) if n > 1 else xp.zeros_like(rows)
    for name, values in zip(SOURCES, (rows, steps), strict=True):
        mean = xp.mean(values, axis=1)
        yield (
            name,
            backend.asarray(xp.astype(values.T - mean, xp.float32)),
            xp.astype(mean, xp.float32),
        )


def pooled(backend: Backend, responses: Iterable[Response]) -> Array:
    """(series, features), in the order of `describe`."""
    xp, blocks = backend.xp, []
    for response in responses:
        stop_if_abandoned()
        values, splits = response.values, response.splits
        count, times, width = values.shape
        for statistic in response.statistics:
            if statistic == "mean":
                block = backend.matmul(backend.asarray(_averaging(times, splits)), values)
            else:
                reduce = getattr(xp, statistic)
                parts = [reduce(values[:, a:b, :], axis=1) for a, b in intervals(times, splits[-1])]
                finest = xp.stack(parts, axis=1)
                coarse = [
                    reduce(xp.reshape(finest, (count, k, -1, width)), axis=2) for k in splits[:-1]
                ]
                block = xp.concat([*coarse, finest], axis=1)
            blocks.append(xp.reshape(block, (-1, width)))
    return xp.concat(blocks, axis=0).T


def describe(responses: Iterable[Response]) -> list[Feature]:
    return [
        Feature(subject, response.source, statistic, part, parts, (index, row))
        for index, response in enumerate(responses)
        for statistic in response.statistics
        for row, subject in enumerate(response.subjects)
        for parts in response.splits
        for part in range(parts)
    ]


def intervals(times: int, parts: int) -> list[tuple[int, int]]:
    """Equal parts, none empty: they overlap when there are fewer times than parts."""
    edges = [times * part // parts for part in range(parts + 1)]
    return [(edges[i], max(edges[i + 1], edges[i] + 1)) for i in range(parts)]


@lru_cache(maxsize=64)
def _averaging(times: int, splits: tuple[int, ...]) -> np.ndarray:
    spans = [span for parts in splits for span in intervals(times, parts)]
    weights = np.zeros((len(spans), times), np.float32)
    for row, (start, end) in zip(weights, spans, strict=True):
        row[start:end] = 1 / (end - start)
    return weights
