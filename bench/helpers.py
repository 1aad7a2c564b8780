"""Readers, generators, comparisons and plots, each at three sizes."""

import io
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import gpufx
from bench.estimators import SIZES, problem
from bench.harness import Job
from gpufx.io.delimited import _EXACT as EXACT


def readers():
    with tempfile.TemporaryDirectory() as folder:
        for count in SIZES:
            X, y = problem(count)
            rows, columns = Path(folder, "rows.csv"), Path(folder, "columns.csv")
            pd.DataFrame(X, y).to_csv(rows, header=False)
            time = pd.date_range("2024", periods=X.size, freq="s", name="time")
            pd.DataFrame({"level": X.ravel()}, time).to_csv(columns)
            yield Job(
                f"`read_dataset`, {count:,} of 128",
                partial(gpufx.read_dataset, rows),
                lambda read, X=X: np.array_equal(read[0], X),
                "pandas, told the layout",
                partial(pd.read_csv, rows, header=None, **EXACT),
            )
            for part in "TRAIN", "TEST":
                Path(folder, f"Set_{part}.csv").write_bytes(rows.read_bytes())
            yield Job(
                f"`fetch_ucr` from a folder, twice {count:,} of 128",
                partial(gpufx.fetch_ucr, "Set", folder),
                lambda read, X=X: np.array_equal(read[2], X),
                "pandas, told the layout",
                partial(pd.read_csv, rows, header=None, **EXACT),
                1 / 2,
            )
            yield Job(
                f"`read_series`, {X.size:,} dated rows",
                partial(gpufx.read_series, columns),
                lambda read, X=X: np.array_equal(read["level"], X.ravel()),
                "pandas, told the layout",
                partial(
                    pd.read_csv,
                    columns,
                    index_col=0,
                    parse_dates=True,
                    **EXACT,
                ),
            )


def generators():
    for make in (
        gpufx.datasets.make_cylinder_bell_funnel,
        gpufx.datasets.make_synthetic_control,
        gpufx.datasets.make_modulated,
    ):
        for count in SIZES:
            yield Job(
                f"`{make.__name__}`, {count:,} of 128",
                partial(make, count, length=128),
                lambda made, count=count: made[0].shape == (count, 128) and made[0].std() > 0,
                "NumPy's noise of that size",
                partial(np.random.default_rng(0).normal, size=(count, 128)),
            )


def functions():
    dtw, fft = map(gpufx.NearestNeighborClassifier, ("dtw", "fft"))
    for count in SIZES:
        X, y = problem(count)
        gappy, k = np.where(X > 7, np.nan, X), count // 6
        split = X[: 3 * k : 2], y[: 3 * k : 2], X[-k:], y[-k:]
        yield Job(
            f"`fill_gaps`, {count:,} of 128",
            partial(gpufx.fill_gaps, gappy),
            lambda filled, gappy=gappy: np.allclose(filled, interpolated(gappy)),
            "pandas `interpolate`",
            partial(interpolated, gappy),
        )
        yield Job(
            f"`chain_code_profile`, {count:,} of 128",
            partial(gpufx.chain_code_profile, X),
            lambda shares: np.isclose(shares.sum(), 1),
        )
        yield Job(
            f"`compare_classifiers`, {len(split[1]):,} of 128",
            partial(gpufx.compare_classifiers, dtw, fft, *split[:2], 2),
            lambda comparison: comparison.first.mean() > 1 / 3,
        )
        yield Job(
            f"`sharpshooter_gains`, {len(split[1]) + k:,} of 128",
            partial(gpufx.sharpshooter_gains, dtw, fft, *split, 2),
            lambda gains: min(gains) > 0,
        )


def interpolated(gappy):
    return pd.DataFrame(gappy.T).interpolate(limit_direction="both").T


def saved(draw):
    figure, file = Figure(), io.BytesIO()
    draw(figure.subplots())
    figure.savefig(file, format="png")
    return file.getvalue()


def plots():
    empty = saved(lambda _: None)
    for n in 100, 1000, 10_000:
        x, y = problem(200)[0].reshape(2, -1)[:, :n]
        gains = dict(enumerate(np.random.default_rng(0).uniform(0.8, 1.2, (n // 50, 2))))
        search = gpufx.scale_search(*problem(30), scales=np.geomspace(2, 64, round(n**0.5 / 2)))
        for name, draw in (
            (f"`Segmentation.plot`, {n:,} points", gpufx.segment(x).plot),
            (f"`WaveletTransform.plot`, {n:,} points", gpufx.cwt(x).plot),
            (f"`Coherence.plot`, {n:,} points", gpufx.coherence(x, y).plot),
            (f"`ScaleSearch.plot`, {len(search.scales)} scales", search.plot),
            (f"`plot_sharpshooter`, {len(gains)} sets", partial(gpufx.plot_sharpshooter, gains)),
        ):
            yield Job(
                f"{name}, to PNG",
                partial(saved, draw),
                lambda picture: len(picture) > len(empty),
                "empty axes",
                partial(saved, lambda _: None),
            )


JOBS = [readers, generators, functions, plots]
