"""`segment` with no options, on awkward times, and on long series beside skchange."""

from functools import partial
from unittest.mock import patch

import numpy as np

import gpufx
from bench.harness import Job, walks
from tests import logs
from tests.reference import shapes

MILLION = 1_000_000


def same_ends(expected):
    return lambda s: np.array_equal(s.ends, expected.ends)


def changing(n, changes, names=shapes.NAMES):
    """Unit noise on random shapes that a jump sets apart, and their ends."""
    rng = np.random.default_rng(changes)
    ends = np.append(np.sort(rng.choice(np.arange(50, n, 50), changes, replace=False)), n)
    parts, level = [], 0.0
    for size in np.diff(ends, prepend=0):
        name, height = rng.choice(names), rng.choice([-1, 1]) * rng.uniform(10, 20)
        a, b = {"exponential": (height, 0.02), "sinusoidal": (height / 2, 1)}.get(name, (0, height))
        curve = shapes.curve(name, a, b, 0.4, size)
        parts.append(curve - curve[0] + level)
        level = parts[-1][-1] - np.copysign(rng.uniform(10, 20), parts[-1][-1])
    return np.concatenate(parts) + rng.normal(size=n), ends


def finds(ends):
    return lambda s: np.isin(ends, s.ends).mean() > 0.9 and s.n_segments < 1.1 * len(ends)


def fpop(x):
    from skchange.detectors import FPOP

    return FPOP(penalty=3 * np.log(len(x) + 1)).fit(x[:, None]).predict(x[:, None])


def no_options():
    for count, n in (1, 150), (1, 2000), (1000, 150):
        X = np.repeat([0, 6, 1, 8, 2], n // 5) + np.random.default_rng(n).normal(size=(count, n))
        yield Job(
            f"`segment`, no options, {count:,} of {n:,}",
            partial(gpufx.segment, X),
            lambda s: np.mean(s.counts == 5) > 0.9,
            "a given count",
            partial(gpufx.segment, X, 5),
        )


def uneven():
    for count, n in (200, 150), (1, 1000):
        X, rng = walks(count, n), np.random.default_rng(0)
        forms = {
            "a tenth missing": (np.where(rng.random(X.shape) < 0.1, np.nan, X), None),
            "irregular times": (X, rng.uniform(0.5, 1.5, n).cumsum()),
        }
        for name, (Y, times) in forms.items():
            yield Job(
                f"`segment`, 6 segments, {name}, {count} of {n:,}",
                partial(gpufx.segment, Y, 6, times=times),
                lambda s, Y=Y: np.allclose(np.nansum((s.reconstruct() - Y) ** 2, axis=1), s.error),
                "complete and even",
                partial(gpufx.segment, X, 6),
            )


def bounds():
    def unbounded(x):
        with patch("gpufx.structure.search.bounded.pays", return_value=False):
            return gpufx.segment(x, 8, exact=True)

    series = {f"a walk of {n:,}": walks(n) for n in (500, 1000, 2000, 4000)}
    for name, x in (series | {"white noise of 1,000": np.diff(walks(1001))}).items():
        run, peer = partial(gpufx.segment, x, 8, exact=True), partial(unbounded, x)
        name = f"`segment`, exact, 8 segments, {name}"
        yield Job(name, run, same_ends(peer()), "without bounds", peer)


def long_series():
    for changes in 10, 1000:
        x, ends = changing(MILLION, changes)
        levels, _ = changing(MILLION, changes, ["constant"])
        fpop(levels[:100])
        yield Job(
            f"`segment`, no options, a million with {changes:,} changes of shape",
            partial(gpufx.segment, x),
            finds(ends),
            "skchange `FPOP`, levels only",
            partial(fpop, levels),
        )
    longer, ends = changing(10 * MILLION, 1000)
    name, run = "The same, ten million", partial(gpufx.segment, longer)
    yield Job(name, run, finds(ends), "one million", partial(gpufx.segment, x))


def level_changes():
    for changes in 0, 10, 10_000:
        x, _ = changing(MILLION, changes, ["constant"])
        yield Job(
            f"`segment`, constant, `noise=1`, a million with {changes:,} changes",
            partial(gpufx.segment, x, shape="constant", noise=1),
            lambda s, x=x: logs.matches(s.ends[:-1], np.ravel(fpop(x)), margin=0),
            "skchange `FPOP`",
            partial(fpop, x),
        )


JOBS = [no_options, uneven, bounds, long_series, level_changes]
