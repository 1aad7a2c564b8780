"""How well each shape fits sliding windows of a few lengths."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from gpufx.backend import Backend
from gpufx.inputs.arrays import Array
from gpufx.profiles.pooling import Response, Subject, sources
from gpufx.structure.shapes import SHAPES, curve

_WINDOWS = 14
_STARTS_PER_WINDOW = 16
# A shape, the names of its two directions, and the (a, b, c) that are tried for the first.
_FAMILIES = (
    ("straight", "rise", "fall", [(0, 1, 0)]),
    ("exponential", "take-off", "drop-off", [(1, math.exp(r), 0) for r in (3, 6, 12)]),
    ("exponential", "saturation", "decay", [(-1, math.exp(-r), 0) for r in (3, 6, 12)]),
    ("sinusoidal", "up-down", "down-up", [(1, phase, 0) for phase in (-0.5, 0, 0.5)]),
    ("sinusoidal", "hump", "dip", [(1, phase - math.pi / 2, 0) for phase in (-0.5, 0, 0.5)]),
    ("triangular", "peak", "valley", [(0, 1, apex) for apex in (0.3, 0.4, 0.5, 0.6, 0.7)]),
    ("trapezoidal", "plateau", "trough", [(0, 1, width) for width in (0.4, 0.6, 0.8)]),
)
_EDGES = np.cumsum([0, *(len(family[3]) for family in _FAMILIES)]).tolist()
_FLAT = 1e-6  # of the series' variance; a window with less has no shape


def responses(backend: Backend, rows: Array) -> Iterator[Response]:
    xp, (count, n) = backend.xp, rows.shape
    floor = xp.astype(_FLAT * xp.var(rows, axis=1), xp.float32) + 1e-30
    for source, centred, mean in sources(backend, rows):
        for m in np.unique(np.geomspace(4, max(0.8 * n, 4), _WINDOWS).round().astype(int)).tolist():
            windows = xp.take(centred, backend.asarray(_window_samples(n, m)), axis=0)
            windows = xp.reshape(windows, (m, -1))
            level = xp.mean(windows, axis=0)
            windows -= level
            # A fit's size is the deviation of its curve, and its square the variance explained.
            signed = backend.matmul(backend.asarray(_templates(m)), windows)
            windows *= windows
            variance = xp.reshape(xp.mean(windows, axis=0), (-1, count))
            sizes = xp.empty(
                (2 * len(_FAMILIES), signed.shape[1]), dtype=xp.float32, device=backend.device
            )
            for index in range(len(_FAMILIES)):
                tried = signed[_EDGES[index] : _EDGES[index + 1], :]
                sizes[2 * index, :], sizes[2 * index + 1, :] = (
                    xp.max(tried, axis=0),
                    -xp.min(tried, axis=0),
                )
            sizes = xp.reshape(xp.maximum(sizes, 0.0), (2 * len(_FAMILIES), -1, count))
            shares = sizes * sizes
            shares *= 1 / (variance + floor)
            # Shapes within rounding of the best win together, as in very short windows many do.
            wins = xp.astype(sizes > xp.max(sizes, axis=0) * (1 - 1e-4), xp.float32)
            yield Response(shares, _subjects("{} fit of", m), source, ("mean", "max"), (1, 3))
            yield Response(sizes, _subjects("{} size of", m), source, ("max",), (1, 3))
            yield Response(wins, _subjects("win rate of", m), source, ("mean",), (1, 3))
            levels = xp.stack([xp.reshape(level, (-1, count)) + mean, xp.sqrt(variance)])
            subjects = [
                Subject(f"{{}} {what} over {m}", "constant", m) for what in ("level", "spread")
            ]
            yield Response(levels, subjects, source, ("mean", "max", "min"), (1, 3, 9))


@lru_cache(maxsize=256)
def _subjects(measure: str, m: int) -> list[Subject]:
    return [
        Subject(f"{measure} {shape} {direction} over {m}", shape, m)
        for shape, *directions, _ in _FAMILIES
        for direction in directions
    ]


def _window_samples(n: int, m: int) -> np.ndarray:
    """Flat (m, starts) indices of windows around evenly spread centres; the edges repeat."""
    stride = max(m // _STARTS_PER_WINDOW, 1)
    centres = np.arange(n % stride // 2, n + 1, stride)
    return np.clip(np.arange(m)[:, None] + centres - m // 2, 0, n - 1).ravel()


@lru_cache(maxsize=2 * _WINDOWS)
def _templates(m: int) -> np.ndarray:
    """(tried, m): a window's product with a row is the signed deviation of that curve's fit."""
    rows = [(SHAPES.index(shape) + 1, *tried) for shape, *_, grid in _FAMILIES for tried in grid]
    codes, a, b, c = np.array(rows).T[..., None]
    curves = curve(codes, a, b, c, np.linspace(0, 1, m))
    curves -= curves.mean(axis=1, keepdims=True)
    return (curves / (m * curves.std(axis=1, keepdims=True) + 1e-9)).astype(np.float32)
