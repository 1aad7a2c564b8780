"""`save` and `load`, and the state that pickles share with them."""

import json
import pickle
import pickletools
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gpufx
from gpufx.storage import codec, state
from tests.test_estimators import CLASSIFIERS, TRANSFORMERS
from tests.test_stored_models import answer

X, y = gpufx.datasets.make_cylinder_bell_funnel(18, 40, random_state=0)
RAGGED = [np.stack([x[i % 5 :], x[i % 5 :] ** 2]) for i, x in enumerate(X)]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "tree.gpufx"
    gpufx.save(gpufx.StructureClassifier("tree", "straight", 2).fit(X, y), path)
    return path


@pytest.mark.parametrize(
    "model",
    [
        *TRANSFORMERS,
        *CLASSIFIERS,
        gpufx.ShapeWaveRegressor(6, random_state=np.random.RandomState(0)),
        gpufx.ShapeWaveClassifier(class_weight={1: 2.0}, channel_names=pd.Index(["a", "=b"])),
        gpufx.StructureClassifier(shape="straight"),
        gpufx.StructureClassifier(
            make_pipeline(StandardScaler(), LogisticRegression()), "constant"
        ),
        gpufx.CWSClassifier(6, range(1, 3), cv=StratifiedKFold(2)),
        make_pipeline(gpufx.FourierFeatures(2), LogisticRegression()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_loaded_model_answers_the_same(model, tmp_path):
    model = clone(model).fit(RAGGED[:12], np.arange(12) % 3)
    gpufx.save(model, tmp_path / "model")
    for again in gpufx.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(answer(again, RAGGED[12:]), answer(model, RAGGED[12:]))
        assert type(again) is type(model) and vars(again).keys() == vars(model).keys()


@pytest.mark.parametrize("labels", [y, y.astype(object), y == "bell", (y == "bell") * 2**60])
def test_labels_and_names_come_back(labels, tmp_path):
    frame = pd.DataFrame(X).add_prefix("t")
    gpufx.save(gpufx.NearestNeighborClassifier().fit(frame, labels), tmp_path / "model")
    model = gpufx.load(tmp_path / "model")
    assert model.predict(frame).tolist() == labels.tolist() and model.classes_.dtype == labels.dtype
    assert model.feature_names_in_.tolist() == frame.columns.tolist()


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
        lambda inner: (
            st.lists(inner) | st.tuples(inner) | st.dictionaries(st.integers() | st.text(), inner)
        ),
        max_leaves=8,
    )
)
def test_plain_values_survive_json(value):
    text = json.dumps(codec.encode(value, []), allow_nan=False)
    assert repr(codec.decode(json.loads(text), [])) == repr(value)


def test_a_pickle_names_no_internal_class():
    for model in CLASSIFIERS:
        words = [word for _, word, _ in pickletools.genops(pickle.dumps(clone(model).fit(X, y)))]
        assert {w for w in words if str(w).startswith("gpufx.")} == {"gpufx.storage.state"}


class Mine(gpufx.ShapeWaveClassifier):
    pass


def test_a_users_subclass_pickles():
    model = pickle.loads(pickle.dumps(Mine().fit(X, y)))
    assert type(model) is Mine and model.score(X, y) == 1


def test_a_stored_model_keeps_its_own_definition(monkeypatch):
    from gpufx.profiles import definition

    models = [kind().fit(X, y) for kind in (gpufx.ShapeWaveClassifier, gpufx.WaveletProfile)]
    stored, expected = pickle.dumps(models), [answer(model, X) for model in models]
    monkeypatch.setattr(definition, "_SHORTEST_PERIOD", 3)
    for model, before in zip(pickle.loads(stored), expected, strict=True):
        np.testing.assert_array_equal(answer(model, X), before)
        assert not np.array_equal(answer(clone(model).fit(X, y), X), before)


def test_a_model_of_osuleaf_is_small(ucr, tmp_path):
    model = gpufx.ShapeWaveClassifier().fit(*ucr("OSULeaf"))
    gpufx.save(model, tmp_path / "model")
    assert max((tmp_path / "model").stat().st_size, len(pickle.dumps(model))) <= 2e6


class Foreign(BaseEstimator):
    pass


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (gpufx.StructureClassifier(Foreign()), "StructureClassifier, which holds a .*Foreign"),
        (KNeighborsClassifier(algorithm="kd_tree").fit(X, y), "KNeighborsClassifier.*KDTree"),
        (Mine(), "Mine"),
        ("model.gpufx", "must be an estimator"),
    ],
)
def test_what_cannot_be_stored_is_named_and_costs_no_file(model, name, tmp_path):
    (tmp_path / "model").write_text("earlier")
    with pytest.raises(TypeError, match=name):
        gpufx.save(model, tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_write_that_fails_leaves_the_earlier_file(saved, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError("no space left")

    (tmp_path / "model").write_text("earlier")
    monkeypatch.setattr(np, "save", full)
    with pytest.raises(OSError, match="no space"):
        gpufx.save(gpufx.load(saved), tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_damage_is_refused_or_harmless(saved, tmp_path):
    whole, expected, refused = saved.read_bytes(), gpufx.load(saved).predict_proba(X), 0
    flipped = [
        whole[:k] + bytes([whole[k] ^ 16]) + whole[k + 1 :] for k in range(0, len(whole), 97)
    ]
    for data in *flipped, whole[:-30], b"", pickle.dumps(gpufx.FourierFeatures()):
        (tmp_path / "model").write_bytes(data)
        try:
            assert np.array_equal(gpufx.load(tmp_path / "model").predict_proba(X), expected)
        except gpufx.MemoryLimitError:
            refused += 1
        except ValueError as error:
            refused += "damaged" in str(error)
    assert refused > len(flipped) / 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": state.FORMAT + 1}, "upgrade gpufx"),
        ({"content": {"gpufx": ["save", {"dict": []}]}}, "no estimator"),
        ({"content": {"sklearn": ["datasets", "fetch_openml", {"dict": []}]}}, "no estimator"),
        ({"content": {"eval": "1"}}, "damaged"),
    ],
)
def test_a_newer_or_foreign_file_is_refused(saved, tmp_path, change, message):
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / "model", "w") as new:
        for name in old.namelist():
            data = old.read(name)
            new.writestr(name, json.dumps(json.loads(data) | change) if "json" in name else data)
    with pytest.raises(ValueError, match=message):
        gpufx.load(tmp_path / "model")


def test_a_tree_that_points_outside_itself_is_refused(saved):
    from gpufx.storage import trees

    *sizes, nodes, values = trees.parts_of(gpufx.load(saved).estimator_.tree_)
    nodes = nodes.copy()
    nodes["right_child"][0] = len(nodes)
    with pytest.raises(ValueError, match="outside"):
        trees.from_parts(*sizes, nodes, values)
