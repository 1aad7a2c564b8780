"""Prepares series for the primitives, and computes their costs a band of starts at a time."""

import math
from typing import NamedTuple

from gpufx._inputs import Array
from gpufx.backend import Backend, Band
from gpufx.backend.constants import EXACT_FIT, EXPONENTIAL, SINUSOIDAL, TRAPEZOIDAL, TRIANGULAR
from gpufx.backend.rate_grid import INTERPOLATION_ERROR, RateGrid, rate_grid
from gpufx.backend.scheduler import pieces
from gpufx.structure.criterion import information_charges
from gpufx.structure.model import KNOT_OPERATIONS, Model
from gpufx.structure.shapes import SHAPES


class Batch(NamedTuple):
    """B series, each divided by a power of two that brings it near 1."""

    scaled: Array  # (B, n)
    centred: Array  # (B, n + lanes), zero past each length
    lengths: Array  # (B,)
    unit: Array  # (B,), that power of two
    charges: Array  # (B, 6)
    grid: RateGrid | None


def prepare(backend: Backend, rows: Array, lengths: Array, model: Model) -> Batch:
    """`rows` is (B, n), and zero past each of the `lengths`."""
    xp, device = backend.xp, backend.device
    count, n = rows.shape
    largest = xp.max(xp.abs(rows), axis=1)
    unit = 2.0 ** xp.ceil(xp.log2(xp.where(largest > 1e-300, largest, 1.0)))
    scaled = backend.asarray(rows / unit[:, None])
    mean = xp.sum(scaled, axis=1) / xp.astype(lengths, xp.float64)
    centred = xp.zeros((count, n + backend.lanes), dtype=xp.float64, device=device)
    inside = xp.arange(n, device=device) < lengths[:, None]
    centred[:, :n] = xp.where(inside, scaled - mean[:, None], 0.0)
    charges = xp.zeros((count, len(SHAPES)), dtype=xp.float64, device=device)
    if model.charged:
        charges += information_charges(backend, centred[:, :n], lengths)
    grid = None
    if EXPONENTIAL in model.shapes:
        grid = RateGrid(*map(backend.asarray, rate_grid(min(model.max_size, n))))
    return Batch(scaled, centred, backend.asarray(lengths), unit, charges, grid)


def charges_for(backend: Backend, batch: Batch, shapes: tuple[int, ...]) -> Array:
    """The batch's charges, with inf for every shape but the given ones."""
    barred = [0.0 if shape in shapes else math.inf for shape in range(len(SHAPES))]
    return batch.charges + backend.xp.asarray(barred, device=backend.device)


def fill_band(
    backend: Backend,
    batch: Batch,
    model: Model,
    firsts: range,
    longest: dict[int, int] | None = None,
) -> Band:
    """The costs of the segments that start at `firsts`, each shape up to its `longest` length."""
    (count, n), lanes, first = batch.scaled.shape, backend.lanes, firsts.start
    longest = longest or dict.fromkeys(model.shapes, min(model.max_size, n - first))
    groups, rows = -(-len(firsts) // lanes), max(longest.values())
    tables = backend.empty_table((4 if model.curved else 1, count, groups, rows, lanes))
    if model.curved:
        cost, *moments = (tables[i, ...] for i in range(4))
    else:
        cost = tables[0, ...]
        moments = [tables[0, :, :, :0, :]] * 3
    charges = charges_for(backend, batch, model.shapes)
    band = Band(batch.centred, batch.lengths, charges, first, model.min_size, cost, *moments)
    backend.line_costs(band)
    if SINUSOIDAL in model.shapes:
        backend.sinusoid_costs(band)
    for shape in {TRIANGULAR, TRAPEZOIDAL} & set(model.shapes):
        _add_knots(backend, band, shape, longest[shape])
    # Last, as it refines only what could win. Under charges, a clean exponential must count as
    # exact, or the interpolation's error would pay for needless breaks.
    if batch.grid is not None and EXPONENTIAL in model.shapes:
        exact_fit = INTERPOLATION_ERROR if model.charged else EXACT_FIT
        backend.exponential_costs(band, batch.grid, exact_fit, longest[EXPONENTIAL])
    return band


def _add_knots(backend: Backend, band: Band, shape: int, rows: int) -> None:
    # In pieces, so that an interrupted call stops soon even on a very long series.
    count, groups, _, lanes = band.cost.shape
    size = int(backend.chunk_operations / (count * groups * lanes * rows * KNOT_OPERATIONS))
    sizes = range(band.min_size, rows + 1)
    for some in pieces(len(sizes), max(size, 1)):
        backend.knot_costs(band, shape, sizes[some])
