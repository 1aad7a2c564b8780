"""Reasons for a model, and for one prediction."""

import warnings

import numpy as np
import pytest
from matplotlib import pyplot

import gpufx
from tests.reference import shapes
from tests.signals import noise

PEAK = shapes.curve("triangular", 0, 10, 0.5, 24)


def planted(event, seed=0):
    X, y = np.random.default_rng(seed).normal(size=(80, 2, 200)), np.arange(80) % 2
    X[1::2, 1, 120:150] += event
    return X, np.array(["plain", "marked"])[y]


@pytest.mark.parametrize(
    ("shape", "parameters"),
    [
        ("constant", (2, 0, 0)),
        ("straight", (-3, 6, 0)),
        ("sinusoidal", (2, 0, 0)),
        ("triangular", (0, 10, 0.5)),
    ],
)
def test_explain_names_a_planted_shape(shape, parameters):
    model = gpufx.ShapeWaveClassifier(channel_names=["idle", "busy"]).fit(
        *planted(shapes.curve(shape, *parameters, 30))
    )
    table = model.explain()
    best = table.iloc[0]
    assert (best["shape"], best["channel"]) == (shape, "busy") and table[
        "score"
    ].is_monotonic_decreasing
    assert abs(best["start"] - 120) <= 4 and abs(best["end"] - 150) <= 4


def test_explain_names_a_planted_period():
    phases = np.random.default_rng(1).uniform(0, 7, (40, 1))
    best = (
        gpufx.ShapeWaveClassifier()
        .fit(*planted(2 * np.sin(2 * np.pi * np.arange(30) / 7 + phases)))
        .explain(1)
        .iloc[0]
    )
    assert (best["shape"], best["highest"], round(best["size"])) == ("oscillation", "marked", 7)
    assert 110 <= best["start"] < best["end"] <= 160


def moving(event, other=0, count=100, n=160):
    """Odd cases have the event somewhere in channel 1, and even ones `other` times it."""
    rng, y = np.random.default_rng(0), np.arange(count) % 2
    X, starts = rng.normal(size=(count, 2, n)), rng.integers(0, n - len(event), count)
    for case, start, label in zip(X, starts, y, strict=True):
        case[1, start : start + len(event)] += event * (1 if label else other)
    return X, y, starts


@pytest.mark.parametrize(
    "reasons",
    [
        lambda X, y: len(gpufx.ShapeWaveClassifier().fit(X, y).explain()),
        lambda X, y: len(gpufx.ShapeWaveRegressor().fit(X, np.arange(len(y))).explain()),
        lambda X, y: gpufx.CWSClassifier().fit(X, y).characterize().verdict != "none",
    ],
    ids=["classifier", "regressor", "characterize"],
)
def test_at_most_one_noise_set_in_twenty_gets_a_reason(reasons):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        assert sum(bool(reasons(noise(s, 40, 40), np.arange(40) % 2)) for s in range(20)) <= 1


def test_no_reason_is_said_so():
    X, y = noise(0, 40), np.arange(40) % 2
    with pytest.warns(UserWarning, match="better than chance"):
        table = gpufx.ShapeWaveClassifier().fit(X, y).explain(plot=True)
    assert table.empty and "feature" in table and "chance" in pyplot.gca().get_title()
    assert str(gpufx.CWSClassifier().fit(X, y).characterize()).startswith("none: ")


def test_an_event_that_moves_is_anywhere():
    table = gpufx.ShapeWaveClassifier().fit(*moving(PEAK)[:2]).explain()
    assert len(table) == 10 and not table["feature"].str.contains("part").any()
    assert table[["channel", "start", "end", "place"]].drop_duplicates().to_numpy().tolist() == [
        [1, 0, 160, "anywhere"]
    ]


def test_reasons_for_a_pair_of_classes():
    X, y = noise(0, 120, 100), np.array(list("abcd") * 30)
    X[y == "a", 10:30] += 9
    X[y == "b", 60:80] += 2
    model = gpufx.ShapeWaveClassifier().fit(X, y)
    best = model.explain(1, classes=("b", "c")).iloc[0]
    assert {best["highest"], best["lowest"]} == {"b", "c"} and 55 < best["start"] < best["end"] < 85
    with pytest.warns(UserWarning, match="chance"):
        assert model.explain(classes=("c", "d")).empty
    for wrong in ("a", "z"), "ab", ("a", "a"):
        with pytest.raises(ValueError, match="classes must be"):
            model.explain(classes=wrong)


@pytest.mark.parametrize(
    ("event", "other"), [(PEAK, 0), (3 * np.sin(np.arange(24)), 0), (PEAK, -1)]
)
def test_the_top_stretch_holds_the_event(event, other):
    X, y, starts = moving(event, other)
    model = gpufx.ShapeWaveClassifier(channel_names=["idle", "busy"]).fit(X[:80], y[:80])
    table, starts = model.explain_prediction(X[81::2], plot=True), starts[81::2]
    top = table.groupby("case").head(1)
    assert (
        np.mean((top["channel"] == "busy") & (top["start"] < starts + 24) & (top["end"] > starts))
        >= 0.9
    )
    assert top["weight"].tolist() == table.groupby("case")["weight"].max().tolist()
    assert set(top["predicted"]) == {1} and y[list(top["nearest"][0])].tolist() == [1, 1, 1]
    assert (top["shape"].mode()[0] == "oscillation") == (event is not PEAK)


def test_stretches_are_in_each_cases_own_samples():
    X, y, starts = moving(PEAK, count=60)
    cases = [np.repeat(x[1], 1 + index // 2 % 2) for index, x in enumerate(X)]
    top = gpufx.ShapeWaveClassifier().fit(cases, y).explain_prediction([cases[3]]).iloc[0]
    assert (
        top["start"] < 2 * starts[3] + 48 and top["end"] > 2 * starts[3] and top["nearest"][0] == 3
    )
