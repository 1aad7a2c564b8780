from itertools import combinations, pairwise

import numpy as np

NAMES = ["constant", "straight", "exponential", "sinusoidal", "triangular", "trapezoidal"]


def local_time(m):
    return np.arange(m) / max(m - 1, 1)


def curve(name, a, b, c, m):
    """On m even samples, or at the local times m."""
    u = local_time(m) if np.ndim(m) == 0 else m
    if name == "exponential":
        return a * b**u + c
    if name == "sinusoidal":
        return a * np.sin(2 * np.pi * u + b) + c
    if name == "triangular":
        return a + b * (c - abs(u - c))
    if name == "trapezoidal":
        return a + b * np.minimum(np.minimum(u, 1 - u), (1 - c) / 2)
    return a + b * u * (name == "straight")


def sst(y):
    return float(np.sum((y - np.mean(y)) ** 2))


def cost(name, y, times=None):
    """Linear shapes by lstsq; the others by zooming in on every cell of their third parameter.

    NaN does not count, but local time still runs from the first sample to the last.
    """
    if name == "composite":
        return min(cost(each, y, times) for each in NAMES)
    y = np.asarray(y, float)
    u = local_time(len(y)) if times is None else (times - times[0]) / (np.ptp(times) or 1)
    y, u = y[~np.isnan(y)], u[~np.isnan(y)]
    if len(y) < 2:
        return 0.0
    y = y - y[0]
    linear = {
        "constant": [],
        "straight": [u],
        "sinusoidal": [np.sin(2 * np.pi * u), np.cos(2 * np.pi * u)],
    }
    if name in linear:
        design = np.column_stack([np.ones(len(y)), *linear[name]])
        return float(np.sum((y - design @ np.linalg.lstsq(design, y, rcond=1e-10)[0]) ** 2))
    if name == "exponential":
        side = np.r_[1e-4, np.linspace(0.5, 16, 32)]
        cells = np.r_[list(pairwise(side)), list(pairwise(-side))]
        return _zoom(lambda rate: np.expm1(rate * (u - u[0])) / rate, cells, y)
    corners = np.unique([0, 1, *(u if name == "triangular" else abs(1 - 2 * u))])
    return _zoom(lambda c: curve(name, 0, 1, c, u), np.array(list(pairwise(corners))), y)


def _zoom(regressor, cells, y):
    low, high = cells.T
    y, rows = y - y.mean(), np.arange(len(cells))
    for _ in range(9):
        trials = np.linspace(low, high, 17, axis=1)
        g = regressor(trials[..., None])
        g = g - g.mean(axis=-1, keepdims=True)
        norm = np.sum(g * g, axis=-1)
        gain = g @ y / np.where(norm > 1e-18, norm, np.inf)
        errors = np.sum((y - gain[..., None] * g) ** 2, axis=-1)
        best = errors.argmin(axis=1)
        low, high = trials[rows, np.maximum(best - 1, 0)], trials[rows, np.minimum(best + 1, 16)]
    return float(errors.min())


def table(name, y, times=None):
    result = np.full((len(y) + 1,) * 2, np.inf)
    for i, j in combinations(range(len(y) + 1), 2):
        result[i, j] = cost(name, y[i:j], None if times is None else times[i:j])
    return result


def every_partition(n, count, min_size=1, max_size=None):
    for breaks in combinations(range(1, n), count - 1):
        sizes = np.diff([0, *breaks, n])
        if min_size <= sizes.min() and sizes.max() <= (max_size or n):
            yield (*breaks, n)


def total(costs, ends):
    return sum(costs[i, j] for i, j in pairwise([0, *ends]))


def least_totals(costs, top, min_size=1, max_size=None):
    """The textbook recurrence, for tables too large to enumerate."""
    size = -np.subtract.outer(*[np.arange(len(costs))] * 2)
    costs = np.where((size >= min_size) & (size <= (max_size or len(costs))), costs, np.inf)
    best, totals = costs[0], []
    for _ in range(top):
        totals.append(best[-1])
        best = (best[:, None] + costs).min(axis=0)
    return np.array(totals)


def knee(values):
    """Where the second of two lines starts."""
    errors = [
        cost("straight", values[:k]) + cost("straight", values[k:]) for k in range(1, len(values))
    ]
    return 1 + int(np.argmax(errors <= np.min(errors) + 1e-12 * sst(values)))
