"""Each estimator and reader at three sizes. Those with no peer stand beside one thread."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import gpufx
from bench.harness import Job, olszewski
from gpufx.backend.scheduler import thread_count

SIZES = (30, 300, 3000)


def problem(count):
    return gpufx.datasets.make_cylinder_bell_funnel(count, random_state=count)


def transformers():
    extractors = [f"{kind}Features" for kind in ("Structure", "Identity", "Fourier", "Wavelet")]
    for name in (*extractors, "ShapeProfile", "WaveletProfile"):
        for count in SIZES:
            model, (X, _) = getattr(gpufx, name)(), problem(count)
            yield Job(
                f"`{name}`, {count:,} of 128",
                partial(model.fit_transform, X),
                lambda F, model=model, X=X: np.allclose(
                    F[-1], model.transform(X[-1:])[0], atol=0.02
                ),
            )


def wafer():
    model, (X, _) = gpufx.StructureFeatures(), olszewski("Wafer")
    yield Job(
        "`StructureFeatures`, Wafer, 1,194 of 6 channels",
        partial(model.fit_transform, X),
        lambda F: np.allclose(F[:5], model.transform(X[:5])),
        peer_name="",
    )


def classifier_jobs(model, peer_name="one thread", peer=None):
    for count in SIZES:
        X, y = problem(count)
        k = count // 3

        def score(model, X=X, y=y, k=k):
            return model.fit(X[:k, None], y[:k]).score(X[k:, None], y[k:])

        if peer is not None and count == SIZES[0]:
            score(peer)  # it compiles its loops
        name = f"`{type(model).__name__}`, fit {k:,} and predict {count - k:,} of 128"
        yield Job(
            name,
            partial(score, model),
            lambda share: share > 1 / 3,
            peer_name,
            peer and partial(score, peer),
        )


def theses_classifiers():
    yield from classifier_jobs(gpufx.StructureClassifier())
    yield from classifier_jobs(gpufx.CWSClassifier())


def beside_aeon():
    from aeon.classification.convolution_based import MultiRocketClassifier
    from aeon.classification.distance_based import KNeighborsTimeSeriesClassifier

    peer = MultiRocketClassifier(n_jobs=thread_count(), random_state=0)
    yield from classifier_jobs(gpufx.ShapeWaveClassifier(), "aeon MultiRocket", peer)
    peer = KNeighborsTimeSeriesClassifier(distance="dtw", n_jobs=thread_count())
    yield from list(classifier_jobs(gpufx.NearestNeighborClassifier(), "aeon", peer))[:2]


def helpers():
    dtw, fft = map(gpufx.NearestNeighborClassifier, ("dtw", "fft"))
    for count in SIZES:
        X, y = problem(count)
        gappy, k = np.where(X > 7, np.nan, X), count // 6
        split = X[: 3 * k : 2], y[: 3 * k : 2], X[-k:], y[-k:]
        for name, run, check in (
            (
                "chain_code_profile",
                partial(gpufx.chain_code_profile, X),
                lambda p: np.isclose(p.sum(), 1),
            ),
            ("fill_gaps", partial(gpufx.fill_gaps, gappy), lambda filled: filled.max() <= 7),
            (
                "sharpshooter_gains",
                partial(gpufx.sharpshooter_gains, dtw, fft, *split, 2),
                lambda g: min(g) > 0,
            ),
        ):
            yield Job(f"`{name}`, {count:,} of 128", run, check)


def readers():
    with tempfile.TemporaryDirectory() as folder:
        for count in SIZES:
            X, y = problem(count)
            rows, columns = Path(folder, "rows.csv"), Path(folder, "columns.csv")
            pd.DataFrame(X, y).to_csv(rows, header=False)
            time = pd.date_range("2024", periods=X.size, freq="s", name="time")
            pd.DataFrame({"level": X.ravel()}, time).to_csv(columns)
            yield Job(
                f"`read_dataset`, {count:,} of 128",
                partial(gpufx.read_dataset, rows),
                lambda read, X=X: np.array_equal(read[0], X),
                "pandas, told the layout",
                partial(pd.read_csv, rows, header=None, float_precision="round_trip"),
            )
            yield Job(
                f"`read_series`, {X.size:,} dated rows",
                partial(gpufx.read_series, columns),
                lambda read, X=X: np.array_equal(read["level"], X.ravel()),
                "pandas, told the layout",
                partial(
                    pd.read_csv,
                    columns,
                    index_col=0,
                    parse_dates=True,
                    float_precision="round_trip",
                ),
            )


JOBS = [transformers, wafer, theses_classifiers, beside_aeon, helpers, readers]
