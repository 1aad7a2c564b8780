"""The bounds that spare the exact search most of its fits, against the full table."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpufx
from gpufx.structure.search import bounded
from tests import signals
from tests.reference import shapes

CLOSED = ["constant", "straight", "exponential", "triangular"]


@pytest.mark.parametrize("name", [*CLOSED, "trapezoidal"])
@given(y=signals.series(3, 40))
def test_a_segment_costs_no_less_than_its_inner_parts(name, y):
    costs, sst = gpufx.segment_costs(y, name), gpufx.segment_costs(y, "constant")
    slack = (2e-5 if name == "exponential" else 2e-8) * sst + 2e-12 * sst[0, -1]
    for left, right in [(1, 1), (0, 1), (1, 0)] if name in CLOSED else [(1, 1)]:
        i, j = np.triu_indices(len(y) + 1, left + right + 1)
        assert np.all(costs[i + left, j - right] <= costs[i, j] + slack[i, j])


@settings(max_examples=30)
@given(
    y=signals.series(30, 110),
    names=st.sampled_from(
        ["composite", "triangular", "trapezoidal", ["exponential", "trapezoidal"]]
    ),
    count=st.integers(1, 6) | st.sampled_from(["auto", "known"]),
    sizes=st.sampled_from([(1, None), (1, None), (5, None), (2, 70)]),
    chunk_bytes=st.sampled_from([100, 1 << 22]),
)
def test_bounds_change_no_end_and_no_shape(backend, y, names, count, sizes, chunk_bytes):
    options = {"shape": names, "min_size": sizes[0], "max_size": sizes[1], "n_segments": count}
    if count == "known":
        options |= {"n_segments": "auto", "noise": 0.05 * np.ptp(y) or 1}
    if count == 1:
        options["max_size"] = None
    X = np.stack([y, y[::-1]])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend, "chunk_bytes", chunk_bytes)
        patch.setattr("gpufx.structure.model._SHARED_STARTS", 1)
        expected = gpufx.segment(X, **options)
        patch.setattr(bounded, "_SHORTEST", 1)
        patch.setattr(bounded, "_WHITE", 1e9)
        actual = gpufx.segment(X, **options)
    assert np.array_equal(actual.ends, expected.ends)
    assert np.array_equal(actual.shapes, expected.shapes)


def test_few_segments_of_a_walk_are_fitted_and_the_answer_is_the_tables(monkeypatch):
    y, marked = np.random.default_rng(0).normal(size=600).cumsum(), []
    complete = bounded.complete_band
    monkeypatch.setattr(
        bounded, "complete_band", lambda *a: marked.append(a[-1].wanted.sum()) or complete(*a)
    )
    with gpufx.config_context(backend="numpy"):
        s, costs = gpufx.segment(y, 6), gpufx.segment_costs(y)
    assert 0 < 8 * sum(marked) < 0.2 * 600**2 / 2
    totals = shapes.least_totals(costs, 6)
    assert shapes.total(costs, s.ends) == pytest.approx(totals[-1], rel=1e-9)
    np.testing.assert_allclose(s.error_curve, totals, rtol=1e-9)


def test_white_noise_is_spared_the_bounds(monkeypatch):
    monkeypatch.setattr(bounded, "bounded_bands", None)
    assert gpufx.segment(np.random.default_rng(0).normal(size=500), 4).ends[-1] == 500
