"""The shapes and parameters of segments whose ends are settled."""

import math
from typing import NamedTuple

from gpufx.backend import Backend
from gpufx.inputs.arrays import Array
from gpufx.structure.costs.bands import Batch, charges_for, per_channel, scale
from gpufx.structure.model import Model
from gpufx.structure.samples import Samples
from gpufx.structure.shapes import IN_DATA_UNITS, SHAPES


class Fits(NamedTuple):
    """A series with fewer than p segments repeats its last end, and has zeros elsewhere."""

    ends: Array  # (B, p)
    shapes: Array  # (B, C, p), codes from 1
    params: Array  # (B, C, p, 3)
    errors: Array  # (B, C, p)


def fit_ends(backend: Backend, samples: Samples, ends: Array, model: Model) -> Fits:
    """The cheapest of the model's shapes on each segment."""
    return refit(backend, scale(backend, samples, model), model, backend.asarray(ends))


def fit_shapes(
    backend: Backend, samples: Samples, ends: Array, shapes: Array, model: Model
) -> Fits:
    """The given `shapes` (B, C, p), as positions in SHAPES."""
    xp = backend.xp
    chosen = xp.reshape(shapes, (-1, ends.shape[1], 1)) == xp.arange(6, device=backend.device)
    charges = xp.where(chosen, xp.zeros(chosen.shape, device=backend.device), math.inf)
    return _fit(backend, scale(backend, samples, model), ends, charges)


def refit(backend: Backend, batch: Batch, model: Model, ends: Array) -> Fits:
    xp, size = backend.xp, (batch.scaled.shape[0], ends.shape[1], len(SHAPES))
    if model.sequence:
        charges = xp.stack([charges_for(backend, batch, (s,)) for s in model.sequence], axis=1)
    else:
        charges = xp.empty(size, dtype=xp.float64, device=backend.device)
        charges[...] = charges_for(backend, batch, model.shapes)[:, None, :]
    return _fit(backend, batch, ends, charges)


def _fit(backend: Backend, batch: Batch, ends: Array, charges: Array) -> Fits:
    xp, device, samples = backend.xp, backend.device, batch.samples
    (count, channels, _), (rows, segments, _) = samples.values.shape, charges.shape
    shapes = xp.empty((rows, segments), dtype=xp.int64, device=device)
    fits = xp.empty((rows, segments, 4), dtype=xp.float64, device=device)
    times, each_ends = (per_channel(backend, a, channels) for a in (samples.times, ends))
    weights = xp.reshape(samples.weights, (rows, samples.weights.shape[2]))
    backend.refit(batch.scaled, times, weights, each_ends, backend.asarray(charges), shapes, fits)
    size = (count, channels, segments)
    table = xp.asarray([(0, 0, 0), *IN_DATA_UNITS], dtype=xp.bool, device=device)
    has_unit = xp.reshape(xp.take(table, xp.reshape(shapes, (-1,)), axis=0), (*size, 3))
    fits, unit = xp.reshape(fits, (*size, 4)), batch.unit[..., None]
    params = fits[..., :3] * xp.where(has_unit, unit[..., None], 1.0)
    return Fits(ends, xp.reshape(shapes, size), params, fits[..., 3] * unit * unit)
