import numpy as np
import pytest
from hypothesis import given

import gpufx
from tests import signals
from tests.reference import shapes
from tests.signals import TEN_POINTS


@pytest.fixture
def ragged():
    rng = np.random.default_rng(0)
    return [rng.normal(size=(2, n)).cumsum(axis=1) for n in (40, 9, 33, 70, 17)]


def test_ten_point_example(backend):
    (vector,) = gpufx.StructureFeatures(n_segments=2).fit_transform([TEN_POINTS])
    expected = [
        3,
        0,
        0,
        0,
        0.64893,
        36.3402,
        0.43469,
        *[0] * 9,
        1,
        6,
        6,
        -19,
        1,
        5,
        *[0] * 14,
        7,
        10,
        4,
    ]
    np.testing.assert_allclose(vector, expected, rtol=1e-5)
    fourier, wavelet = (
        e(2).fit_transform([TEN_POINTS])[0] for e in (gpufx.FourierFeatures, gpufx.WaveletFeatures)
    )
    np.testing.assert_allclose(fourier, [4.25, 0, -2.4617, 5.7673], atol=1e-4)
    np.testing.assert_allclose(wavelet, [22.9, 17.0], atol=0.05)


def test_unequal_channels_and_shapes_match_single_calls(chunking, ragged):
    model = gpufx.StructureFeatures(
        ["straight", "composite"], 3, min_size=2, channel_names=["volts", "amps"]
    )
    table = model.set_output(transform="pandas").fit_transform(ragged)
    assert table.shape == (5, 4 * 59) and table.columns.is_unique
    for case, (_, row) in zip(ragged, table.iterrows(), strict=True):
        for shape in "straight", "composite":
            s, prefix = gpufx.segment(case[1], 3, shape, 2), f"amps, {shape} fit, segment 2 "
            assert [row[prefix + field] for field in ("shape", "onset", "offset")] == [
                s.shapes[1],
                s.ends[0] + 1,
                s.ends[1],
            ]
            assert row[f"{prefix}{s.shape_names[1]} a"] == pytest.approx(s.params[1, 0], rel=1e-6)
            assert row[prefix + "jump to next"] == case[1, s.ends[1]] - case[1, s.ends[1] - 1]


def test_the_knee_adds_nothing_for_short_series(backend, ragged):
    X = [case[0] for case in ragged]
    curves = np.array([shapes.least_totals(shapes.table("constant", x), 36) for x in X])
    model = gpufx.StructureFeatures("constant").fit(X)
    assert model.n_segments_.tolist() == [
        1 + shapes.knee(np.where(curves < np.inf, curves, 0).sum(axis=0))
    ]
    np.testing.assert_allclose(model.transform(X), model.fit_transform(X))


def test_automatic_count_of_unequal_series(backend):
    rng = np.random.default_rng(1)
    X = [np.repeat([0, 20, 5], n) + rng.normal(size=3 * n) for n in (15, 40, 25)]
    model = gpufx.StructureFeatures(n_segments="auto")
    assert model.fit_transform(X)[:, ::20].tolist() == [[1, 1, 1]] * 3
    np.testing.assert_allclose(model.transform(X), model.fit_transform(X))


def test_a_short_series_is_named(ragged):
    with pytest.raises(ValueError, match=r"series 1 of 9 samples .*n_segments=10"):
        gpufx.StructureFeatures(n_segments=10).fit_transform(ragged)


def test_a_fixed_sequence_is_learned_and_held(chunking):
    X = [np.r_[np.linspace(0, 5, n), shapes.curve("sinusoidal", 2, 1, 20, 15)] for n in (8, 12, 20)]
    model = gpufx.StructureFeatures(n_segments=2, fixed_sequence=True).fit(X)
    assert model.sequences_ == [["straight", "sinusoidal"]]
    y = np.random.default_rng(2).normal(size=41)
    (row,) = model.transform([y])
    totals = [
        shapes.cost("straight", y[:k]) + shapes.cost("sinusoidal", y[k:]) for k in range(1, 41)
    ]
    assert (row[0], row[20], row[17]) == (2, 4, 1 + np.argmin(totals))


@pytest.mark.parametrize(("length", "lengths"), [("pad", [70, 128, 128]), ("truncate", [9, 8, 8])])
def test_baselines_learn_a_length_and_hold_it(ragged, length, lengths):
    kinds = gpufx.IdentityFeatures, gpufx.FourierFeatures, gpufx.WaveletFeatures
    for kind, n, everything in zip(
        kinds, lengths, (None, lengths[1] // 2 + 1, lengths[2]), strict=True
    ):
        model = (kind(everything, length) if everything else kind(length)).fit(ragged)
        later = [np.ones((2, 3)), np.arange(400.0).reshape(2, 200)]
        expected = [np.pad(later[0], ((0, 0), (0, n - 3))), later[1][:, :n]]
        np.testing.assert_allclose(
            model.inverse_transform(model.transform(later)), expected, atol=1e-9
        )


@pytest.mark.parametrize(
    ("kind", "most"), [(gpufx.FourierFeatures, 17), (gpufx.WaveletFeatures, 32)]
)
def test_baselines_stop_at_the_knee_of_the_reconstruction_error(kind, most):
    X = np.random.default_rng(3).normal(size=(7, 32)).cumsum(axis=1)
    models = [kind(count).fit(X) for count in range(1, most + 1)]
    errors = [np.sum((m.inverse_transform(m.transform(X)) - X) ** 2) for m in models]
    assert len(kind().fit(X).components_[0]) == 1 + shapes.knee(np.array(errors))


def test_the_wavelet_is_daubechies_four():
    x, root = np.random.default_rng(4).normal(size=8), 3**0.5
    low = np.array([1 + root, 3 + root, 3 - root, 1 - root]) / 32**0.5
    windows = np.array([np.roll(x, -2 * k)[:4] for k in range(4)])
    model = gpufx.WaveletFeatures(8).set_output(transform="pandas")
    finest = model.fit_transform([x])[[f"detail {k} of 4" for k in range(1, 5)]]
    np.testing.assert_allclose(finest.iloc[0], windows @ (low[::-1] * [1, -1, 1, -1]))


@given(y=signals.series(2, 40))
def test_chain_code_shares_sum_to_one(y):
    assert gpufx.chain_code_profile([y, y[:2]]).sum() == pytest.approx(1)


def test_chain_code_classes():
    steps = np.array([0, 0.0003, 0.001, 0.005, 0.02, 0.1, 0.5, 1]) * (-1) ** np.arange(8)
    assert gpufx.chain_code_profile([np.cumsum([0, *steps]) * 7]).tolist() == [1 / 8] * 8


def test_wafer_is_flatter_than_ecg(data):
    wafer, ecg = (
        gpufx.chain_code_profile(gpufx.read_dataset(data / "olszewski" / f"{name}.ts.gz")[0])[:2]
        for name in ("Wafer", "ECG")
    )
    assert np.all(wafer[:, :4].sum(axis=1) > 0.5) and np.all(ecg[:, 4:].sum(axis=1) > 0.5)


def test_shape_profile_against_plain_fits(backend):
    x = np.random.default_rng(5).normal(size=30).cumsum()
    table = gpufx.ShapeProfile().set_output(transform="pandas").fit_transform([x]).iloc[0]
    z = np.pad((x - x.mean()) / x.std(), 3, mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(z, 6)
    rising = np.polyfit(np.arange(6), windows.T, 1)[0] > 0
    explained = np.array([shapes.sst(w) - shapes.cost("straight", w) for w in windows]) * rising
    assert table["mean fit of straight rise over 6"] == pytest.approx(
        np.mean(explained / (6 * windows.var(axis=1) + 6e-6)), rel=1e-4
    )
    assert table["max size of straight rise over 6, part 1 of 3"] == pytest.approx(
        np.sqrt(explained[:10].max() / 6), rel=1e-4
    )
    assert table["min level over 6"] == pytest.approx(windows.mean(axis=1).min(), rel=1e-4)


def test_wavelet_profile_measures_a_sine(backend):
    x = np.cos(2 * np.pi * np.arange(400) / 10)
    table = gpufx.WaveletProfile().set_output(transform="pandas").fit_transform([x]).iloc[0]
    for name in "mean amplitude of wave", "max crest of wave":
        assert table[f"{name} at period 10, part 4 of 8"] == pytest.approx(2**0.5, rel=1e-3)
    assert table["pace of wave at period 10, part 2 of 4"] == pytest.approx(
        np.sin(np.pi / 5), rel=1e-3
    )
    assert table["mean amplitude of wave at period 20, part 4 of 8"] < 1e-3


@pytest.mark.parametrize("kind", [gpufx.ShapeProfile, gpufx.WaveletProfile])
def test_profiles_name_every_feature_and_keep_the_length(backend, ragged, kind):
    table = kind().set_output(transform="pandas").fit_transform(ragged)
    assert table.columns.is_unique and table["length"].tolist() == [40, 9, 33, 70, 17]
    assert table.columns[-2].startswith("channel 1, ") and np.isfinite(table.to_numpy()).all()


@pytest.mark.parametrize("ragged", [False, True])
def test_host_work_in_parts_equals_that_on_the_whole(monkeypatch, ragged):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 2, 40)).cumsum(axis=2) * 10.0 ** rng.integers(-2, 2, (30, 1, 1))
    X = [case[:, : rng.integers(20, 40)] for case in X] if ragged else X
    calls = gpufx.FourierFeatures().fit_transform, gpufx.WaveletFeatures().fit_transform
    calls += (gpufx.chain_code_profile,)
    expected = [call(X) for call in calls]
    monkeypatch.setattr("gpufx.backend.host._PART_SAMPLES", 500)
    for call, whole in zip(calls, expected, strict=True):
        np.testing.assert_allclose(call(X), whole, atol=1e-9)
