"""Closed forms that the cost tables and the refit share. The twin of kernels/shape_math.cuh."""

from typing import Any

import numpy as np

from gpufx.backend.constants import FAINT_CURVE, TRIANGULAR
from gpufx.backend.cpu.jit import helper
from gpufx.backend.cpu.simd import DOUBLES, splat, where

LANE_NUMBERS = np.arange(float(DOUBLES))


@helper
def residual(sst: Any, explained: Any, exact_fit: float) -> Any:
    """The cost of fits, lane by lane: never negative, and 0 under `exact_fit` of the SST."""
    cost = sst - explained
    return where(cost < sst * exact_fit, 0.0, cost)


@helper
def line_weight(m: float) -> float:
    """One over the squared norm of the centred sample index."""
    return 12.0 / (m * (m * m - 1.0)) if m > 1 else 0.0


@helper
def sinusoid_weights(m: float) -> tuple[float, float]:
    """One over the squared norms of the centred cosine and sine; 0 where they vanish."""
    if m < 4:
        return (0.375 if m == 3 else 0.0), 0.0
    return 1.0 / (0.5 * (m + 1.0) - 1.0 / m), 2.0 / (m - 1.0)


@helper
def last_knot(shape: int, m: int) -> int:
    return m - 1 if shape == TRIANGULAR else (m - 1) // 2


@helper
def knot_terms(shape: int, m: float, h: float) -> tuple[float, float, float, float]:
    """Coefficients for a knot on sample h >= 1, or between h - 1 and h.

    The regressor g_h is |k - h| / 2 for the triangle and max(h - k, k - (m - 1 - h), 0) for the
    trapezoid. With w_h = <y - mean, g_h>, p = w_(h-1) - alpha * w_h and q = w_h - beta * w_(h-1),
    the best such knot explains weight * w_h^2, plus kappa * p^2 where p and q have one sign.
    Returns weight, alpha, beta, kappa.
    """
    left, per_sample = h * (h + 1.0), 1.0 / m
    if shape == TRIANGULAR:
        rest = m - 1.0 - h
        right = rest * (rest + 1.0)
        total = 0.25 * (left + right)
        squares = (left * (2.0 * h + 1.0) + right * (2.0 * rest + 1.0)) * (1.0 / 24.0)
        raised, raised_total = h, 0.25 * left
    else:
        total = left
        squares = left * (2.0 * h + 1.0) * (1.0 / 3.0)
        raised, raised_total = 2.0 * h, left
    # Up to a constant, g_h - g_(h-1) is a step that raises `raised` samples by one.
    norm = squares - total * total * per_sample
    step_norm = raised * (m - raised) * per_sample
    overlap = raised_total - total * raised * per_sample
    weight = 1.0 / norm
    new_part = step_norm - overlap * overlap * weight
    if new_part < 1e-9 * step_norm:
        return weight, 0.0, 0.0, 0.0
    beta = (norm - overlap) / (norm - 2.0 * overlap + step_norm)
    return weight, 1.0 - overlap * weight, beta, 1.0 / new_part


@helper
def expm1(x: Any) -> Any:
    """``exp(x) - 1`` lane by lane, for abs(x) up to 70: a short series, then eight doublings."""
    x = expm1_series(x * (1.0 / 256), 12)
    for _ in range(8):
        x = x * (x + 2.0)
    return x


@helper
def expm1_series(x: Any, terms: int) -> Any:
    tail = splat(1.0)
    for term in range(terms, 1, -1):
        tail = 1.0 + x * (1.0 / term) * tail
    return x * tail


@helper
def between_knots(
    product: Any, slope: Any, norm: Any, overlap: Any, step_norm: Any
) -> tuple[Any, Any, Any]:
    """The best knot while it passes no sample, at any spacing.

    Moving the knot by x adds x times a step to the regressor g. With centred vectors, `product` is
    <y, g>, `slope` <y, step>, `norm` <g, g>, and `overlap` <g, step>. Returns p, q and the
    determinant: the best x is p / q, and explains (product * q + slope * p) / determinant.
    """
    p, q = slope * norm - product * overlap, product * step_norm - slope * overlap
    return p, q, norm * step_norm - overlap * overlap


@helper
def sinusoid_directions(cc: Any, cs: Any, ss: Any, count: Any) -> tuple[Any, Any, Any]:
    """Orthogonalise a centred cosine and sine with the products `cc`, `cs` and `ss`.

    Returns one over the cosine's squared norm, the share of it that leaves the sine, and one over
    the squared norm of what remains. A direction that hardly varies gets 0.
    """
    faint = count * FAINT_CURVE
    cosine_weight = where(faint < cc, 1.0 / cc, 0.0)
    share = cs * cosine_weight
    rest = ss - share * cs
    return cosine_weight, share, where(faint < rest, 1.0 / rest, 0.0)
