"""Generated inputs that several test files share."""

import numpy as np
from hypothesis import strategies as st

from tests.reference import shapes

TEN_POINTS = [1, 2, 3, 6, 12, 24, 5, 5, 5, 5]
seeds = st.integers(0, 2**32 - 1)


@st.composite
def series(draw, min_size=1, max_size=10):
    """Small integers, which tie; noise; walks; and exact shapes, at any offset and scale."""
    n, rng = draw(st.integers(min_size, max_size)), np.random.default_rng(draw(seeds))
    kind = draw(st.sampled_from(["integers", "noise", "walk", "spike", *shapes.NAMES[1:]]))
    if kind in shapes.NAMES:
        values = shapes.curve(kind, rng.normal(), np.exp(rng.normal() * 2), rng.random(), n)
    else:
        values = {
            "integers": rng.integers(0, 3, n).astype(float),
            "noise": rng.normal(size=n),
            "walk": rng.normal(size=n).cumsum(),
            "spike": rng.standard_cauchy(n) ** 3,
        }[kind]
    return (values + draw(st.sampled_from([0, 1e3]))) * draw(st.sampled_from([1, 1e-9, 1e7]))


def clear_changes(rng, names):
    """Unit noise on the named shapes, each far from the simpler ones and set off by a jump."""
    parts, level = [], 0.0
    for name in names:
        m, size = rng.integers(40, 70), rng.choice([-1, 1]) * rng.uniform(15, 25)
        parameters = {
            "constant": (0, 0, 0),
            "straight": (0, size, 0),
            "exponential": (size / 50, 50, 0),
            "sinusoidal": (abs(size) / 2, rng.uniform(-3, 3), 0),
            "triangular": (0, 2 * size, rng.uniform(0.3, 0.7)),
            "trapezoidal": (0, 4 * size, rng.uniform(0.4, 0.6)),
        }[name]
        part = shapes.curve(name, *parameters, m)
        parts.append(part - part[0] + level)
        level = parts[-1][-1] + rng.choice([-1, 1]) * rng.uniform(10, 20)
    clean = np.concatenate(parts)
    return clean + rng.normal(size=len(clean))


def noise(seed, count, n=64):
    """White noise for an even seed, random walks for an odd one."""
    X = np.random.default_rng(seed).normal(size=(count, n))
    return X.cumsum(axis=1) if seed % 2 else X


def related(kind, channels, count=140, n=96):
    """The class is the sign of the lag, or of the correlation, of the first and last channel."""
    rng, y = np.random.default_rng(0), np.arange(count) % 2
    X, sign = rng.normal(size=(count, channels, n)), 2 * y[:, None] - 1
    if kind == "lag":
        angles = 2 * np.pi * np.arange(n) / 16 + rng.uniform(0, 7, (count, 1))
        X[:, 0] += 1.5 * np.sin(angles)
        X[:, -1] += 1.5 * np.sin(angles - sign * np.pi / 4)
    else:
        X[:, -1] = 0.6 * sign * X[:, 0] + 0.8 * X[:, -1]
    return X, y
