"""Pienaar's second experiment: the whole search on two thirds of a set, tested on the rest."""

import math

import numpy as np
from sklearn.model_selection import PredefinedSplit, train_test_split

import gpufx
from bench.experiments.common import options, resume
from bench.harness import print_row, ucr

COLUMNS = ("Series", "CWS, training", "CWS", "CWPV", "CWED", "Euclidean", "DTW", "Verdict")


def run(name):
    X_train, y_train, X_test, y_test = ucr(name)
    X, y = np.vstack([X_train, X_test]), np.r_[y_train, y_test]
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=1 / 3, stratify=y, random_state=0
    )
    # Dealing the shuffled series out by class stratifies even classes of fewer than ten.
    folds = np.argsort(np.argsort(y_train, kind="stable")) % 10
    shared = {"selection": "best", "cv": PredefinedSplit(folds)}
    both = gpufx.CWSClassifier([math.pi * k for k in (1, 2, 3)], range(1, 8), **shared).fit(
        X_train, y_train
    )
    report, others = both.characterize(), []
    for term in "cwpv", "cwed":  # the same search found each term's best range
        best = report.table.loc[report.table[f"{term}_error"].idxmin()]
        setting = {
            "voices": int(best["voices"]),
            "omega0": best["omega0"],
            f"{term}_range": best[f"{term}_range"],
        }
        others.append(gpufx.NearestNeighborClassifier(term, metric_params=setting))
    others += map(gpufx.NearestNeighborClassifier, ("euclidean", "dtw"))
    models = [both, *(model.fit(X_train, y_train) for model in others)]
    return [
        len(y),
        both.cells_[0]["error"],
        *(1 - m.score(X_test, y_test) for m in models),
        report.verdict,
    ]


if __name__ == "__main__":
    chosen = options(__doc__)
    results = resume(
        chosen.results / "pienaar_second.jsonl", run, [(name,) for name in chosen.names]
    )
    print_row(["Set", *COLUMNS], header=True)
    for (name,), (count, *errors, verdict) in results.items():
        print_row([name, count, *(f"{error:.3f}" for error in errors), verdict])
    errors = np.array([row[1:-1] for row in results.values()])
    print_row(["Mean", "", *(f"{error:.3f}" for error in errors.mean(axis=0)), ""])
    test = gpufx.Comparison.of_scores(errors[:, 1], errors[:, 5])
    print(f"\nWilcoxon, CWS against DTW: p = {test.pvalue:.3f}")
