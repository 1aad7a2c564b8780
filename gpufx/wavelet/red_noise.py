"""The null hypothesis of the significance tests: a first-order autoregressive process."""

import math
from typing import Any

import numpy as np

from gpufx.inputs.arrays import Array, namespace, to_host
from gpufx.wavelet.filter_bank import FilterBank


def moments(centred: Array) -> tuple[Array, Array]:
    """The variance and the lag-1 autocorrelation of (..., n) series without their means."""
    xp, n = namespace(centred), centred.shape[-1]
    centred = xp.astype(centred, xp.float64, copy=False)
    variance = xp.mean(centred * centred, axis=-1)
    covariance = xp.sum(centred[..., 1:] * centred[..., : n - 1], axis=-1) / n
    return variance, covariance / xp.where(variance > 0, variance, 1.0)


def check_lag1(lag1: Any, estimate: Array) -> np.ndarray:
    """The user's autocorrelation, else the estimate, in the estimate's shape."""
    values = to_host(estimate if lag1 is None else lag1)
    if values.dtype.kind not in "iuf" or not np.all(np.abs(values) < 1):
        raise ValueError(f"lag1 must lie between -1 and 1, got {lag1!r}")
    return np.broadcast_to(values, estimate.shape)


def mean_power(bank: FilterBank, variance: Array, lag1: np.ndarray) -> np.ndarray:
    """(..., S): the process's expected wavelet power at each scale."""
    alpha, cosine = lag1[..., None], np.cos(2 * math.pi * bank.dt / bank.periods)
    return to_host(variance)[..., None] * (1 - alpha**2) / (1 + alpha**2 - 2 * alpha * cosine)


def surrogate(rng: np.random.Generator, lag1: float, n: int) -> np.ndarray:
    """A stationary realisation, with innovations of variance 1."""
    from scipy.signal import lfilter

    innovations = rng.standard_normal(n)
    innovations[0] /= math.sqrt(1 - lag1**2)
    return lfilter([1.0], [1.0, -lag1], innovations)
