"""Models that a release pickled open in every later one, and answer as they did.

A release that changes what an estimator stores adds its file: python -m tests.test_stored_models
"""

import lzma
import pickle
from pathlib import Path

import pytest

import gpufx
from gpufx.distances.metrics import METRICS

FOLDER = Path(__file__).with_name("stored")


def answer(model, X):
    return model.transform(X) if hasattr(model, "transform") else model.predict_proba(X)


def test_each_release_opens_and_answers_as_it_did():
    paths = sorted(FOLDER.glob("[0-9]*.pickle.xz"))
    assert paths
    for path in paths:
        for model, X, expected in pickle.loads(lzma.decompress(path.read_bytes())):
            assert answer(model, X) == pytest.approx(expected, rel=1e-3, abs=1e-3), (path, model)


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


def record(model, length):
    X, y = gpufx.datasets.make_cylinder_bell_funnel(8, length, random_state=0)
    return model.fit(X[:6], y[:6]), X[6:], answer(model, X[6:])


def store():
    models = [
        gpufx.StructureFeatures("straight", 2),
        gpufx.IdentityFeatures(),
        gpufx.FourierFeatures(),
        gpufx.WaveletFeatures(),
        gpufx.ShapeProfile(),
        gpufx.WaveletProfile(),
        # scikit-learn's own pickles open only in the version that wrote them.
        gpufx.StructureClassifier(gpufx.NearestNeighborClassifier("euclidean"), shape="straight"),
        gpufx.CWSClassifier(),
        gpufx.ShapeWaveClassifier(),
    ]
    stored = [record(model, 12) for model in models]
    stored += [record(gpufx.NearestNeighborClassifier(metric), 128) for metric in METRICS]
    with lzma.open(FOLDER / f"{gpufx.__version__}.pickle.xz", "xb") as file:
        pickle.dump(stored, file)


if __name__ == "__main__":
    store()
