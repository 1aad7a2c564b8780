import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN, AgglomerativeClustering

import gpufx
from tests import signals
from tests.reference import wavelets


@settings(max_examples=60)
@given(
    seed=signals.seeds,
    longest=st.integers(1, 30),
    channels=st.integers(1, 2),
    equal=st.booleans(),
    window=st.none() | st.integers(0, 14),
)
def test_dtw_matches_brute_force(backend, seed, longest, channels, equal, window):
    rng = np.random.default_rng(seed)
    X = [
        rng.normal(size=(channels, longest if equal else rng.integers(1, longest + 1)))
        for _ in range(11)
    ]
    expected = [[wavelets.dtw(x, y, window) for y in X[2:]] for x in X[:2]]
    np.testing.assert_allclose(
        gpufx.pairwise_distances(X[:2], X[2:], "dtw", window=window), expected
    )


@settings(max_examples=40)
@given(
    seed=signals.seeds,
    longest=st.integers(1, 100),
    channels=st.integers(1, 2),
    window=st.none() | st.integers(0, 50),
    unit=st.sampled_from([1e-100, 1, 1e100]),
)
def test_float32_dtw_matches_brute_force(backend, seed, longest, channels, window, unit):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1 if seed % 2 else longest, longest + 1, 19)
    X = [rng.normal(size=(channels, n)).astype("f4").astype("f8") for n in lengths]
    expected = [[wavelets.dtw(X[0], y, window) for y in X[1:]]]
    X = [x * 2.0 ** round(np.log2(unit)) for x in X]
    actual = gpufx.pairwise_distances(X[:1], X[1:], "dtw", window=window, precision="float32")
    np.testing.assert_allclose(actual / 2.0 ** round(np.log2(unit)), expected, rtol=1e-5)


@given(seed=signals.seeds, window=st.none() | st.integers(0, 14), vectors=st.integers(1, 200))
def test_dtw_resumes_where_it_paused(monkeypatch, seed, window, vectors):
    monkeypatch.setattr("gpufx.backend.cpu.dtw._VECTORS_A_CALL", vectors)
    rng = np.random.default_rng(seed)
    X = [rng.normal(size=(1, n)) for n in rng.integers(1 if seed % 2 else 30, 31, 13)]
    expected = [[wavelets.dtw(x, y, window) for y in X[2:]] for x in X[:2]]
    with gpufx.config_context(backend="numpy"):
        actual = gpufx.pairwise_distances(X[:2], X[2:], "dtw", window=window)
    np.testing.assert_allclose(actual, expected)


@pytest.mark.parametrize("backend", ["cuda"], indirect=True)
@pytest.mark.parametrize(
    ("n", "m", "channels", "window", "precision"),
    [
        (1, 1, 1, 0, "float64"),
        (9, 40, 1, None, "float64"),
        (41, 17, 2, 3, "float32"),
        (2100, 2080, 1, 30, "float64"),
        (4200, 50, 2, None, "float64"),
    ],
)
def test_the_wavefront_matches_the_cpu(backend, monkeypatch, n, m, channels, window, precision):
    monkeypatch.setattr("gpufx.backend.cuda.dtw._wavefront_wins", lambda *sizes: True)
    rng, options = np.random.default_rng(n), {"window": window, "precision": precision}
    X, Y = (rng.normal(size=(1, channels, size)).cumsum(axis=2) for size in (n, m))
    actual = gpufx.pairwise_distances(X, Y, "dtw", **options)
    with gpufx.config_context(backend="numpy"):
        np.testing.assert_allclose(actual, gpufx.pairwise_distances(X, Y, "dtw", **options), 1e-6)


def test_the_classifier_keeps_the_precision_beside_a_window(backend):
    X, query = [[1, 1 + 2e-9], [1, 1]], [[1, 1]]  # only float64 tells them apart
    for precision, label in ("float64", "b"), ("float32", "a"):
        model = gpufx.NearestNeighborClassifier(window=1, metric_params={"precision": precision})
        assert model.fit(X, ["a", "b"]).predict(query) == [label]


def test_dtw_of_unequal_lengths_is_symmetric_and_finite(backend):
    x, y = [np.sin(np.arange(10))], [np.cos(np.arange(5))]
    for window in 0, 1, 0.1:
        there, back = (
            gpufx.pairwise_distances(*pair, "dtw", window=window) for pair in ((x, y), (y, x))
        )
        assert there == back < np.inf


@pytest.mark.parametrize("kind", ["wrapped", "circular"])
def test_the_other_metrics_match_their_definitions(chunking, kind):
    X, Y = np.random.default_rng(0).normal(size=(2, 19, 2, 37)) * 3
    V, doubt, gaps = wavelets.terms(X, Y, wavelets.scales(37, 2), kind=kind, unit=False)
    cwpv, cwed = V[..., 1:5].sum(axis=2), np.sqrt(gaps[..., 3:].sum(axis=2))
    phase, amplitude = {"cwpv_range": (1, 5), "kind": kind}, {"cwed_range": (3, 11)}
    for metric, options, expected in (
        ("cwpv", phase, cwpv),
        ("cwed", amplitude, cwed),
        ("cws", phase | amplitude, (cwpv + 2) * (cwed + 2) - 4),
        ("cws", phase | amplitude | {"offset": 0}, cwpv * cwed),
        ("euclidean", {}, np.linalg.norm(X[:, None] - Y, axis=(2, 3))),
        ("dtw", {"window": 0}, np.linalg.norm(X[:, None] - Y, axis=(2, 3))),
        ("fft", {}, np.linalg.norm(abs(np.fft.fft(X))[:, None] - abs(np.fft.fft(Y)), axis=(2, 3))),
    ):
        sure = doubt[..., 1:5].max(axis=2) < 1
        actual = gpufx.pairwise_distances(X, Y, metric, **options)
        np.testing.assert_allclose(actual[sure], expected[sure], rtol=1e-4)


@pytest.mark.parametrize(
    "metric", ["cws", "cwpv", "cwed", "cwpv1", "cwpv2-half", "euclidean", "fft", "dtw"]
)
def test_matrices_are_fit_for_clustering(backend, metric):
    rng = np.random.default_rng(1)
    X = np.repeat(rng.normal(size=(2, 31)), 10, axis=0) + 1e-4 * rng.normal(size=(20, 31))
    D = gpufx.pairwise_distances(X, metric=metric)
    assert np.array_equal(D, D.T) and not D.diagonal().any()
    np.testing.assert_allclose(D, gpufx.pairwise_distances(X, X, metric), rtol=1e-6)
    for model in (
        AgglomerativeClustering(2, metric="precomputed", linkage="average"),
        DBSCAN(D.max() / 3, metric="precomputed"),
    ):
        assert (model.fit_predict(D) == model.labels_[0]).tolist() == [True] * 10 + [False] * 10


@pytest.mark.parametrize(
    "options",
    [
        {"precision": "half", "metric": "dtw"},
        {"metric": "far"},
        {"window": 3},
        {"cwpv_range": (3, 3)},
        {"window": 1.5, "metric": "dtw"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        gpufx.pairwise_distances(np.eye(9), **options)


@pytest.mark.parametrize("seed", range(3))
def test_the_learned_window_is_the_best_of_all(backend, seed):
    X, y = gpufx.datasets.make_cylinder_bell_funnel(21, 24, random_state=seed)
    errors = []
    for window in range(25):
        D = gpufx.pairwise_distances(X, metric="dtw", window=window) + np.diag([np.inf] * 21)
        errors.append(np.sum(y[D.argmin(axis=1)] != y))
    assert gpufx.NearestNeighborClassifier(window="learned").fit(X, y).window_ == np.argmin(errors)


@pytest.mark.parametrize(
    "name", ["GunPoint", "CBF", "ECG200", "FaceFour", "Lightning7", "MoteStrain"]
)
def test_the_archives_accuracies(data, ucr, name):
    published = pd.read_csv(data / "published_accuracy.csv", index_col=0).loc[name]
    for column, options in (
        ("Euclidean", {"metric": "euclidean"}),
        ("DTW", {}),
        ("DTW-best-window", {"window": "learned"}),
    ):
        model = gpufx.NearestNeighborClassifier(**options).fit(*ucr(name))
        assert model.score(*ucr(name, "TEST")) == pytest.approx(published[column], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "metric", "error"),
    [
        ("GunPoint", "cwpv1", 0.093),
        ("GunPoint", "cwpv2", 0.013),
        ("GunPoint", "cwpv2-half", 0.027),
        ("FaceFour", "cwpv1", 0.080),
        ("Beef", "cwpv1", 0.067),
        ("Coffee", "cwpv1", 0.071),
    ],
)
def test_the_first_experiments_errors(ucr, name, metric, error):
    model = gpufx.NearestNeighborClassifier(metric).fit(*ucr(name))
    assert 1 - model.score(*ucr(name, "TEST")) == pytest.approx(error, abs=5e-4)
