"""The largest jobs that the docs promise."""

from functools import partial

import numpy as np

import gpufx
from bench.harness import Job, walks
from bench.shapes import consistent


def segmentation():
    for name, n, options in (
        ("constant, 10 segments", 100_000, {"n_segments": 10, "shape": "constant"}),
        ("composite, 10 segments", 5000, {"n_segments": 10}),
        ("composite, 500 segments, `max_size=200`", 50_000, {"n_segments": 500, "max_size": 200}),
    ):
        yield Job(
            f"`segment`, exact, {name}, {n:,} points",
            partial(gpufx.segment, walks(n), **options, exact=True),
            consistent,
            "",
        )


def collections():
    make = partial(gpufx.datasets.make_cylinder_bell_funnel, random_state=0)
    X, y = make(100_000)
    run = partial(gpufx.StructureFeatures().fit_transform, X)
    yield Job("`StructureFeatures`, 100,000 of 128", run, lambda F: np.all(F[:, -2] == 128), "")
    run = partial(gpufx.scale_search, X[:5000], y[:5000])
    yield Job("`scale_search`, 5,000 of 128", run, lambda result: result.best.error < 0.05, "")
    for count, n in (20_000, 128), (200, 10_000):
        X, y = make(count + 30, n)
        yield Job(
            f"`ShapeWaveClassifier.fit`, {count:,} of {n:,}",
            partial(gpufx.ShapeWaveClassifier().fit, X[30:], y[30:]),
            lambda model, X=X, y=y: model.score(X[:30], y[:30]) > 0.9,
            "",
        )


JOBS = [segmentation, collections]
