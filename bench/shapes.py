"""Segmentation beside ruptures."""

from functools import partial

import numpy as np

import gpufx
from bench.harness import Job, olszewski, ucr, walks
from tests.reference import shapes


def consistent(s):
    """The reported error is that of the reported curves."""
    return np.allclose(((s.reconstruct() - s.series) ** 2).sum(axis=-1), s.error, rtol=1e-6)


def knot_operations(X):
    return 2 * 12 * len(X) * X.shape[1] ** 3 / 4


def dynp(X, segments):
    import ruptures

    for x in X:
        design = np.column_stack([x, np.arange(len(x)), np.ones(len(x))])
        ruptures.Dynp("linear", jump=1).fit(design).predict(segments - 1)


def composite_job(name, X, segments=6):
    def check(s):
        return consistent(s) and np.all(s.error <= gpufx.segment(X, segments, "straight").error)

    some = X[:3]
    dynp(X[:1, :20], 2)  # it loads ruptures
    return Job(
        f"`segment`, composite, {segments} segments, {name}",
        partial(gpufx.segment, X, segments),
        check,
        "ruptures `Dynp`, lines only",
        partial(dynp, some, segments),
        len(some) / len(X),
        knot_operations(X),
    )


def composite():
    yield composite_job("1 series of 100", walks(1, 100), 4)
    for count in 200, 2000:
        yield composite_job(f"{count:,} of 150", walks(count, 150))


def real_data():
    yield composite_job("GunPoint, 200 of 150", np.vstack(ucr("GunPoint")[::2]))
    yield composite_job(
        "Wafer 405 nm, 1,194 cut to 104", np.array([x[0, :104] for x in olszewski("Wafer")[0]])
    )


def constant():
    import ruptures

    def peer(x, **stop):
        return ruptures.KernelCPD("linear", min_size=1).fit(x).predict(**stop)

    for n in 200, 2000, 10_000:
        x = walks(n)
        yield Job(
            f"`segment`, constant, 10 segments, {n:,} points",
            partial(gpufx.segment, x, 10, "constant"),
            lambda s, x=x: s.ends.tolist() == peer(x, n_bkps=9),
            "ruptures `KernelCPD`",
            partial(peer, x, n_bkps=9),
            operations=2 * (5 + 2 * 8) * n**2 / 2,
        )
    for length in 100, 5000:
        x = np.arange(100_000) // length % 2 * 6 + np.random.default_rng(0).normal(size=100_000)
        yield Job(
            f"`segment`, constant, `noise=1`, 100,000 points with steps every {length:,}",
            partial(gpufx.segment, x, shape="constant", noise=1),
            lambda s, length=length: s.n_segments == 100_000 // length,
            "`KernelCPD` with a penalty",
            partial(peer, x, pen=35),
        )


def tables():
    for count, n in (1, 50), (20, 150), (200, 150):
        X = walks(count, n)
        yield Job(
            f"`segment_costs`, {count} of {n}",
            partial(gpufx.segment_costs, X),
            lambda costs, X=X: np.isclose(
                costs[-1, 0, -1], shapes.cost("composite", X[-1]), rtol=1e-4
            ),
            operations=knot_operations(X),
        )


JOBS = [composite, real_data, constant, tables]
