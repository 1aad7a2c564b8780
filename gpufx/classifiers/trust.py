"""How far votes, leaves and neighbours deserve to be taken as probabilities."""

from collections.abc import Callable

import numpy as np

from gpufx.shapewave.calibration import LEAST_TRUST, beyond_chance

_FOLDS, _ENOUGH = 4, 100  # held-out cases


def tempered(shares: np.ndarray, trust: float) -> np.ndarray:
    """Shares (cases, classes), drawn towards equal odds. The likeliest class stays so."""
    return trust * shares + (1 - trust) / shares.shape[1]


def trust_in(shares: np.ndarray, codes: np.ndarray) -> float:
    """The trust with the least log loss on held-out `shares`, whose classes were `codes`."""
    count, classes = shares.shape
    trusts = np.linspace(0, count / (count + 1), 200)[:, None]
    gains = np.log1p(trusts * (classes * shares[np.arange(count), codes] - 1)).sum(axis=1)
    return max(float(trusts[gains.argmax(), 0]) * beyond_chance(gains.max()), LEAST_TRUST)


def cross_validated_trust(
    codes: np.ndarray, classes: int, shares_of: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> float:
    """`shares_of(train, test)` fits anew, and gives a column for each class among `train`."""
    if len(codes) < _FOLDS:
        return 0.5  # too few to tell
    dealt, shares, truth = np.argsort(np.argsort(codes, kind="stable")) % _FOLDS, [], []
    for fold in range(min(-(-_ENOUGH * _FOLDS // len(codes)), _FOLDS)):
        train, test = np.flatnonzero(dealt != fold), np.flatnonzero(dealt == fold)
        test = test[:: max(len(test) // _ENOUGH, 1)]
        shares.append(np.zeros((len(test), classes)))
        shares[-1][:, np.unique(codes[train])] = shares_of(train, test)
        truth.append(codes[test])
    return trust_in(np.vstack(shares), np.concatenate(truth))
