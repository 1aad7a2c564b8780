import pickle
import re
import sys
import types

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.svm import SVC

import gpufx
from gpufx.datasets import make_cylinder_bell_funnel, make_modulated, make_synthetic_control
from tests.reference import wavelets


def test_rules_have_names_and_the_datas_units(backend):
    X = [[1000, 1000, 1000, level, level, level] for level in (1010, 1020, 1080, 1090)]
    model = gpufx.StructureClassifier("tree", "constant", 2).fit(X, ["low", "low", "high", "high"])
    found = re.search(
        r"segment (2 constant a <= 1050|1 jump to next <= 50)\.000\n.*class: low", model.rules()
    )
    assert found, model.rules()


def test_the_users_classifier_gets_plain_features_and_labels():
    X, y = make_synthetic_control(24, random_state=0)
    model = gpufx.StructureClassifier(SVC(), "straight", 2).fit(X, y)
    expected = SVC().fit(model.features_.transform(X), y).predict(model.features_.transform(X))
    assert model.predict(X).tolist() == expected.tolist() and not hasattr(model, "predict_proba")


def test_cuml_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "cuml.ensemble", None)
    with pytest.raises(ImportError, match="pip install cuml"):
        gpufx.StructureClassifier("cuml").fit(np.eye(4), [0, 1, 0, 1])


@pytest.mark.parametrize("own", [False, True])
def test_cuml_is_called_as_documented(backend, monkeypatch, own):
    class Forest:  # takes only keywords that cuML 26.10 documents
        __module__ = "cuml.ensemble"

        def __init__(
            self,
            *,
            n_estimators,
            split_criterion,
            max_features,
            class_weight,
            random_state,
            output_type,
        ):
            self.inner = RandomForestClassifier(
                10, criterion=split_criterion, random_state=random_state
            )

        def __sklearn_clone__(self):
            return self

        def fit(self, X, y):
            assert (
                X.dtype == backend.xp.float32 and X.device == backend.device and y.dtype == np.int32
            )
            self.inner.fit(gpufx.inputs.arrays.to_host(X), y)

        def predict(self, X):
            return self.inner.predict(gpufx.inputs.arrays.to_host(X))

        def as_sklearn(self):
            return self.inner

    monkeypatch.setitem(
        sys.modules, "cuml.ensemble", types.SimpleNamespace(RandomForestClassifier=Forest)
    )
    X, y = make_synthetic_control(12, 20, random_state=0)
    estimator = "cuml"
    if own:
        unused = dict.fromkeys(("n_estimators", "max_features", "class_weight", "output_type"))
        estimator = Forest(split_criterion="gini", random_state=0, **unused)
    model = gpufx.StructureClassifier(estimator, "straight", 2).fit(X, y)
    assert model.score(X, y) > 0.8
    assert pickle.loads(pickle.dumps(model)).predict(X).tolist() == model.predict(X).tolist()


def test_real_cuml():
    pytest.importorskip("cuml")
    X, y = make_synthetic_control(240, random_state=0)
    model = gpufx.StructureClassifier("cuml").fit(X[:180], y[:180])
    assert model.score(X[180:], y[180:]) > 0.8
    assert np.mean(pickle.loads(pickle.dumps(model)).predict(X) == model.predict(X)) > 0.99


@pytest.mark.parametrize(
    ("model", "target"), [(gpufx.StructureClassifier(), 0.82), (gpufx.ShapeWaveClassifier(), 0.88)]
)
def test_olszewskis_ecg(data, model, target):
    X, y = gpufx.read_dataset(data / "olszewski" / "ECG.ts.gz")
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    assert cross_val_score(model, X, y, cv=folds, scoring="balanced_accuracy").mean() >= target


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"selection": "best"},
        {"term": "cwpv"},
        {"term": "cwed", "selection": "best"},
        {"cwpv_range": (0, 3), "cwed_range": (5, 7), "selection": "best"},
    ],
)
def test_cws_votes_as_its_cells_say(chunking, options):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(26, 2, 27)) * [[1], [500]], np.arange(26) % 3
    model = gpufx.CWSClassifier([3.0, 6.0], n_cells=4, **options).fit(X[:9], y[:9])
    votes = np.zeros((17, 3))
    for cell in model.cells_:
        V, _, gaps = wavelets.terms(
            X[9:], X[:9], wavelets.scales(27, 2), cell["omega0"], cell["kind"]
        )
        V[V < 1e-4] = 0
        found = [
            f(values[..., slice(*cell[name])].sum(axis=2))
            for name, values, f in (("cwpv_range", V, abs), ("cwed_range", gaps, np.sqrt))
            if cell[name]
        ]
        distances = np.prod([term + cell["offset"] for term in found], axis=0)
        votes[range(17), y[distances.argmin(axis=1)]] += cell["weight"]
    np.testing.assert_allclose(
        model.decision_function(X[9:]), votes / votes.sum(axis=1, keepdims=True), atol=1e-9
    )
    assert all(
        cell[name] == options[name] for cell in model.cells_ for name in options if "range" in name
    )


def test_the_single_best_cell_is_the_searchs(backend):
    X, y = make_cylinder_bell_funnel(15, 40, random_state=1)
    (cell,) = gpufx.CWSClassifier(6, selection="best").fit(X, y).cells_
    assert (cell["cwpv_range"], cell["cwed_range"], cell["error"]) == gpufx.scale_search(
        X, y, omega0=6
    ).best


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["AM", "FM", "mixed"])
def test_characterisation_of_generated_problems(kind, seed):
    report = (
        gpufx.CWSClassifier().fit(*make_modulated(60, kind, random_state=seed)).characterize(dt=0.5)
    )
    assert report.verdict == kind and str(report).startswith(kind)
    if kind != "mixed":
        assert report.periods[kind][0] <= 8 <= report.periods[kind][1] < 32


@pytest.mark.parametrize(("name", "verdict"), [("Beef", "FM"), ("Trace", "AM")])
def test_characterisation_agrees_with_the_thesis(ucr, name, verdict):
    assert gpufx.CWSClassifier().fit(*ucr(name)).characterize().verdict == verdict


def test_wilcoxon_textbook_value():
    result = gpufx.Comparison.of_scores(np.arange(1, 11), np.zeros(10))
    assert (result.statistic, result.pvalue) == (0, pytest.approx(2 / 2**10))
    assert gpufx.Comparison.of_scores([0.3, 0.1 + 0.2], [0.3, 0.3]).pvalue == 1


def test_comparisons_share_their_folds():
    X, y = make_cylinder_bell_funnel(45, 32, random_state=5)
    dtw, fft = map(gpufx.NearestNeighborClassifier, ("dtw", "fft"))
    same = gpufx.compare_classifiers(fft, fft, X, y, StratifiedKFold(5, shuffle=True))
    assert same.pvalue == 1 and len(same.first) == 5
    gains = gpufx.sharpshooter_gains(dtw, fft, X[:30], y[:30], X[30:], y[30:], cv=5)
    expected = [cross_val_score(m, X[:30], y[:30], cv=5).mean() for m in (dtw, fft)]
    actual = [m.fit(X[:30], y[:30]).score(X[30:], y[30:]) for m in (dtw, fft)]
    assert gains == pytest.approx((expected[0] / expected[1], actual[0] / actual[1]))
