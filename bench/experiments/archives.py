"""ShapeWave with no options on folders of NAME/NAME_TRAIN.* and NAME_TEST.*."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import log_loss, root_mean_squared_error

import gpufx
from bench.harness import print_row
from gpufx.backend.scheduler import thread_count
from gpufx.inputs.collection import as_collection


def rocket_scores(X, y, X_test, y_test):
    from aeon.classification.convolution_based import MiniRocketClassifier, MultiRocketClassifier

    n = int(np.median(as_collection(X).lengths))  # they take one length
    X, X_test = (as_collection(part).resampled(n) for part in (X, X_test))
    for kind in MiniRocketClassifier, MultiRocketClassifier:
        yield kind(n_jobs=thread_count(), random_state=0).fit(X, y).score(X_test, y_test)


def scores(folder, peers):
    (X, y), (X_test, y_test) = (
        gpufx.read_dataset(next(folder.glob(f"*_{part}*"))) for part in ("TRAIN", "TEST")
    )
    if y.dtype.kind == "f":
        return [
            root_mean_squared_error(y_test, gpufx.ShapeWaveRegressor().fit(X, y).predict(X_test))
        ]
    model = gpufx.ShapeWaveClassifier().fit(X, y)
    shares = model.predict_proba(X_test)
    accuracy = np.mean(model.classes_[shares.argmax(axis=1)] == y_test)
    others = rocket_scores(X, y, X_test, y_test) if peers else ()
    return [accuracy, log_loss(y_test, shares, labels=model.classes_), *others]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", action="store_true", help="run MiniRocket and MultiRocket too")
    chosen, rows = parser.parse_args(), []
    print_row(
        ["Set", "Accuracy or RMSE", "Log loss", *["MiniRocket", "MultiRocket"] * chosen.peers], True
    )
    for folder in sorted(filter(Path.is_dir, chosen.folder.iterdir())):
        rows.append(scores(folder, chosen.peers))
        print_row([folder.name, *(f"{score:.4g}" for score in rows[-1])])
    print_row(["Mean", *(f"{score:.4g}" for score in np.mean(rows, axis=0))])
