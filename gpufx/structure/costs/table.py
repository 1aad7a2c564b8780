"""The table of every segment's cost."""

import math
from collections.abc import Sequence
from typing import Any

from gpufx.backend import Backend, Work, place
from gpufx.backend.limits import require_memory
from gpufx.backend.scheduler import for_chunks, map_rows
from gpufx.inputs.arrays import Array, LateCheck
from gpufx.inputs.layout import take_apart
from gpufx.structure.costs.bands import fill_band, prepare
from gpufx.structure.model import Model, check_model
from gpufx.structure.samples import Samples, complete


def segment_costs(
    X: Any, shape: str | Sequence[str] = "composite", *, axis: int | str | None = None
) -> Array:
    """The least sum of squared errors of a shape on every subsegment.

    Parameters
    ----------
    X : array-like of shape (..., n)
    shape : str or sequence of str
        "constant", "straight", "exponential", "sinusoidal", "triangular" or "trapezoidal". Several
        give the cheapest of them, and "composite" stands for all.
    axis : int or str, optional
        The axis of time, as in `segment`.

    Returns
    -------
    float64 array of shape (..., n + 1, n + 1)
        Entry [i, j] fits ``X[..., i:j]``, and is inf if j <= i.

    Examples
    --------
    >>> gpufx.segment_costs([1, 3, 5], "constant")[0]
    array([inf,  0.,  2.,  8.])
    """
    late = LateCheck()
    series, *_ = take_apart(X, axis, late=late)
    *leading, n = series.shape
    count, model = math.prod(leading), check_model(shape, n)
    work = Work(count * model.operations(n), moved=8 * count * (n + 1) ** 2)
    with place(X, series, work) as placement:
        backend, xp = placement.backend, placement.backend.xp
        require_memory(
            backend,
            8 * count * (n + 1) ** 2,
            f"the cost table of {count:,} series of {n:,} samples",
            "pass less at a time, use gpufx.segment, which needs no table",
        )
        size = model.series_per_chunk(backend, count, n, levels=n)
        rows = [complete(xp.reshape(late.load(backend, series), (count, 1, n))).on(backend)]
        (tables,) = map_rows(backend, cost_tables, rows, model, size=size, label="segment costs")
        return placement.export(xp.reshape(tables, (*leading, n + 1, n + 1)))


def cost_tables(backend: Backend, samples: Samples, model: Model) -> tuple[Array]:
    xp, device = backend.xp, backend.device
    count, _, n = samples.values.shape
    batch = prepare(backend, samples, model)
    # With rows one longer than the table's, entry [i, m] here is the table's [i, i + m].
    skewed = xp.full((count, n + 1, n + 2), math.inf, dtype=xp.float64, device=device)
    starts = model.chunk_starts(backend, count, 1, n)

    def fill(firsts: range) -> None:
        first, stop = firsts.start, firsts.stop
        cost = fill_band(backend, batch, model, firsts).cost
        cost = xp.reshape(xp.permute_dims(cost, (0, 1, 3, 2)), (count, -1, n - first))
        unit = batch.unit[..., None]
        skewed[:, first:stop, 1 : n - first + 1] = cost[:, : stop - first, :] * unit * unit

    for_chunks(backend, fill, range(n), size=starts, label="segment costs")
    flat = xp.reshape(skewed, (count, -1))
    return (xp.reshape(flat[:, : (n + 1) ** 2], (count, n + 1, n + 1)),)
