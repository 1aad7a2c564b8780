"""ShapeWave beside MiniRocket, one prediction at a time, and as its input grows."""

import tempfile
from functools import partial

import numpy as np

import gpufx
from bench.harness import Job, best_time, data_folder, print_row, walks
from gpufx.backend.scheduler import thread_count

SETS = {
    "ucr": (
        *("GunPoint", "ECG200", "Beef", "ItalyPowerDemand"),  # small
        *("OSULeaf", "SwedishLeaf", "FaceAll", "TwoPatterns"),  # large
    ),
    "long": ("ScreenType", "PigArtPressure"),
}


def score(model, X_train, y_train, X_test, y_test):
    return model.fit(X_train[:, None], y_train).score(X_test[:, None], y_test)


def beside_mini_rocket():
    from aeon.classification.convolution_based import MiniRocketClassifier

    models = (
        gpufx.ShapeWaveClassifier(),
        MiniRocketClassifier(n_jobs=thread_count(), random_state=0),
    )
    ratios = []
    for folder, names in SETS.items():
        for name in names:
            parts = gpufx.fetch_ucr(name, data_folder() / folder)
            ours, theirs = (partial(score, model, *parts) for model in models)
            theirs()  # it compiles its loops
            yield Job(
                f"Fit and predict {name}", ours, lambda share: share > 0.5, "MiniRocket", theirs
            )
            ratios.append(best_time(theirs) / best_time(ours))
            if name == "OSULeaf":
                ours, theirs = (partial(model.predict, parts[2][:1, None]) for model in models)
                yield Job("Predict one series of it", ours, len, "MiniRocket", theirs)
    mean = f"{np.exp(np.mean(np.log(ratios))):.1f}x"
    print_row(["The geometric mean of the fits", "", "", "MiniRocket", "", mean, ""])


def growth():
    def fit(X):
        return gpufx.ShapeWaveClassifier().fit(X, X[:, 0, -1] > 0)

    for name, X, smaller, part in (
        ("100,000 of 256", walks(100_000, 1, 256), "10,000", np.s_[:10_000]),
        ("100 of 96 channels of 128", walks(100, 96, 128), "12 channels", np.s_[:, :12]),
    ):

        def check(model, X=X):
            return model.score(X[:50], X[:50, 0, -1] > 0) > 0.9

        yield Job(f"Fit {name}", partial(fit, X), check, smaller, partial(fit, X[part]))


def uses():
    for count, n in (50, 100), (500, 400):
        X, y = gpufx.datasets.make_cylinder_bell_funnel(count, n, random_state=0)
        model, size = gpufx.ShapeWaveClassifier().fit(X, y), f"{count} of {n}"
        fit = partial(gpufx.ShapeWaveRegressor().fit, X, X.max(axis=1))
        yield Job(
            f"`ShapeWaveRegressor.fit`, {size}", fit, lambda m, X=X: m.score(X, X.max(axis=1)) > 0.9
        )
        yield Job(f"`explain`, {size}", model.explain, len)
        yield Job(
            f"`explain_prediction`, one case, {size}", partial(model.explain_prediction, X[:1]), len
        )
        with tempfile.TemporaryDirectory() as folder:

            def again(model=model, x=X[:1], path=f"{folder}/model.gpufx"):
                gpufx.save(model, path)
                return gpufx.load(path).predict(x)[0]

            yield Job(f"`save`, `load` and a first prediction, {size}", again, y[0].__eq__, "")


JOBS = [beside_mini_rocket, growth, uses]
