"""The default classifiers on the UCR sets' default splits, and on Olszewski's data."""

import time

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, cross_val_score

import gpufx
from bench.experiments.common import options, resume
from bench.harness import data_folder, olszewski, print_row, ucr
from gpufx.backend.scheduler import thread_count


def multi_rocket():
    from aeon.classification.convolution_based import MultiRocketClassifier

    return MultiRocketClassifier(n_jobs=thread_count(), random_state=0)


MODELS = {
    "ShapeWave": gpufx.ShapeWaveClassifier,
    "MultiRocket": multi_rocket,
    "CWS": gpufx.CWSClassifier,
    "DTW": gpufx.NearestNeighborClassifier,
    "Euclidean": lambda: gpufx.NearestNeighborClassifier("euclidean"),
}


def accuracy_and_time(name, model):
    X_train, y_train, X_test, y_test = ucr(name)
    MODELS[model]().fit(X_train[:12, None, :24], np.arange(12) % 2).predict(
        X_test[:2, None, :24]
    )  # compiles
    began = time.perf_counter()
    score = MODELS[model]().fit(X_train[:, None], y_train).score(X_test[:, None], y_test)
    return score, time.perf_counter() - began


def balanced_accuracy(name, model):
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    return cross_val_score(
        getattr(gpufx, model)(), *olszewski(name), cv=folds, scoring="balanced_accuracy"
    ).mean()


if __name__ == "__main__":
    chosen = options(__doc__)
    keys = [(name, model) for name in chosen.names for model in MODELS]
    results = resume(chosen.results / "accuracy.jsonl", accuracy_and_time, keys)
    published = pd.read_csv(data_folder() / "published_accuracy.csv", index_col=0).loc[chosen.names]
    print_row(["Classifier", "Mean accuracy", "Published", "Fit and predict"], header=True)
    for model in MODELS:
        scores, times = np.array([results[name, model] for name in chosen.names]).T
        theirs = f"{published[model].mean():.4f}" if model in published else ""
        print_row([model, f"{scores.mean():.4f}", theirs, f"{times.sum():.0f} s"])
    keys = [
        (name, model)
        for model in ("StructureClassifier", "ShapeWaveClassifier")
        for name in ("Wafer", "ECG")
    ]
    for (name, model), score in resume(
        chosen.results / "balanced.jsonl", balanced_accuracy, keys
    ).items():
        print(f"{model} on Olszewski's {name}: balanced accuracy {score:.3f}")
