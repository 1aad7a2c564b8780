import math

import numpy as np


def scales(n, voices):
    return 2 * 2 ** (np.arange((int(np.ceil(np.log2(n))) - 1) * voices + 1) / voices)


def transform(x, scales, omega0=2 * np.pi, unit_peak=False):
    """The periodic transform, by a DFT matrix."""
    n = len(x)
    k = np.arange(1, n // 2 + 1)
    basis = np.exp(2j * np.pi * (np.outer(k, np.arange(n)) % n) / n)  # large angles would round
    s = np.asarray(scales, float)[:, None]
    exponent = -((s * 2 * np.pi * k / n - omega0) ** 2) / 2
    if unit_peak:
        filters = np.exp(exponent - exponent.max(axis=1, keepdims=True))
    else:
        filters = np.sqrt(2 * np.pi * s) * np.pi**-0.25 * np.exp(exponent)
    return (filters * (basis.conj() @ x)) @ basis / n


def padded_transform(x, scales, omega0, pad):
    n, x = len(x), x - x.mean()
    if pad == "zeros":
        x = np.pad(x, (0, 2 ** (round(np.log2(n)) + 1) - n))
    elif pad == "reflect":
        x = np.pad(x, (0, n - 2), mode="reflect")
    return transform(x, scales, omega0)[:, :n]


def phase_variance(X, Y, scales, omega0=2 * np.pi, kind="wrapped"):
    """V (N, M, S), and where an angle is so near pi that it may fall to either side."""

    def phasors(x):
        w = transform(x, scales, omega0, unit_peak=True)
        return np.where(abs(w) > 1e-12 * np.linalg.norm(x), w, 1)

    left, right = (np.array([phasors(x) for x in side]) for side in (X, Y))
    theta = np.angle(left[:, None] * right[None].conj())
    if kind == "circular":
        return 2 * (1 - abs(np.exp(1j * theta).mean(axis=-1))), np.zeros(theta.shape[:3], bool)
    return theta.var(axis=-1, ddof=1), (abs(theta) > np.pi - 1e-5).any(axis=-1)


def amplitudes(X, scales, omega0=2 * np.pi):
    return np.array([2 * abs(transform(x, scales, omega0)).mean(1) / np.sqrt(scales) for x in X])


def terms(X, Y, scales, omega0=2 * np.pi, kind="wrapped", unit=True):
    """For (N, C, n) and (M, C, n): V, its doubt, and the squared gaps of G, in Y's unit."""
    V = doubt = gaps = 0
    for x, y in zip(X.swapaxes(0, 1), Y.swapaxes(0, 1), strict=True):
        variance, unsure = phase_variance(x, y, scales, omega0, kind)
        gap = amplitudes(x, scales, omega0)[:, None] - amplitudes(y, scales, omega0)[None]
        V, doubt = V + variance, doubt + np.where(unsure, 20, 1e-4)
        gaps = gaps + gap**2 / (y.var(axis=1).mean() if unit else 1)
    return V, doubt, gaps


def ranges(count):
    return [(start, end) for start in range(count) for end in range(start + 1, count + 1)]


def error_bounds(X, y, scales, omega0, folds, kind="wrapped", offset=2):
    """The fewest and the most errors of CWS, CWPV and CWED that V's tolerance allows."""
    V, doubt, gaps = terms(X, X, scales, omega0, kind)
    spans = ranges(len(scales))

    def sums(values):
        return np.array([values[..., start:end].sum(axis=-1) for start, end in spans])

    def floor(values):
        return np.where(values < 1e-4, 0, values)

    phase = sums(floor(V - doubt)), sums(floor(V + doubt))
    amplitude = np.sqrt(sums(gaps)) * (1 - 1e-5), np.sqrt(sums(gaps)) * (1 + 1e-5)
    joint = [(p[:, None] + offset) * (a + offset) for p, a in zip(phase, amplitude, strict=True)]
    allowed, wrong = folds[:, None] != folds, y[:, None] != y
    bounds = []
    for low, high in joint, phase, amplitude:
        nearest = allowed & (low <= np.where(allowed, high, np.inf).min(axis=-1, keepdims=True))
        bounds.append(((~(nearest & ~wrong).any(-1)).sum(-1), (nearest & wrong).any(-1).sum(-1)))
    return bounds


def dtw(x, y, window=None):
    """For (C, n) and (C, m). The band widens by the difference of the lengths."""
    n, m = x.shape[1], y.shape[1]
    total = np.full((n + 1, m + 1), np.inf)
    total[0, 0] = 0
    for i in range(n):
        for j in range(m):
            if window is None or min(m - n, 0) - window <= j - i <= max(m - n, 0) + window:
                step = min(total[i, j], total[i, j + 1], total[i + 1, j])
                total[i + 1, j + 1] = step + np.sum((x[:, i] - y[:, j]) ** 2)
    return np.sqrt(total[n, m])


def in_time(x, scale, name, order):
    """Torrence and Compo's equation 2, with their table 1's wavelets in the time domain."""
    eta = (np.arange(len(x)) - np.arange(len(x))[:, None]) / scale
    if name == "paul":
        norm = (2j) ** order * math.factorial(order) / math.sqrt(np.pi * math.factorial(2 * order))
        psi = norm * (1 - 1j * eta) ** -(order + 1) / 1j**order
    else:
        hermite = np.polynomial.HermiteE.basis(order)(eta)
        psi = -hermite * np.exp(-(eta**2) / 2) / math.sqrt(math.gamma(order + 0.5))
    return psi.conj() @ (x - x.mean()) / math.sqrt(scale)


def partial_coherence(rows, scales):
    """Of the first two rows given the third, from the inverse of the smoothed spectral matrix."""
    w, n = np.array([transform(x, scales) for x in rows]), rows.shape[1]
    lags = np.arange(n) - np.arange(n)[:, None] + n * np.arange(-3, 4)[:, None, None]
    windows = np.array([np.exp(-0.5 * (lags / s) ** 2).sum(axis=0) for s in scales])
    inverse = np.linalg.inv(np.einsum("isu,jsu,stu->stij", w, w.conj(), windows))
    squared = abs(inverse[..., 0, 1]) ** 2 / (inverse[..., 0, 0] * inverse[..., 1, 1]).real
    return squared, np.angle(-inverse[..., 0, 1])
