"""Why the abnormal ECG beats score below Olszewski's table: priors, pruning and folds in turn."""

import numpy as np
from sklearn import config_context
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

import gpufx
from bench.experiments.olszewski import PUBLISHED, SIGNALS, database
from bench.harness import print_row

EXTRACTORS = (*gpufx.SHAPES, "composite")
ALPHAS = np.r_[0, 0.005, np.geomspace(0.008, 0.1, 9)]  # the second is `pruned_tree`'s
PRIORS = {"data": None, "equal": "balanced"}
FOLD_SEEDS, DRAWS = 3, 2


def shares_right(features, y, prior, seed):
    """(alphas, 2 classes) by cross-validation, and the same on the training set."""
    right, fitted = np.empty((2, len(ALPHAS), len(y)))
    for k, alpha in enumerate(ALPHAS):
        tree = DecisionTreeClassifier(class_weight=prior, ccp_alpha=alpha, random_state=0)
        for train, test in StratifiedKFold(10, shuffle=True, random_state=seed).split(features, y):
            right[k, test] = tree.fit(features[train], y[train]).predict(features[test]) == y[test]
        fitted[k] = tree.fit(features, y).predict(features) == y
    return [np.c_[own[:, y == 0].mean(1), own[:, y == 1].mean(1)] for own in (right, fitted)]


def variants(features, y):
    tested = {
        name: [shares_right(features, y, prior, seed) for seed in range(FOLD_SEEDS)]
        for name, prior in PRIORS.items()
    }
    equal, fitted = np.swapaxes(tested["equal"], 0, 1)
    best, seeds = equal.sum(axis=2).argmax(axis=1), np.arange(FOLD_SEEDS)
    return {
        "As in the table": equal[0, 1],
        "Other folds": equal[1:, 1].mean(axis=0),
        "The data's priors": np.mean(tested["data"], axis=0)[0, 1],
        "No pruning": equal[:, 0].mean(axis=0),
        "Pruning chosen on other folds": equal[seeds, np.roll(best, 1)].mean(axis=0),
        "Pruning chosen on the scored folds": equal[seeds, best].mean(axis=0),
        "That tree, on its training set": fitted[seeds, best].mean(axis=0),
    }


def of_signal(signal):
    (X, y), found = database(signal), []
    for extractor in EXTRACTORS:
        for draw in range(DRAWS):
            chosen = np.random.default_rng(draw).choice(len(y), 8, replace=False)
            model = gpufx.StructureFeatures(extractor).fit([X[i] for i in chosen])
            found.append(variants(model.transform(X).astype(np.float32), y))
    column = list(SIGNALS).index(signal)
    thesis = [[float(x) for x in PUBLISHED[name][column].split("/")] for name in EXTRACTORS]
    means = {name: 100 * np.mean([own[name] for own in found], axis=0) for name in found[0]}
    return means | {"The thesis": np.mean(thesis, axis=0)}


if __name__ == "__main__":
    with config_context(assume_finite=True, skip_parameter_validation=True):
        results = [of_signal(signal) for signal in ("lead0", "lead1")]
    print_row(["Tree", "lead0", "lead1"], header=True)
    for name in results[0]:
        print_row([name, *("{:.1f} / {:.1f}".format(*own[name]) for own in results)])
