"""Checks of scalar parameters. Each error names the parameter, the rule and the value."""

import math
from collections.abc import Collection, Hashable
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T")


def check_integer(name: str, value: Any, minimum: int | None = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    if minimum is not None and int(value) < minimum:
        raise ValueError(f"{name} must be at least {minimum}, got {value}")
    return int(value)


def check_number(name: str, value: Any, *, zero: bool = False, below: float = math.inf) -> float:
    """Accept a finite positive number under `below`, and 0 if `zero` is set."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {value!r}")
    if not (0 < float(value) < below or (zero and value == 0)):
        lower = "at least 0" if zero else "positive"
        upper = "finite" if below == math.inf else f"below {below:g}"
        raise ValueError(f"{name} must be {lower} and {upper}, got {value}")
    return float(value)


def check_choice(name: str, value: T, choices: Collection[Any]) -> T:
    if not isinstance(value, Hashable) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")
    return value


def check_axis(axis: Any, dimensions: int) -> int:
    """The axis, counted from the end."""
    if not -dimensions <= check_integer("axis", axis, minimum=None) < dimensions:
        raise ValueError(f"axis must lie between {-dimensions} and {dimensions - 1}, got {axis}")
    return int(axis) % dimensions - dimensions
