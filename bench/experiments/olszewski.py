"""Olszewski's factorial experiment: 4 signals, 182 combinations, 20 repeats."""

from functools import cache

import numpy as np
from sklearn import config_context
from sklearn.model_selection import StratifiedKFold

import gpufx
from bench.experiments.common import options, resume
from bench.harness import olszewski, print_row
from gpufx.classifiers.structure import pruned_tree

SIGNALS = {"405nm": ("Wafer", 0), "520nm": ("Wafer", 1), "lead0": ("ECG", 0), "lead1": ("ECG", 1)}
BASELINES = {
    "identity": gpufx.IdentityFeatures,
    "Fourier": gpufx.FourierFeatures,
    "wavelet": gpufx.WaveletFeatures,
}
EXTRACTORS = [(name, length) for name in BASELINES for length in ("pad", "truncate")]
EXTRACTORS += [(name, "") for name in (*gpufx.SHAPES, "composite")]
DRAWS = [(r, w) for r in (2, 4, 8, 16) for w in (0, 1, 2, 4, 8) if 2 * w <= r]
REPEATS = 20
# The thesis's means, in percent right of normal / abnormal series, in the order of SIGNALS.
PUBLISHED = {
    "identity": ("99.7 / 90.6", "99.0 / 79.3", "78.2 / 76.1", "84.2 / 61.1"),
    "Fourier": ("99.6 / 79.4", "99.1 / 78.2", "84.4 / 74.5", "81.8 / 70.3"),
    "wavelet": ("99.9 / 83.2", "99.7 / 73.6", "87.1 / 72.3", "88.7 / 64.0"),
    "constant": ("99.4 / 91.2", "99.4 / 81.9", "85.9 / 74.5", "88.3 / 75.2"),
    "straight": ("99.7 / 85.9", "99.3 / 85.7", "87.9 / 69.3", "85.1 / 75.9"),
    "exponential": ("99.9 / 92.1", "98.9 / 83.5", "87.0 / 73.3", "79.2 / 84.2"),
    "sinusoidal": ("99.6 / 87.5", "99.1 / 82.1", "91.3 / 80.1", "91.9 / 79.0"),
    "triangular": ("99.1 / 80.6", "99.7 / 82.8", "87.7 / 82.1", "77.6 / 90.8"),
    "trapezoidal": ("99.3 / 92.1", "98.1 / 74.8", "82.0 / 81.4", "78.9 / 85.1"),
    "composite": ("100 / 88.2", "99.3 / 78.7", "87.1 / 72.2", "79.7 / 83.6"),
}


@cache
def database(signal):
    name, channel = SIGNALS[signal]
    X, y = olszewski(name)
    return [case[channel] for case in X], (y == "abnormal").astype(int)


_scores = {}  # repeats that train the same extractor share one result


def repeats(signal, extractor, length, drawn, abnormal):
    """For each repeat: the shares of normal and abnormal series right, and the features' count."""
    X, y = database(signal)
    results = []
    for repeat in range(REPEATS):
        rng = np.random.default_rng([drawn, abnormal, repeat])
        chosen = [
            rng.choice(np.flatnonzero(y == c), k, replace=False)
            for c, k in enumerate((drawn - abnormal, abnormal))
        ]
        model = (
            BASELINES[extractor](length=length) if length else gpufx.StructureFeatures(extractor)
        )
        model.fit([X[i] for i in np.concatenate(chosen)])
        key = (
            signal,
            extractor,
            getattr(model, "length_", 0),
            frozenset(model.get_feature_names_out()),
        )
        if key not in _scores:
            by_name = np.argsort(model.get_feature_names_out())
            _scores[key] = cross_validate(model.transform(X)[:, by_name].astype(np.float32), y)
        results.append([*_scores[key], len(key[-1])])
    return results


def cross_validate(features, y):
    right = np.empty(len(y))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(features, y):
            right[test] = (
                pruned_tree(2, 0).fit(features[train], y[train]).predict(features[test]) == y[test]
            )
    return right[y == 0].mean(), right[y == 1].mean()


def main():
    chosen = options(__doc__, SIGNALS)
    keys = [(signal, *e, *draw) for signal in chosen.names for e in EXTRACTORS for draw in DRAWS]
    results = resume(chosen.results / "olszewski.jsonl", repeats, keys, processes=-1)
    print_row(
        ["Extractor", *(f"{s}{whose}" for s in chosen.names for whose in ("", ", thesis"))], True
    )
    for extractor, length in EXTRACTORS:
        row = [extractor + (", truncated" if length == "truncate" else "")]
        for signal in chosen.names:
            means = np.mean(
                [results[signal, extractor, length, *draw] for draw in DRAWS], axis=(0, 1)
            )
            published = PUBLISHED[extractor][list(SIGNALS).index(signal)]
            row += [
                f"{100 * means[0]:.1f} / {100 * means[1]:.1f}",
                "" if length == "truncate" else published,
            ]
        print_row(row)


if __name__ == "__main__":
    from bench.experiments.olszewski import (
        main as importable_main,
    )  # workers keep its shared results

    importable_main()
