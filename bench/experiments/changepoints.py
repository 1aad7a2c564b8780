"""How well default settings find changes: gpufx beside ruptures and skchange."""

import numpy as np
import pandas as pd

import gpufx
from bench.experiments.common import options, resume
from bench.harness import data_folder, print_row
from tests import logs

SEEDS = range(100, 120)  # none that the tests use


def standardised(X):
    """(time, channels) as the peers need it: no gaps, and a deviation of 1."""
    frame = pd.DataFrame(np.transpose(np.asarray(X, float))).interpolate(limit_direction="both")
    return ((frame - frame.mean()) / frame.std().replace(0, 1)).to_numpy()


def with_ruptures(X):
    import ruptures

    Z = standardised(X)
    return ruptures.KernelCPD("linear").fit(Z).predict(pen=3 * Z.shape[1] * np.log(len(Z)))


def with_skchange(X):
    from skchange.detectors import PELT

    Z = standardised(X)
    return [*np.ravel(PELT().fit(Z).predict(Z)), len(Z)]


METHODS = {
    "gpufx": lambda X: gpufx.segment(X, joint=np.ndim(X) == 2).ends,
    "ruptures": with_ruptures,
    "skchange": with_skchange,
    "no change": lambda X: [np.shape(X)[-1]],
}


def scores(name):
    find, data = METHODS[name], data_folder()
    right = [[logs.matches(find(x), ends) for x, ends in logs.generate(s).values()] for s in SEEDS]
    kinds = int(np.sum(np.mean(right, axis=0) >= 0.9))
    return [kinds, *logs.tcpd(data, find), logs.skab(data, find)]


if __name__ == "__main__":
    chosen = options(__doc__, list(METHODS))
    results = resume(chosen.results / "changepoints.jsonl", scores, [(n,) for n in chosen.names])
    kinds = f"Kinds right, of {len(logs.generate(0))}"
    print_row(["Method", kinds, "TCPD cover", "TCPD F1", "SKAB cover"], header=True)
    for (name,), (count, *figures) in results.items():
        print_row([name, count, *(f"{figure:.3f}" for figure in figures)])
