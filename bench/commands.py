"""Start-up and the command line, each in a new process."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
import pandas as pd

import gpufx
from bench.harness import Job


def python(*arguments, **environment):
    command, environment = [sys.executable, *arguments], {**os.environ, **environment}
    return subprocess.run(
        command, env=environment, check=True, capture_output=True, text=True
    ).stdout


def job(name, expected, *arguments):
    def check(output):
        return expected in output

    baseline = partial(python, "-c", "import numba, pandas")
    return Job(
        name,
        partial(python, *arguments),
        check,
        "importing Numba and pandas",
        baseline,
        traced=False,
    )


def start_up():
    yield job("`import gpufx`", "", "-c", "import gpufx")
    script = "import gpufx; print(gpufx.segment([1, 1, 1, 5, 5], 2, 'composite').ends)"
    yield job("The first `segment`", "5]", "-c", script)

    def cold_demo():
        with tempfile.TemporaryDirectory() as folder:
            return python(
                "-m", "gpufx", "demo", "--plot", f"{folder}/demo.png", NUMBA_CACHE_DIR=folder
            )

    yield Job(
        "`gpufx demo`, compiling every loop",
        cold_demo,
        lambda out: "Saved" in out,
        "",
        traced=False,
    )


def commands():
    yield job("`gpufx info`", "backend", "-m", "gpufx", "info")
    with tempfile.TemporaryDirectory() as folder:
        log, cases = f"{folder}/log.csv", f"{folder}/cases.csv"
        for count in 10, 100, 1000:
            n, (X, y) = 10 * count, gpufx.datasets.make_cylinder_bell_funnel(count, random_state=0)
            pd.DataFrame(X, y).to_csv(cases, header=False)
            pd.DataFrame({"x": X.ravel()[:n], "y": X.ravel()[-n:]}, np.arange(n)).to_csv(log)
            for size, expected, *arguments in (
                (f"{n:,} points", "constant", "segment", log, "-c", "x"),
                (
                    f"{n:,} points, 30 surrogates",
                    "significant",
                    "coherence",
                    log,
                    "--surrogates",
                    "30",
                ),
                (f"{count:,} of 128", "features", "features", cases),
                (f"{count:,} of 128, twice", "Accuracy 1.0", "classify", cases, cases),
                (f"{count:,} of 128", "Saved", "fit", cases, "-o", f"{folder}/model.gpufx"),
                (f"{count:,} of 128", "Accuracy 1.0", "predict", f"{folder}/model.gpufx", cases),
            ):
                yield job(f"`gpufx {arguments[0]}`, {size}", expected, "-m", "gpufx", *arguments)


JOBS = [start_up, commands]
