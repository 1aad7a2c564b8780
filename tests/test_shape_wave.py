"""What ShapeWave learns, and how honest it and the other classifiers are about it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, root_mean_squared_error

import gpufx
from gpufx.datasets import make_cylinder_bell_funnel
from tests.signals import noise, related


@pytest.mark.parametrize(
    "model",
    [
        gpufx.ShapeWaveClassifier(),
        gpufx.ShapeWaveClassifier(20),
        gpufx.CWSClassifier(),
        gpufx.NearestNeighborClassifier(),
        gpufx.StructureClassifier("tree", "straight"),
        gpufx.StructureClassifier(shape="straight"),
    ],
    ids=repr,
)
def test_no_confidence_in_random_labels(model):
    X, y = noise(0, 110), np.arange(60) % 2
    assert clone(model).fit(X[:60], y).predict_proba(X[60:]).max(axis=1).mean() < 0.6


def test_copies_of_a_case_add_no_confidence():
    X, y = noise(1, 110), np.arange(60) % 2
    model = gpufx.ShapeWaveClassifier().fit(np.tile(X[:60], (3, 1)), np.tile(y, 3))
    assert model.predict_proba(X[60:]).max(axis=1).mean() < 0.6


@pytest.mark.parametrize("most", [2000, 60])
def test_probabilities_mean_what_they_say(most):
    excess = []  # of one fit, it is mostly the luck of the cases that were held out
    for seed in range(8):
        X, y = make_cylinder_bell_funnel(700, 32, random_state=seed)
        X += 3 * np.random.default_rng(seed).normal(size=X.shape)
        model = gpufx.ShapeWaveClassifier(most).fit(X[:300], y[:300])
        shares = model.predict_proba(X[300:])
        excess.append(shares.max(axis=1).mean() - model.score(X[300:], y[300:]))
    assert abs(np.mean(excess)) < 0.04
    assert softmax(model.decision_function(X[300:]), axis=1) == pytest.approx(shares)


@pytest.mark.parametrize("most", [2000, 40])
@pytest.mark.parametrize(
    ("class_weight", "weight", "rare"),
    [(None, 1, 0.2), ("balanced", 1, 0.5), ({True: 16}, 1, 0.8), (None, 4, 0.5)],
)
def test_on_noise_the_odds_are_the_weighted_shares(most, class_weight, weight, rare):
    X, y = noise(2, 140), np.arange(100) % 5 == 0
    model = gpufx.ShapeWaveClassifier(most, class_weight=class_weight)
    model.fit(X[:100], y, np.where(y, weight, 1))
    assert model.predict_proba(X[100:])[:, 1].mean() == pytest.approx(rare, abs=0.06)


@pytest.mark.parametrize(
    ("options", "weights", "message"),
    [
        ({"class_weight": "even"}, None, "class_weight must be one of"),
        ({"class_weight": {"1": 2}}, None, "class_weight has '1'"),
        ({"class_weight": {1: -2}}, None, "class_weight must be at least 0"),
        ({}, [1, 1, np.nan, 1], "nan for series 2"),
        ({}, [1, 1], "each of 4 series"),
    ],
)
def test_bad_weights(options, weights, message):
    with pytest.raises(ValueError, match=message):
        gpufx.ShapeWaveClassifier(**options).fit(np.eye(4), [0, 1, 0, 1], weights)


def test_length_alone_can_decide():
    rng, y = np.random.default_rng(2), np.arange(60) % 2
    X = [np.sin(np.linspace(0, rng.uniform(5, 15), 200 + 20 * label)) for label in y]
    model = gpufx.ShapeWaveClassifier().fit(X[:40], y[:40])
    assert model.score(X[40:], y[40:]) == 1 and model.explain(1)["feature"][0] == "length"


def test_a_rare_class_is_found_with_few_landmarks(backend):
    X, y = make_cylinder_bell_funnel(300, 48, random_state=3)
    train = np.flatnonzero((y[:200] != "bell") | (np.arange(200) < 18))
    model = gpufx.ShapeWaveClassifier(30).fit(X[train], y[train])
    assert len(model.model_.cases.rows) == 30
    assert balanced_accuracy_score(y[200:], model.predict(X[200:])) > 0.85


@pytest.mark.parametrize("backend", ["cuda"], indirect=True)
@pytest.mark.parametrize("kind", [gpufx.ShapeWaveClassifier, gpufx.ShapeWaveRegressor])
def test_the_gpu_fits_the_same_model(backend, kind):
    X, y = related("lag", 2, count=24, n=32)
    answers = []
    for name in "cuda", "numpy":
        with gpufx.config_context(backend=name):
            model = kind(14).fit(X[:18], y[:18])
            answers.append(getattr(model, "predict_proba", model.predict)(X[18:]))
    np.testing.assert_allclose(*answers, atol=5e-3)


@pytest.mark.parametrize("channels", [2, 12])
@pytest.mark.parametrize("kind", ["lag", "correlation"])
def test_relations_between_channels(kind, channels):
    X, y = related(kind, channels)
    model = gpufx.ShapeWaveClassifier().fit(X[:80], y[:80])
    best = model.explain(1).iloc[0]
    assert model.score(X[80:], y[80:]) >= 0.98
    assert (best["channel"], best["highest"]) == ((0, channels - 1), 1)
    assert best["feature"].startswith("lead of channel 0" if kind == "lag" else "correlation")
    assert kind != "lag" or 11 < best["size"] < 21


def test_events_with_no_place_in_many_small_classes(data):
    X, y, X_test, y_test = gpufx.fetch_ucr("PigAirwayPressure", data / "long")
    assert gpufx.ShapeWaveClassifier().fit(X, y).score(X_test, y_test) > 0.95


@pytest.mark.parametrize("most", [2000, 40])
def test_several_targets_in_their_own_units(most):
    rng = np.random.default_rng(0)
    heights, periods = rng.uniform(0, 6, 160), rng.uniform(6, 12, 160)
    X = 2 * np.sin(2 * np.pi * np.arange(64) / periods[:, None]) + 0.3 * rng.normal(size=(160, 64))
    X[:, 20:40] += heights[:, None]
    y = pd.DataFrame({"height": 1e9 + 1e3 * heights, "period": 1e-6 * periods})
    model = gpufx.ShapeWaveRegressor(most).fit(X[:120], y[:120])
    assert model.predict(X[120:]).shape == (40, 2) and model.score(X[120:], y[120:]) > 0.9
    best = model.explain(1, target="height").iloc[0]
    assert best["start"] < 40 and best["end"] > 20 and best["score"] > 0.7
    why = model.explain_prediction(X[[heights.argmax()]], target="height").iloc[0]
    assert why["start"] < 40 and why["end"] > 20 and 500 < why["weight"] < 6000


def test_a_regression_on_noise_predicts_the_mean():
    X, y = noise(3, 120), np.random.default_rng(9).normal(5, 1, 80)
    assert gpufx.ShapeWaveRegressor().fit(X[:80], y).predict(X[80:]) == pytest.approx(
        y.mean(), abs=0.5
    )


def test_regression_beats_the_published_error(data):
    parts = [
        next((data / "regression" / "FloodModeling1").glob(f"*{p}*")) for p in ("TRAIN", "TEST")
    ]
    (X, y), (X_test, y_test) = map(gpufx.read_dataset, parts)
    found = gpufx.ShapeWaveRegressor().fit(X, y).predict(X_test)
    assert root_mean_squared_error(y_test, found) < 0.004999  # FreshPRINCE's
