"""Prepares series for the primitives, and computes their costs a band of starts at a time."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from gpufx.backend import Backend, Band, Spacing
from gpufx.backend.constants import (
    CONSTANT,
    EXACT_FIT,
    EXPONENTIAL,
    SINUSOIDAL,
    TRAPEZOIDAL,
    TRIANGULAR,
)
from gpufx.backend.rate_grid import INTERPOLATION_ERROR, RateGrid, rate_grid
from gpufx.backend.scheduler import pieces
from gpufx.backend.uneven_tables import UnevenTables, uneven_tables
from gpufx.inputs.arrays import Array
from gpufx.structure.model import KNOT_OPERATIONS, Model
from gpufx.structure.samples import Samples
from gpufx.structure.shapes import SHAPES


class Batch(NamedTuple):
    """The R = B C channels of B series, divided by a `unit` that brings them near 1."""

    samples: Samples
    scaled: Array  # (R, n)
    centred: Array  # (R, n + lanes), zero past each length
    unit: Array  # (B, C)
    total_unit: Array  # (B,), the power of two whose square the summed errors are divided by
    charges: Array  # (R, 6)
    even_lengths: Array | None  # (R,), with 0 for the uneven channels; None if all are
    uneven_lengths: Array | None
    spacing: Spacing | None
    grid: RateGrid | None


def scale(backend: Backend, samples: Samples, model: Model) -> Batch:
    """A batch with just what the refit needs."""
    xp, device = backend.xp, backend.device
    count, channels, n = samples.values.shape
    largest = xp.max(xp.abs(samples.values), axis=2)
    largest = xp.max(largest / samples.scales, axis=1) if samples.scales.shape[1] else largest[:, 0]
    total_unit = 2.0 ** xp.ceil(xp.log2(xp.where(largest > 1e-300, largest, 1.0)))
    unit = total_unit[:, None] * samples.scales if samples.scales.shape[1] else total_unit[:, None]
    scaled = backend.asarray(xp.reshape(samples.values / unit[..., None], (-1, n)))
    if samples.prices.shape[1]:
        prices = xp.reshape(xp.clip(samples.prices / unit, max=1e100) ** 2, (-1, 1))
        charges = prices * xp.asarray(model.charges(channels), device=device)
    else:
        charges = xp.zeros((count * channels, len(SHAPES)), dtype=xp.float64, device=device)
    return Batch(samples, scaled, None, unit, total_unit, charges, None, None, None, None)


def prepare(backend: Backend, samples: Samples, model: Model) -> Batch:
    xp, device = backend.xp, backend.device
    batch, (_, channels, n) = scale(backend, samples, model), samples.values.shape
    lengths = per_channel(backend, samples.lengths, channels)
    mean = xp.sum(batch.scaled, axis=1) / xp.astype(lengths, xp.float64)
    inside = xp.arange(n, device=device) < lengths[:, None]
    centred = _padded(backend, xp.where(inside, batch.scaled - mean[:, None], 0.0))
    batch = batch._replace(centred=centred, even_lengths=lengths)
    # A level is the same at any times.
    if samples.weights.shape[2] or (samples.times.shape[1] and model.shapes != (CONSTANT,)):
        batch = _with_spacing(backend, batch, lengths, inside)
    if EXPONENTIAL in model.shapes and batch.even_lengths is not None:
        grid = RateGrid(*map(backend.asarray, rate_grid(min(model.max_size, n))))
        batch = batch._replace(grid=grid)
    return batch


def per_channel(backend: Backend, array: Array, channels: int) -> Array:
    """Repeat each series' entry for its channels."""
    if channels == 1:
        return array
    xp, (count, *rest) = backend.xp, array.shape
    repeated = xp.broadcast_to(array[:, None, ...], (count, channels, *rest))
    return backend.asarray(xp.reshape(repeated, (count * channels, *rest)))


def _padded(backend: Backend, rows: Array) -> Array:
    xp, (count, n) = backend.xp, rows.shape
    padded = xp.zeros((count, n + backend.lanes), dtype=xp.float64, device=backend.device)
    padded[:, :n] = rows
    return padded


def _with_spacing(backend: Backend, batch: Batch, lengths: Array, inside: Array) -> Batch:
    """Send each channel down the even path if it can go there, whatever its neighbours do."""
    xp, samples = backend.xp, batch.samples
    _, channels, n = samples.values.shape
    even = xp.arange(n + backend.lanes, dtype=xp.float64, device=backend.device)
    times = _padded(backend, per_channel(backend, samples.times, channels))
    times[:, n:] = times[:, n - 1 : n] + even[1 : backend.lanes + 1]
    weights = xp.astype(inside, xp.float64)
    if samples.weights.shape[2]:
        weights = weights * xp.reshape(samples.weights, (-1, n))
    uneven = xp.any(inside & ((weights != 1) | (times[:, :n] != even[:n])), axis=1)
    if not xp.any(uneven):
        return batch
    tables = UnevenTables(*map(backend.asarray, uneven_tables()))
    return batch._replace(
        even_lengths=None if xp.all(uneven) else xp.where(uneven, 0, lengths),
        uneven_lengths=xp.where(uneven, lengths, 0),
        spacing=Spacing(times, _padded(backend, weights), tables),
    )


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
    sampled: Array | None = None,
) -> Band:
    """The costs of the segments that start at `firsts`, each shape up to its `longest` length.

    Knots and exponentials are fitted only at the rows that `sampled` marks, if it is given.
    The band's `cost` and `lengths` have one entry a series: costs are summed over its channels.
    """
    (count, n), lanes, first = batch.scaled.shape, backend.lanes, firsts.start
    longest = longest or dict.fromkeys(model.shapes, min(model.max_size, n - first))
    groups, rows = -(-len(firsts) // lanes), max(longest.values())
    cost = backend.empty_table((count, groups, rows, lanes))
    marks = (count, groups, 0 if sampled is None else rows)
    wanted = backend.xp.empty(marks, dtype=backend.xp.int32, device=backend.device)
    if sampled is not None:
        wanted[...] = sampled[:rows]
    charges, moments = charges_for(backend, batch, model.shapes), _moments(backend, cost, model)
    band = Band(
        batch.centred, batch.even_lengths, charges, first, model.min_size, cost, *moments, wanted
    )
    if batch.even_lengths is not None:
        backend.line_costs(band)
        if SINUSOIDAL in model.shapes:
            backend.sinusoid_costs(band)
        _fill_dear(backend, band, batch, model, longest)
    if batch.spacing is not None:
        _fill_uneven(backend, band._replace(lengths=batch.uneven_lengths), batch, model, longest)
    if (channels := batch.samples.values.shape[1]) > 1:
        cost = backend.xp.sum(backend.xp.reshape(cost, (-1, channels, groups, rows, lanes)), axis=1)
    if model.sample_sizes:
        cost = _within_sizes(backend, cost, batch.samples.edges, first, *model.sample_sizes)
    return band._replace(cost=cost, lengths=batch.samples.lengths)


def complete_band(backend: Backend, batch: Batch, model: Model, band: Band) -> Band:
    """Fit knots and exponentials where they are wanted, in a band that has lost its moments."""
    sst, mean, tilt = _moments(backend, band.cost, model)
    whole = band._replace(sst=sst, mean=mean, tilt=tilt)
    backend.line_costs(whole._replace(cost=backend.empty_table(band.cost.shape)))
    _fill_dear(backend, whole, batch, model, dict.fromkeys(model.shapes, band.cost.shape[2]))
    return band


def _moments(backend: Backend, cost: Array, model: Model) -> tuple[Array, Array, Array]:
    if not model.curved:
        return (cost[:, :, :0, :],) * 3
    tables = backend.empty_table((3, *cost.shape))
    return tables[0, ...], tables[1, ...], tables[2, ...]


def _within_sizes(
    backend: Backend, cost: Array, edges: Array, first: int, low: int, high: int
) -> Array:
    xp, device, (_, groups, rows, lanes) = backend.xp, backend.device, cost.shape
    starts = xp.reshape(xp.arange(first, first + groups * lanes, device=device), (groups, 1, lanes))

    def at(points: Array) -> Array:
        inside = xp.reshape(xp.minimum(points, edges.shape[1] - 1), (-1,))
        return xp.reshape(xp.take(edges, inside, axis=1), (-1, *points.shape))

    sizes = at(starts + xp.arange(1, rows + 1, device=device)[:, None]) - at(starts)
    return xp.where((low <= sizes) & (sizes <= high), cost, math.inf)


def _fill_dear(
    backend: Backend, band: Band, batch: Batch, model: Model, longest: dict[int, int]
) -> None:
    for shape in {TRIANGULAR, TRAPEZOIDAL} & set(model.shapes):
        for sizes in _short_runs(backend, band, longest[shape]):
            backend.knot_costs(band, shape, sizes)
    # Last, as it refines only what could win.
    if batch.grid is not None and EXPONENTIAL in model.shapes:
        backend.exponential_costs(band, batch.grid, _exact_fit(batch), longest[EXPONENTIAL])


def _fill_uneven(
    backend: Backend, band: Band, batch: Batch, model: Model, longest: dict[int, int]
) -> None:
    assert batch.spacing is not None
    backend.uneven_line_costs(band, batch.spacing)
    if SINUSOIDAL in model.shapes:
        backend.uneven_sinusoid_costs(band, batch.spacing)
    if EXPONENTIAL in model.shapes:
        backend.uneven_exponential_costs(
            band, batch.spacing, _exact_fit(batch), longest[EXPONENTIAL]
        )
    # Last, as they skip the knots that cannot win.
    for shape in sorted({TRIANGULAR, TRAPEZOIDAL} & set(model.shapes)):
        for sizes in _short_runs(backend, band, longest[shape]):
            backend.uneven_knot_costs(band, batch.spacing, shape, sizes)


def _exact_fit(batch: Batch) -> float:
    """Under charges, the interpolation's error must not pay for breaks in a clean exponential."""
    return INTERPOLATION_ERROR if batch.samples.prices.shape[1] else EXACT_FIT


def _short_runs(backend: Backend, band: Band, rows: int) -> Iterator[range]:
    """The segment lengths in pieces, so that an interrupted call stops soon."""
    count, groups, _, lanes = band.cost.shape
    size = int(backend.chunk_operations / (count * groups * lanes * rows * KNOT_OPERATIONS))
    sizes = range(band.min_size, rows + 1)
    return (sizes[some] for some in pieces(len(sizes), max(size, 1)))
