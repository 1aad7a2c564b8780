"""The features that separate groups of series better than a search of noise would find."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gpufx.backend.limits import chunk_size
from gpufx.backend.scheduler import map_chunks
from gpufx.backend.selection import cpu_backend
from gpufx.profiles import catalogue, stretches
from gpufx.shapewave import placing
from gpufx.shapewave.embedding import Embedding, embed, squash_in_place
from gpufx.shapewave.model import Model
from gpufx.shapewave.weighting import LEAST_VARIATION

_COLUMNS = [
    *("feature", "channel", "shape", "size", "start", "end"),
    *("score", "highest", "lowest", "place"),
]
# A reason beats the best feature of each of so many shuffles: a chance of 1 in 200.
_SHUFFLES = 199
# A squashed feature with less variance is a few outliers, which small groups share by chance. It is
# tested as if it had this much.
_USUAL_VARIANCE = 0.1
_MOST_CASES = 1000
_REPEAT = 0.6  # features whose variation inside the groups correlates more say the same
_CANDIDATES = 2000


def reasons(
    model: Model, codes: np.ndarray, names: np.ndarray, channels: list[Any], top: int
) -> pd.DataFrame:
    """`codes` has each of the model's cases' position among the `names`, or -1."""
    backend, embedding = cpu_backend(), model.embedding
    used = np.flatnonzero(codes >= 0)[:_MOST_CASES]
    present, groups = np.unique(codes[used], return_inverse=True)
    values, columns = model.cases.values[used], np.arange(embedding.borders()[-1])
    rows: dict[Any, list[Any]] = {}
    if len(present) > 1:
        table = embed(backend, values, model.cases.lengths[used], embedding.plan(), columns)
        squash_in_place(backend, table)
        scores = _scores_beyond_chance(table, groups)
        _drop_needless_stretches(embedding, scores)
        moving: set[int] = set()
        for column, means in _distinct_best(table, groups, scores):
            if _is_stretch(embedding, column):
                means = -means  # the feature is a distance, and the reason a match
            high, low = int(means.argmax()), int(means.argmin())
            two = placing.Sides(values[groups == high], values[groups == low])
            *what, place = _describe(embedding, column, two, channels, moving)
            row = [*what, float(scores[column]), *names[present[[high, low]]], place]
            rows.setdefault(tuple(what[:2]), row)
            if len(rows) == top:
                break
    if not rows:
        warnings.warn("no feature separates the training series better than chance", stacklevel=4)
    return pd.DataFrame(list(rows.values()), columns=_COLUMNS)


def _scores_beyond_chance(table: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The share of each centred column's variance between groups; 0 if chance could give that."""
    backend, rng = cpu_backend(), np.random.default_rng(0)
    members = np.equal.outer(np.unique(groups), groups)
    members = (members / np.sqrt(members.sum(axis=1, keepdims=True))).astype(np.float32)
    totals = np.maximum(np.einsum("ij,ij->j", table, table), LEAST_VARIATION)
    tested = np.maximum(totals, _USUAL_VARIANCE * len(groups))

    def between(orders: np.ndarray) -> np.ndarray:
        rows = members[:, orders].reshape(-1, len(groups))
        sums = backend.matmul(rows, table).reshape(len(members), len(orders), -1)
        return np.einsum("gsf,gsf->sf", sums, sums)

    def best_of(_: Any, orders: np.ndarray) -> float:
        return (between(orders) / tested).max()

    orders = np.array([rng.permutation(len(groups)) for _ in range(_SHUFFLES)])
    each = len(members) * table.shape[1]
    size = chunk_size(backend, _SHUFFLES, 4 * each, each * len(groups), -(-64 // len(members)))
    bar = max(best for _, best in map_chunks(backend, best_of, [orders], size=size, local=True))
    found = between(np.arange(len(groups))[None])[0]
    return np.where(found / tested > bar + 1e-5, np.minimum(found / totals, 1).round(6), 0)


def _is_stretch(embedding: Embedding, column: int) -> bool:
    return embedding.borders()[1] <= column < embedding.borders()[2]


def _drop_needless_stretches(embedding: Embedding, scores: np.ndarray) -> None:
    """A named shape or period is easier to read, so a stretch must be clearly better."""
    _, first, stop, _ = embedding.borders()
    own = scores[first:stop]
    own[own * placing.NEARLY < max(scores[:first].max(), scores[stop:].max(initial=0))] = 0


def _distinct_best(
    table: np.ndarray, groups: np.ndarray, scores: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """The columns with a score, best first, each with its groups' means."""
    order = np.argsort(-scores, kind="stable")[:_CANDIDATES]
    order = order[scores[order] > 0]
    values = table[:, order].astype(np.float64)
    means = np.array([values[groups == group].mean(axis=0) for group in np.unique(groups)])
    inside = values - means[groups]
    inside /= np.maximum(np.linalg.norm(inside, axis=0), 1e-12)
    chosen: list[int] = []
    for k, column in enumerate(order):
        if np.all(np.abs(inside[:, k] @ inside[:, chosen]) < _REPEAT):
            chosen.append(k)
            yield int(column), means[:, k]


def _describe(
    embedding: Embedding, column: int, sides: placing.Sides, channels: list[Any], moving: set[int]
) -> list[Any]:
    """The feature, channel, shape, size, start, end and place. It adds to the `moving` channels."""
    profile, (length, first_stretch, first_relation, _) = embedding.profile, embedding.borders()
    anywhere = 0, profile.length, "anywhere"
    if column == length:
        return ["length", None, "length", profile.length, *anywhere]
    if column >= first_relation:
        assert embedding.relations is not None
        scale, pair, part = np.unravel_index(column - first_relation, embedding.relations.shape)
        a, b = (channels[c] for c in embedding.relations.pairs()[pair])
        a_name, b_name = (c if isinstance(c, str) else f"channel {c}" for c in (a, b))
        period = embedding.relations.wavelet.periods[scale]
        what = (
            f"lead of {a_name} over {b_name}" if part else f"correlation of {a_name} and {b_name}"
        )
        return [f"{what} at period {period:.4g}", (a, b), "relation", period, *anywhere]
    if column >= first_stretch:
        assert embedding.stretches is not None
        name, channel, size = stretches.describe(
            embedding.stretches, column - first_stretch, profile.length
        )
        moving.add(channel)
        return [name, channels[channel], "stretch", size, *anywhere]

    channel, index = divmod(column, length // embedding.channels)
    feature, two = catalogue.feature(profile, index), sides.of_channel(channel)
    looks = catalogue.shape_and_size(profile, feature)
    span = placing.fixed_span(profile, feature, two, wary=channel in moving)
    if span is None:
        moving.add(channel)
        whole = feature._replace(part=0, parts=1)
        return [catalogue.name_of(profile, whole), channels[channel], *looks, *anywhere]
    plain = placing.shape_of_difference(two, span) or (*looks, span.start, span.end)
    return [catalogue.name_of(profile, feature), channels[channel], *plain, "fixed"]
