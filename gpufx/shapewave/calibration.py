"""Joins the experts' scores, by how they did on cases that they had not seen."""

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax

# How firmly the experts are held to an equal say, in cases.
_CLASS_FIRMNESS, _TARGET_FIRMNESS = 4.0, 30.0
_FACTORS = np.log(0.02), np.log(64)
_CHANCE_GAIN = 1.5  # in log likelihood, from fitting a few numbers to noise, with a margin
_LEAST_GAIN = 3.0  # which a regression on noise reaches about once in twenty
LEAST_TRUST = 0.05  # above 0, so that the likeliest class stays so


def beyond_chance(gain: float) -> float:
    """The share of a `gain` in log likelihood that chance does not account for."""
    return max(1 - _CHANCE_GAIN / max(gain, 1e-9), LEAST_TRUST)


def class_factors(
    scores: np.ndarray, codes: np.ndarray, weights: np.ndarray, log_priors: np.ndarray
) -> tuple[np.ndarray, float]:
    """The factors on held-out `scores` (E, N, classes) and on the priors, by least log loss."""
    experts, count, classes = scores.shape
    if not count:
        return np.ones(experts), 0.0
    # Smoothed, so that a flawless record on few cases is not taken for certainty.
    labels = weights[:, None] * (count * np.eye(classes)[codes] + 1 / classes) / (count + 1)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        factors, apart, prior = np.exp(values[:-1]), values[:-1] - values[:-1].mean(), values[-1]
        logs = log_softmax(np.einsum("e,enc->nc", factors, scores) + prior * log_priors, axis=1)
        misses = weights[:, None] * np.exp(logs) - labels
        slopes = factors * np.einsum("enc,nc->e", scores, misses) + _CLASS_FIRMNESS * apart
        value = -np.sum(labels * logs) + (_CLASS_FIRMNESS * apart @ apart + prior**2) / 2
        return value, np.r_[slopes, misses.sum(axis=0) @ log_priors + prior]

    start, bounds = np.r_[np.ones(experts), 0], [_FACTORS] * experts + [(0, 1)]
    best = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-7)
    trust = beyond_chance(-np.sum(labels * log_softmax(log_priors)) - best.fun)
    return trust * np.exp(best.x[:-1]), trust * best.x[-1] + 1 - trust


def target_factors(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The factors (E, P) on held-out `scores` (E, P, N, T) with the least squared error.

    None is negative, and all are drawn towards their mean as far as the errors leave doubt.
    """
    shape, fits = scores.shape[:2], scores.shape[0] * scores.shape[1]
    root = np.sqrt(weights)[:, None]
    columns, wanted = (scores * root).reshape(fits, -1).T, (targets * root).ravel()
    if not columns.any():
        return np.full(shape, 1 / fits)
    noise = np.min(np.mean((columns.T - wanted) ** 2, axis=1))
    apart = np.sqrt(_TARGET_FIRMNESS * noise) * (np.eye(fits) - 1 / fits)
    factors, left = nnls(np.vstack([columns, apart]), np.r_[wanted, np.zeros(fits)])
    gain = len(weights) / 2 * np.log((wanted @ wanted + 1e-30) / (left**2 + 1e-30))
    # The folds saw fewer cases, so their factors err low already: only noise is shrunk further.
    return (1 if gain > _LEAST_GAIN else LEAST_TRUST) * factors.reshape(shape)
