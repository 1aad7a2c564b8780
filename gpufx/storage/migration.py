"""Opens the pickles of 0.1.0, which held estimators' attributes as they were."""

from typing import Any, NamedTuple

import numpy as np

import gpufx
from gpufx.classifiers.base import SeriesClassifier
from gpufx.profiles.catalogue import catalogue
from gpufx.profiles.definition import Profile, full_profile
from gpufx.profiles.extraction import Standard
from gpufx.shapewave.embedding import Embedding, Scaling
from gpufx.shapewave.model import Cases, Model

_EXAMPLES = 40  # of each class, the landmarks whose series were kept


class FirstEmbedding(NamedTuple):
    standard: Standard
    channels: tuple[Scaling, ...]
    length: Scaling


def from_first_release(kind: type, old: dict[str, Any]) -> dict[str, Any]:
    fitted = "n_channels_" in old
    if issubclass(kind, gpufx.ShapeWaveClassifier):
        old["class_weight"] = None
        if "weights_" in old:
            old["model_"] = _model(old)
    elif fitted and issubclass(kind, gpufx.ShapeProfile | gpufx.WaveletProfile):
        old["profile_"] = _profile(old["length_"])._replace(**kind._left_out)
    elif fitted and issubclass(kind, SeriesClassifier):
        old["_calibration"] = {"trust": 1.0}  # their probabilities were the plain shares
    return old


def _profile(n: int) -> Profile:
    """The stored models' tests fail if `full_profile` changes: then copy its old form to here."""
    return full_profile(n)._replace(faint=0.0)


def _model(old: dict[str, Any]) -> Model:
    """One expert, on the columns that were chosen from each channel's full profile."""
    standard, channels, length = old.pop("_embedding")
    profile, codes, points = _profile(standard.length), old.pop("_codes"), old.pop("landmarks_")
    each = len(catalogue(profile).group)
    parts = [
        own._replace(columns=own.columns + c * each) for c, own in enumerate([*channels, length])
    ]
    scaling = Scaling(*map(np.concatenate, zip(*parts, strict=True)))

    kept = np.concatenate([np.flatnonzero(codes == c)[:_EXAMPLES] for c in np.unique(codes)])
    lengths = np.full(len(kept), standard.length)
    if length.weight[0] > 0:  # the last coordinate is the squashed length
        squashed = np.clip(points[kept, -1] / length.weight + length.shift, -0.999999, 0.999999)
        lengths = (length.mean + 2 * length.spread * np.arctanh(squashed)).round().astype(np.int64)
    cases = Cases(old.pop("_examples"), lengths, old.pop("_example_codes"), kept)

    duals, widths = old.pop("weights_")[None], np.full((1, 1, 1), old.pop("_width"))
    del old["_norms"], old["_channels"]
    embedding, bias = Embedding(profile, len(channels), None, None), np.zeros(duals.shape[2])
    borders = (points.shape[1],)
    return Model(
        standard, embedding, scaling, borders, widths, duals, bias, np.ones(1), cases, points, kept
    )
