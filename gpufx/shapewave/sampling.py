"""Which training series become landmarks, and which of those are held out to calibrate."""

import hashlib

import numpy as np

from gpufx.inputs.arrays import to_host
from gpufx.inputs.collection import Collection

CALIBRATED = 600  # landmarks; the cost of a fold grows with their cube
_ENOUGH_HELD_OUT = 240
_FEW = 80  # landmarks, which can spare only a tenth


def distinct_rows(
    series: Collection, targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of equal cases, in an order of their own, and their summed weights.

    So the order of the training set changes nothing, and no copy is held out beside its original.
    """
    cases = series.cases if isinstance(series.cases, list) else to_host(series.cases)
    rows = np.flatnonzero(weights)
    keys = [
        hashlib.sha256((cases[row] + 0.0).tobytes() + targets[row].tobytes()).digest()[:16]
        for row in rows
    ]
    _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first], np.bincount(copies, weights[rows])


def choose_landmarks(strata: np.ndarray, most: int, rng: np.random.RandomState) -> np.ndarray:
    """Up to `most` indices. Strata take turns, so rare ones are kept whole.

    Any first part of the result has the strata in the shares of the whole.
    """
    chosen = rng.permutation(len(strata))
    chosen = chosen[np.argsort(_turns(strata[chosen]), kind="stable")[:most]]
    own = strata[chosen]
    return chosen[np.argsort(_turns(own) / np.bincount(own)[own], kind="stable")]


def _turns(strata: np.ndarray) -> np.ndarray:
    """How many of its stratum come before each."""
    order, turns = np.argsort(strata, kind="stable"), np.empty(len(strata), np.int64)
    turns[order] = np.arange(len(strata)) - np.searchsorted(strata[order], strata[order])
    return turns


def held_out(strata: np.ndarray) -> np.ndarray:
    """Booleans (folds, cases). Dealing by stratum balances them; the only one of its kind stays."""
    count = len(strata)
    folds = min(10 if count <= _FEW else 5, count)
    dealt = np.argsort(np.argsort(strata, kind="stable")) % folds
    needed = min(-(-_ENOUGH_HELD_OUT * folds // count), folds)
    return (dealt == np.arange(needed)[:, None]) & (np.bincount(strata)[strata] > 1)
