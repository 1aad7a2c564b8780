"""Which training series become landmarks, and which are held out to calibrate."""

import hashlib
from typing import NamedTuple

import numpy as np

from gpufx.inputs.arrays import to_host
from gpufx.inputs.collection import Collection

_ENOUGH_HELD_OUT, _MOST_RESERVED = 200, 500
_FEW = 80  # cases, which can spare only a tenth


class Sample(NamedTuple):
    """Either all cases are landmarks and there are folds, or there is a reserve."""

    landmarks: np.ndarray
    folds: np.ndarray  # booleans (folds, landmarks): those that each holds out
    reserve: np.ndarray  # cases that are held out, and are no landmarks
    represents: np.ndarray  # for each of those, how many of its stratum it stands for

    def weights_in_fits(self, weights: np.ndarray) -> np.ndarray:
        """(folds + 1, landmarks): in each fold's fit, and in the final one."""
        return np.vstack([weights * ~self.folds, weights])


def draw(strata: np.ndarray, most: int, rng: np.random.RandomState) -> Sample:
    """For at `most` so many landmarks."""
    order = _in_turns(rng.permutation(len(strata)), strata, len(strata))
    folds = _folds(strata[order])
    if len(strata) <= most:
        return Sample(order, folds, order[:0], np.ones(0))
    reserve = _in_turns(order[folds[0]], strata, _MOST_RESERVED)
    landmarks, own = _in_turns(order[~np.isin(order, reserve)], strata, most), strata[reserve]
    represents = np.bincount(strata)[own] / np.bincount(own)[own]
    return Sample(landmarks, np.zeros((0, len(landmarks)), bool), reserve, represents)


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


def _in_turns(cases: np.ndarray, strata: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` of the cases. Strata take turns, so rare ones are kept whole.

    Any first part of the result has the strata in the shares of the whole.
    """
    chosen = cases[np.argsort(_turns(strata[cases]), kind="stable")[:most]]
    own = strata[chosen]
    return chosen[np.argsort(_turns(own) / np.bincount(own)[own], kind="stable")]


def _turns(strata: np.ndarray) -> np.ndarray:
    """How many of its stratum come before each."""
    order, turns = np.argsort(strata, kind="stable"), np.empty(len(strata), np.int64)
    turns[order] = np.arange(len(strata)) - np.searchsorted(strata[order], strata[order])
    return turns


def _folds(strata: np.ndarray) -> np.ndarray:
    """Booleans (folds, cases). Dealing by stratum balances them; the only one of its kind stays."""
    count = len(strata)
    folds = min(10 if count <= _FEW else 5, count)
    dealt = np.argsort(np.argsort(strata, kind="stable")) % folds
    needed = min(-(-_ENOUGH_HELD_OUT * folds // count), folds)
    return (dealt == np.arange(needed)[:, None]) & (np.bincount(strata)[strata] > 1)
