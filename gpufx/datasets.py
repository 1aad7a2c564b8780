"""Generated problems. Each returns series (cases, time) and labels, with the classes in turn."""

from typing import Any

import numpy as np

from gpufx._parameters import check_choice, check_integer, check_number

Problem = tuple[np.ndarray, np.ndarray]


def make_cylinder_bell_funnel(
    n_cases: int = 90, length: int = 128, random_state: Any = None
) -> Problem:
    """Saito's problem: a plateau, a rising ramp or a falling ramp at a random place, in noise.

    Examples
    --------
    >>> X, y = gpufx.datasets.make_cylinder_bell_funnel(4)
    >>> X.shape, y.tolist()
    ((4, 128), ['cylinder', 'bell', 'funnel', 'cylinder'])
    """
    rng, time, codes = _start(n_cases, length, 3, random_state)
    onset = rng.uniform(1 / 8, 1 / 4, (n_cases, 1)) * length
    u = (time - onset) / (rng.uniform(1 / 4, 3 / 4, (n_cases, 1)) * length)
    event = np.choose(codes[:, None], [np.ones_like(u), u, 1 - u]) * ((u >= 0) & (u <= 1))
    X = rng.normal(6, 1, (n_cases, 1)) * event + rng.normal(size=u.shape)
    return X, np.array(["cylinder", "bell", "funnel"])[codes]


def make_synthetic_control(
    n_cases: int = 120, length: int = 60, random_state: Any = None
) -> Problem:
    """Alcock and Manolopoulos's six control-chart patterns.

    Examples
    --------
    >>> gpufx.datasets.make_synthetic_control(3)[1].tolist()
    ['normal', 'cyclic', 'increasing']
    """
    rng, time, codes = _start(n_cases, length, 6, random_state)

    def draw(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, (n_cases, 1))

    cycle, trend = draw(10, 15) * np.sin(2 * np.pi * time / draw(10, 15)), draw(0.2, 0.5) * time
    shift = draw(7.5, 20) * (time >= draw(length / 3, 2 * length / 3))
    pattern = np.choose(codes[:, None], [0 * cycle, cycle, trend, -trend, shift, -shift])
    names = ["normal", "cyclic", "increasing", "decreasing", "upward shift", "downward shift"]
    return 30 + 2 * rng.uniform(-3, 3, pattern.shape) + pattern, np.array(names)[codes]


def make_modulated(
    n_cases: int = 60,
    kind: str = "FM",
    length: int = 256,
    period: float = 16.0,
    noise: float = 0.3,
    random_state: Any = None,
) -> Problem:
    """Noisy waves of about `period` samples, whose classes differ in a known way.

    "AM" has a weak and a strong class. "FM" has one that speeds up and one that slows down, with
    equal spectra. "mixed" has the four combinations.

    Examples
    --------
    >>> gpufx.datasets.make_modulated(2, "AM")[1].tolist()
    ['weak', 'strong']
    """
    names = {"AM": ["weak", "strong"], "FM": ["faster", "slower"]}
    names["mixed"] = [f"{size} {pace}" for pace in names["FM"] for size in names["AM"]]
    rng, time, codes = _start(
        n_cases, length, len(names[check_choice("kind", kind, names)]), random_state
    )
    size, sweep = rng.uniform(0.8, 1.2, n_cases), rng.uniform(-0.3, 0.3, n_cases)
    if kind != "FM":
        size *= 1 + codes % 2
    if kind != "AM":
        sweep = np.where(codes // (2 if kind == "mixed" else 1), -0.3, 0.3)
    cycles = time * (1 + sweep[:, None] * (time / length - 1)) / check_number("period", period)
    wave = np.sin(2 * np.pi * (cycles + rng.normal(0, 0.03, (n_cases, 1))))
    X = size[:, None] * wave + check_number("noise", noise, zero=True) * rng.normal(size=wave.shape)
    return X, np.array(names[kind])[codes]


def _start(
    n_cases: int, length: int, classes: int, random_state: Any
) -> tuple[np.random.Generator, np.ndarray, np.ndarray]:
    time, cases = np.arange(check_integer("length", length)), check_integer("n_cases", n_cases)
    return np.random.default_rng(random_state), time, np.arange(cases) % classes
