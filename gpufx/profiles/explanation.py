"""Ranks the features that separate classes, and finds where in the series they do."""

from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpufx._config import config_context
from gpufx.backend.selection import cpu_backend
from gpufx.profiles.extraction import catalogue, responses
from gpufx.profiles.kernel_model import Scaling
from gpufx.profiles.pooling import Feature, Responder, intervals
from gpufx.structure.choice import white_noise
from gpufx.structure.segmenting import segment

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ["feature", "channel", "shape", "size", "start", "end", "score", "highest", "lowest"]
_REPEAT = 0.6  # features whose variation inside the classes correlates more say the same
_CANDIDATES = 2000
_NEARLY = 0.85  # of a feature's score, which a plain shape must reach to stand for it
_FITTED_SAMPLES = 300


class Evidence(NamedTuple):
    points: np.ndarray  # (landmarks, coordinates)
    codes: np.ndarray
    scalings: tuple[Scaling, ...]  # of each channel, then of the length
    examples: np.ndarray  # (cases, channels, n) standardised series
    example_codes: np.ndarray
    views: tuple[Responder, ...]


def explain(
    evidence: Evidence, top: int, classes: np.ndarray, channels: list[Any]
) -> "pd.DataFrame":
    import pandas as pd

    n = evidence.examples.shape[2]
    features, rows = catalogue(n, evidence.views), []
    owners = np.concatenate([np.full(len(s.columns), c) for c, s in enumerate(evidence.scalings)])
    columns = np.concatenate([scaling.columns for scaling in evidence.scalings])
    for index, score, means in _distinct_best(evidence, top):
        channel, high, low = int(owners[index]), int(means.argmax()), int(means.argmin())
        if channel == len(channels):
            what = ["length", None, "length", n, 0, n]
        else:
            feature = features[columns[index]]
            span = _place(evidence, channel, feature, high, low)
            looks = _shape_of_difference(evidence, channel, span, high, low, score)
            own = feature.subject.shape, feature.subject.size, *span
            what = [feature.name, channels[channel], *(looks or own)]
        rows.append([*what, score, classes[high], classes[low]])
    return pd.DataFrame(rows, columns=_COLUMNS)


def _distinct_best(evidence: Evidence, top: int) -> list[tuple[int, float, np.ndarray]]:
    """Coordinates by falling score, each with its class means."""
    weights = np.concatenate([scaling.weight for scaling in evidence.scalings])
    order = np.argsort(-weights, kind="stable")[: max(_CANDIDATES, 20 * top)]
    order = order[weights[order] > 1e-3]
    values = evidence.points[:, order].astype(np.float64)
    means = np.array([values[evidence.codes == c].mean(axis=0) for c in np.unique(evidence.codes)])
    inside = values - means[evidence.codes]
    norms = np.linalg.norm(inside, axis=0)
    scores = 1 - norms**2 / np.sum((values - values.mean(axis=0)) ** 2, axis=0)
    inside /= np.where(norms > 0, norms, 1)
    chosen: list[int] = []
    for k in np.argsort(-scores.round(6), kind="stable"):
        if len(chosen) < top and np.all(np.abs(inside[:, k] @ inside[:, chosen]) < _REPEAT):
            chosen.append(k)
    return [(int(order[k]), float(scores[k]), means[:, k]) for k in chosen]


def _place(
    evidence: Evidence, channel: int, feature: Feature, high: int, low: int
) -> tuple[int, int]:
    """The samples around the times at which the two classes' responses differ most."""
    n, (index, row) = evidence.examples.shape[2], feature.origin
    means = []
    for code in high, low:
        rows = evidence.examples[evidence.example_codes == code, channel]
        response = next(islice(responses(cpu_backend(), rows, evidence.views), index, None))
        means.append(response.values[row].mean(axis=1))
    gap = means[0] - means[1]
    begin, end = intervals(len(gap), feature.parts)[feature.part]
    peak = begin + int(gap[begin:end].argmax())
    weak = np.flatnonzero(gap < gap[peak] / 2) if gap[peak] > 0 else np.array([begin - 1, end])
    first, last = weak[weak < peak].max(initial=-1) + 1, weak[weak > peak].min(initial=len(gap))
    centre, half = (
        (first + last) / 2 * n / len(gap),
        max((last - first) * n / len(gap), feature.subject.size) / 2,
    )
    return max(round(centre - half), 0), min(round(centre + half), n)


def _shape_of_difference(
    evidence: Evidence, channel: int, span: tuple[int, int], high: int, low: int, score: float
) -> tuple[str, int, int, int] | None:
    """The shape, size, start and end of the segment by which two classes' means differ near `span`.

    None if no segment separates them nearly as well as the feature, as for events that move about.
    """
    n, margin = evidence.examples.shape[2], max(span[1] - span[0], 32)
    edges = np.unique(
        np.linspace(max(span[0] - margin, 0), min(span[1] + margin, n), _FITTED_SAMPLES + 1)
        .round()
        .astype(int)
    )
    groups = [
        np.add.reduceat(
            evidence.examples[evidence.example_codes == code, channel, : edges[-1]],
            edges[:-1],
            axis=1,
        )
        / np.diff(edges)
        for code in (high, low)
    ]
    # A difference of means is smooth, and its wander is what is to be named.
    difference = (groups[0].mean(axis=0) - groups[1].mean(axis=0)).astype(np.float64)
    with config_context(backend="numpy", client=None):
        fit = segment(difference, noise=white_noise.deviation(difference))
    found, most, curve = None, _NEARLY * score, fit.reconstruct()
    for shape, start, end in zip(fit.shape_names, fit.starts, fit.ends, strict=True):
        first, last = int(edges[start]), int(edges[end])
        upper, lower = (group[:, start:end] @ curve[start:end] for group in groups)
        between = (upper.mean() - lower.mean()) ** 2 / 4
        share = between / (between + (upper.var() + lower.var()) / 2 or 1)
        if share > most and first < span[1] and last > span[0]:
            found, most = (str(shape), last - first, first, last), share
    return found
