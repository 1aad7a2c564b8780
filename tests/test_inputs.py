"""Awkward inputs, through every public function and estimator that they can reach."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gpufx
from gpufx.inputs import arrays

LABELS = np.array([0, 1, 0, 1])


def fitted(name, method, **parameters):
    return lambda X: getattr(getattr(gpufx, name)(**parameters).fit(X, LABELS), method)(X)


CALLS = {
    "segment_costs": gpufx.segment_costs,
    "segment": lambda X: gpufx.segment(X).reconstruct(),
    "cwt": lambda X: gpufx.cwt(X).coefficients,
    "cross_wavelet": lambda X: gpufx.cross_wavelet(X, X).power,
    "coherence": lambda X: gpufx.coherence(X, X).coherence,
    "phase_variance": gpufx.phase_variance,
    "scale_search": lambda X: gpufx.scale_search(X, LABELS).cws,
    "chain_code_profile": gpufx.chain_code_profile,
    **{
        f"distance_{metric}": lambda X, metric=metric: gpufx.pairwise_distances(X, metric=metric)
        for metric in ("cws", "dtw", "fft", "euclidean")
    },
    **{
        name: fitted(name, "transform")
        for name in (
            *("StructureFeatures", "IdentityFeatures", "FourierFeatures", "WaveletFeatures"),
            *("ShapeProfile", "WaveletProfile"),
        )
    },
    "StructureClassifier": fitted("StructureClassifier", "predict_proba", estimator="tree"),
    "CWSClassifier": fitted("CWSClassifier", "predict_proba", omega0=6),
    "NearestNeighborClassifier": fitted("NearestNeighborClassifier", "predict"),
    "ShapeWaveClassifier": fitted("ShapeWaveClassifier", "predict_proba"),
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@pytest.fixture
def X():
    return np.random.default_rng(0).integers(0, 200, (4, 13)).astype(float)


@every_call
def test_any_real_type_and_layout_gives_the_same_result(backend, call, X):
    expected, frozen, wide = call(X), X.copy(), np.repeat(X, 2, axis=1)
    frozen.flags.writeable = False
    forms = [X.astype(kind) for kind in ("i2", "u1", "f2", ">f8", ">i4", object)]
    forms += [frozen, wide[:, ::2], X[:, ::-1].copy()[:, ::-1], np.asfortranarray(X)]
    forms += [X.tolist(), np.ma.array(X)]
    frame = pd.DataFrame(X.T if call in list(CALLS.values())[:5] else X)
    np.testing.assert_allclose(np.ravel(call(frame.astype("Int64"))), np.ravel(call(frame)))
    for form in forms if backend.name == "numpy" else forms[3::3]:
        np.testing.assert_allclose(call(form), expected, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(call(X.astype("f4")), expected, rtol=1e-5, atol=1e-3)
    np.testing.assert_allclose(call(X > 99), call((X > 99) * 1.0))
    assert np.array_equal(X, frozen)


@pytest.mark.parametrize("name", [name for name in CALLS if name != "segment"])
def test_gaps_are_refused_by_place(name, X):
    call = CALLS[name]
    for bad, message in (
        (np.nan, "NaN in series 2 at position 5.*fill_gaps"),
        (-np.inf, "inf in series 2 at position 5"),
    ):
        X[2, 5] = bad
        with pytest.raises(ValueError, match=message):
            call(X)
    for masked in np.ma.masked_invalid(X), list(np.ma.masked_invalid(X)):
        with pytest.raises(ValueError, match=r"(series 2|X\[2\]).* position 5"):
            call(masked)


@every_call
def test_what_is_no_series_is_refused_by_cause(call, X):
    for bad, cause in (
        (X + 1j, "Complex"),
        (X.astype(str), "text"),
        (sparse.csr_array(X), "sparse"),
        (X[:, :0], "empty"),
        ([], "empty"),
        (3.0, "single number"),
        (X * 1e200, "within"),
    ):
        with pytest.raises((ValueError, TypeError), match=cause):
            call(bad)


@pytest.mark.parametrize("name", [*list(CALLS)[:7], "distance_cws", "distance_euclidean"])
def test_unequal_lengths_where_one_is_needed(name):
    with pytest.raises(ValueError, match="unequal length"):
        CALLS[name]([[1, 2, 3], [1, 2], [3, 2, 1], [0, 1, 2]])


@every_call
@pytest.mark.parametrize("n", [1, 2, 3])
def test_the_shortest_series(backend, call, X, n):
    try:
        result = call(X[:, :n])
    except ValueError as error:
        assert n == 1 and "sample" in str(error)
    else:
        assert not np.isnan(result).any()


@every_call
@pytest.mark.parametrize("level", [0, 0.1])
def test_constant_series_give_no_nan(backend, call, level):
    assert not np.isnan(call(np.full((4, 11), level))).any()


def test_a_constant_series(backend):
    x = np.full(37, 0.1)
    s = gpufx.segment(x)
    assert (s.ends.tolist(), s.shapes.tolist(), s.error) == ([37], [1], 0)
    assert not gpufx.cwt(x).coefficients.any()
    for metric in "cws", "cwpv", "cwed", "euclidean", "fft", "dtw", "cwpv2":
        assert gpufx.pairwise_distances([x], [x], metric)[0, 0] == 0


@pytest.mark.parametrize("n_segments", ["auto", "knee", 4])
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e-12, 0), (1e12, 0), (1e-140, 0)])
def test_nile_in_other_units(backend, nile, n_segments, scale, offset):
    plain, moved = (gpufx.segment(x, n_segments) for x in (nile, nile * scale + offset))
    assert np.array_equal(plain.ends, moved.ends) and np.array_equal(plain.shapes, moved.shapes)
    assert moved.error == pytest.approx(plain.error * scale**2, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    "name", ["scale_search", *(name for name in CALLS if "Classifier" in name)]
)
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e6), (1e-12, 0), (1e12, 0)])
def test_classification_ignores_units(backend, X, name, scale, offset):
    np.testing.assert_allclose(CALLS[name](X * scale + offset), CALLS[name](X), atol=1e-4)


@pytest.mark.parametrize("options", [{}, {"n_segments": 4}, {"shape": "constant"}])
def test_small_steps_beside_a_huge_one(backend, options):
    assert gpufx.segment(np.repeat([0, 1, 1e4, 1e4 + 1], 25), **options).ends.tolist() == [
        25,
        50,
        75,
        100,
    ]


def test_small_cases_of_segment(backend):
    assert gpufx.segment([3, 1, 4, 1], 4).ends.tolist() == [1, 2, 3, 4]
    assert gpufx.segment([0, 0, 0, 0, 9, 9, 9, 9, 9], min_size=5).ends.tolist() == [9]
    assert gpufx.segment(np.arange(101) >= 37).ends.tolist() == [37, 101]
    assert gpufx.segment([7]).params.tolist() == [[7, 0, 0]]
    for count in "auto", "knee", 2:
        assert np.diff([0, *gpufx.segment(np.arange(30) >= 2, count, min_size=5).ends]).min() >= 5


@pytest.mark.parametrize(
    "options",
    [
        {"n_segments": 3, "min_size": 4},
        {"n_segments": 2, "max_size": 4},
        {"n_segments": 0},
        {"n_segments": 2.5},
        {"n_segments": True},
        {"n_segments": "many"},
        {"n_segments": 10**12},
        {"shape": "round"},
        {"min_size": 11},
        {"min_size": 0},
        {"max_size": 4, "min_size": 4},
        {"max_segments": 1, "max_size": 4},
    ],
)
def test_bad_parameters_are_named(options):
    for call in (
        lambda: gpufx.segment(np.arange(10), **options),
        lambda: gpufx.StructureFeatures(**options).fit_transform([np.arange(10)]),
    ):
        with pytest.raises((ValueError, TypeError), match=next(iter(options))):
            call()


@pytest.mark.parametrize(
    "options",
    [
        {"voices": 0},
        {"voices": 10**9},
        {"omega0": -1},
        {"scales": [2, 0]},
        {"scales": []},
        {"dt": 0},
        {"pad": "no"},
    ],
)
def test_bad_wavelet_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        gpufx.cwt(np.arange(10), **options)


@pytest.mark.parametrize(
    ("call", "way_out"),
    [
        (lambda: gpufx.segment(np.zeros(10**7), exact=True), "max_size"),
        (lambda: gpufx.segment_costs(np.zeros(10**5)), "gpufx.segment"),
        (lambda: gpufx.cwt(np.zeros(10**6), voices=64), "fewer voices"),
        (lambda: gpufx.coherence(*np.zeros((2, 10**6))), "fewer voices"),
        (lambda: gpufx.phase_variance(np.zeros((10**5, 8))), "fewer series"),
        (lambda: gpufx.pairwise_distances(np.zeros((10**5, 8))), "fewer series"),
        (lambda: gpufx.scale_search(np.eye(4, 500), LABELS, voices=64), "fewer voices"),
        (lambda: gpufx.ShapeProfile().fit_transform(np.zeros((10**5, 30))), "fewer"),
    ],
)
def test_too_large_a_job_is_refused_before_it_starts(backend, monkeypatch, call, way_out):
    monkeypatch.setattr("gpufx.backend.scheduler._run_chunk", None)
    with (
        gpufx.config_context(memory_limit=1e9),
        pytest.raises(ValueError, match=f"needs .* limit of .*{way_out}"),
    ):
        call()


@pytest.mark.parametrize("name", [n for n in CALLS if n.islower() and "chain" not in n])
@pytest.mark.parametrize("backend", ["cuda"], indirect=True)
def test_large_inputs_are_scanned_on_the_device(backend, monkeypatch, name, X):
    expected, plain, on_host = CALLS[name](X), arrays._is_finite, []

    def scan(array):
        on_host.append(isinstance(array, np.ndarray))
        return plain(array)

    monkeypatch.setattr(arrays, "_LATE_BYTES", 0)
    monkeypatch.setattr(arrays, "_is_finite", scan)
    call = gpufx.segment if name == "segment" else CALLS[name]
    result = call(X)
    assert on_host and not any(on_host)
    np.testing.assert_array_equal(result.reconstruct() if name == "segment" else result, expected)
    X[2, 5] = -np.inf
    with pytest.raises(ValueError, match="inf in series 2 at position 5"):
        call(X)


def test_a_late_scan_refuses_what_an_early_one_does(backend, monkeypatch, X):
    holed = np.where(np.arange(13) == 12, np.nan, X)
    expected = gpufx.segment(holed, 2).ends
    monkeypatch.setattr(arrays, "_LATE_BYTES", 0)
    assert np.array_equal(gpufx.segment(holed, 2).ends, expected)
    for call in gpufx.phase_variance, gpufx.pairwise_distances, gpufx.coherence:
        with pytest.raises(ValueError, match=r"[yY] has NaN in series 0 at position 12"):
            call(X, holed)
    with pytest.raises(ValueError, match="y has NaN at position 12"):  # past the common times
        gpufx.cross_wavelet(pd.Series(X[0, :9], range(1, 10)), pd.Series(holed[0]))
    holed[1] = np.nan
    with pytest.raises(ValueError, match="all values are missing in series 1"):
        gpufx.segment(holed)
