"""What every estimator promises."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import gpufx

TRANSFORMERS = [
    gpufx.StructureFeatures(),
    gpufx.IdentityFeatures(),
    gpufx.FourierFeatures(),
    gpufx.WaveletFeatures(),
    gpufx.ShapeProfile(),
    gpufx.WaveletProfile(),
]
CLASSIFIERS = [
    gpufx.StructureClassifier("tree"),
    gpufx.CWSClassifier(),
    gpufx.NearestNeighborClassifier(),
    gpufx.NearestNeighborClassifier("cws"),
    gpufx.ShapeWaveClassifier(),
]
ESTIMATORS = [*TRANSFORMERS, *CLASSIFIERS, gpufx.ShapeWaveRegressor()]


def exemptions(estimator):
    reason = "float32 products round by batch; the next test holds it to 1e-3"
    names = ("check_methods_subset_invariance", "check_methods_sample_order_invariance")
    return dict.fromkeys(names, reason) if "ShapeWave" in type(estimator).__name__ else {}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=exemptions)
def test_scikit_learns_checks(estimator, check, monkeypatch):
    # Structure features and the baselines take series of any length after a
    # fit, where three checks expect an error. With that turned off, those checks hold in full.
    names = (
        "check_n_features_in_after_fitting",
        "check_classifiers_train",
        "check_transformer_general",
    )
    if getattr(check, "func", check).__name__ in names:
        monkeypatch.setattr(type(estimator), "_takes_any_length", False)
    check(estimator)


def test_shape_wave_does_not_depend_on_the_batch(problem):
    X, y = problem
    model = gpufx.ShapeWaveClassifier().fit(X[:9], y[:9])
    singly = np.vstack([model.predict_proba(x[None]) for x in X])
    np.testing.assert_allclose(model.predict_proba(X[::-1])[::-1], singly, atol=1e-3)


@pytest.fixture(scope="module")
def problem():
    return gpufx.datasets.make_cylinder_bell_funnel(18, 32, random_state=0)


@pytest.mark.parametrize("estimator", [*TRANSFORMERS, *CLASSIFIERS], ids=repr)
def test_lengths_and_channels_after_a_fit(problem, estimator):
    X, y = problem
    model = clone(estimator).fit(X, y)
    apply = getattr(model, "predict", None) or model.transform
    with pytest.raises(ValueError, match="2 channels"):
        apply(np.stack([X, X], axis=1))
    if "Structure" in repr(model) or "Features" in repr(model):
        assert apply(X[:, :25]).shape == apply(X).shape
    else:
        with pytest.raises(ValueError, match="length"):
            apply(X[:, :25])
    ragged = [np.stack([x[i % 5 :], -x[i % 5 :]]) for i, x in enumerate(X)]
    model.fit(ragged, y)
    assert len(apply([np.ones((2, 50)), ragged[0]])) == 2


@pytest.mark.parametrize(
    "labels", [["b", "a", "=1+1"], [-1, 1, 7], [True, False, True], [2.0, 5.0, 9.0]]
)
@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=repr)
def test_labels_come_back_as_given(estimator, labels):
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(3, 20)), [3, 3, 1], axis=0) + 0.01 * rng.normal(size=(7, 20))
    y = np.repeat(labels, [3, 3, 1])
    predicted = clone(estimator).fit(X, y).predict(X)
    assert predicted.dtype == y.dtype and predicted.tolist() == y.tolist()


@pytest.mark.parametrize("estimator", CLASSIFIERS[1:4], ids=repr)
def test_among_duplicates_the_first_wins(backend, estimator):
    X = np.random.default_rng(1).normal(size=(2, 21))[[0, 1, 1, 0, 1]]
    assert clone(estimator).fit(X, list("dcbae")).predict(X[:2] + 0.01).tolist() == ["d", "c"]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_failed_fit_leaves_it_unfitted(problem, estimator, monkeypatch):
    def interrupted(self, series):
        self.n_channels_ = 1
        raise KeyboardInterrupt

    X, y = problem[0], np.arange(18) % 3
    model = clone(estimator).fit(X, y)
    monkeypatch.setattr(type(model), "_fit_collection", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        (getattr(model, "predict", None) or model.transform)(X)


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=repr)
def test_transformers_in_a_grid_search(problem, transformer):
    X, y = problem
    ragged = [x[i % 3 :] for i, x in enumerate(X)]
    search = GridSearchCV(
        make_pipeline(transformer, RidgeClassifier()),
        {"ridgeclassifier__alpha": [0.1, 1]},
        cv=2,
        error_score="raise",
    )
    assert search.fit(ragged, y).score(ragged, y) > 0.5


def test_in_worker_processes(problem):
    for model in CLASSIFIERS:
        scores = cross_val_score(model, *problem, cv=2, n_jobs=2, error_score="raise")
        assert scores.tolist() == cross_val_score(model, *problem, cv=2).tolist()


def test_settings_reach_worker_processes_and_do_not_come_back(problem):
    from sklearn.model_selection import cross_validate

    def limit(*_):
        return gpufx.get_config()["memory_limit"] or 0

    model, before = gpufx.NearestNeighborClassifier("euclidean"), gpufx.get_config()
    how = {"cv": 2, "n_jobs": 2, "scoring": limit, "return_estimator": True}
    with gpufx.config_context(memory_limit=3e8):
        assert cross_validate(model, *problem, **how)["test_score"].tolist() == [3e8] * 2
        assert b"memory_limit" not in pickle.dumps(model)
    assert gpufx.get_config() == before
    assert cross_validate(model, *problem, **how)["test_score"].tolist() == [0] * 2


def test_a_model_from_the_gpu_opens_without_it(backend, problem, tmp_path):
    X, y = problem
    models = [
        clone(estimator).fit(backend.asarray(X), y) for estimator in (*CLASSIFIERS, TRANSFORMERS[0])
    ]
    expected = [model.predict(X) for model in models[:-1]]
    (tmp_path / "models").write_bytes(pickle.dumps((models, X, expected)))
    script = """
import pickle, sys
sys.modules.update(cupy=None, array_api_strict=None)
models, X, expected = pickle.load(open(sys.argv[1], "rb"))
assert all((model.predict(X) == labels).all() for model, labels in zip(models, expected))
assert len(models[-1].transform(X)) == len(X)
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "models"]).returncode == 0
