"""Models that a release pickled open in every later one, and answer as they did.

A release with a new format adds its files: python -m tests.test_stored_models
"""

import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest

import gpufx
from gpufx.distances.metrics import METRICS
from gpufx.storage.state import FORMAT

FOLDER = Path(__file__).with_name("stored")


def answer(model, X):
    name = next(name for name in ("transform", "predict_proba", "predict") if hasattr(model, name))
    return getattr(model, name)(X)


def test_each_release_opens_and_answers_as_it_did():
    paths = sorted(FOLDER.glob("[0-9]*.pickle.xz"))
    assert paths
    for path in paths:
        for model, X, expected in pickle.loads(lzma.decompress(path.read_bytes())):
            assert answer(model, X) == pytest.approx(expected, rel=1e-3, abs=1e-3), (path, model)


def test_a_migrated_model_explains_itself_and_can_be_saved(tmp_path):
    stored = pickle.loads(lzma.decompress((FOLDER / "0.1.0-long.pickle.xz").read_bytes()))
    model, X, expected = stored[1]
    assert model.model_.cases.lengths.tolist() == (140 + 4 * model.model_.cases.rows).tolist()
    gpufx.save(model, tmp_path / "model")
    model = gpufx.load(tmp_path / "model")
    assert answer(model, X) == pytest.approx(expected, abs=1e-5)
    assert model.explain_prediction(X[:1])["predicted"][0] == model.predict(X[:1])[0]
    with pytest.warns(UserWarning, match="chance"):  # it has five cases
        assert model.explain().empty


def test_each_format_of_file_opens_and_answers_as_it_did():
    paths = sorted(FOLDER.glob("format-*/*.gpufx"))
    assert len(paths) >= 8
    for path in paths:
        with np.load(path.with_name("answers.npz")) as kept:
            found = answer(gpufx.load(path), cases_of(kept["X"]))
            assert found == pytest.approx(kept[path.stem], rel=1e-3, abs=1e-3), path


def test_a_stored_segmentation_opens_whole():
    stored = pickle.loads(lzma.decompress((FOLDER / "segmentations-0.1.0.pickle.xz").read_bytes()))
    for s, frame, fitted, curve in stored:
        assert s.to_frame().to_dict("list").keys() == frame.keys() and s.exact
        assert s.to_frame()["end"].tolist() == frame["end"] and not s.outliers.any()
        assert s.reconstruct() == pytest.approx(fitted) and len(s.describe()) == len(frame["end"])
        assert s.error_curve == pytest.approx(curve, rel=1e-4)


def test_stored_wavelet_results_open_whole():
    stored = pickle.loads(lzma.decompress((FOLDER / "wavelets-0.1.0.pickle.xz").read_bytes()))
    for result, phase, level in stored:
        assert result.phase == pytest.approx(phase) and result.significance() == pytest.approx(
            level
        )
        assert result.to_xarray()["phase"].shape == phase.shape
    assert gpufx.icwt(stored[0][0]).var() == pytest.approx(stored[0][0].variance)


def cases_of(X):
    return [np.stack([x[3 * k :], x[3 * k :].cumsum()]) for k, x in enumerate(X)]


def store():
    X, y = gpufx.datasets.make_cylinder_bell_funnel(12, 160, random_state=0)
    models = {
        "shape-wave": gpufx.ShapeWaveClassifier(6),
        "regressor": gpufx.ShapeWaveRegressor(),
        "wavelet-profile": gpufx.WaveletProfile(),
        "fourier": gpufx.FourierFeatures(),
        "tree": gpufx.StructureClassifier("tree"),
        "vote": gpufx.CWSClassifier(n_cells=3),
        **{name: gpufx.NearestNeighborClassifier(name) for name in METRICS},
    }
    folder, answers = FOLDER / f"format-{FORMAT}", {}
    folder.mkdir()
    for name, model in models.items():
        model.fit(cases_of(X[:10]), np.arange(10.0) if name == "regressor" else y[:10])
        answers[name] = answer(model, cases_of(X[10:]))
        gpufx.save(model, folder / f"{name}.gpufx")
    np.savez_compressed(folder / "answers.npz", X=X[10:], **answers)


if __name__ == "__main__":
    store()
