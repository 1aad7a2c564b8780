"""Distance matrices, and nearest neighbours without them."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from gpufx.backend import Backend, Work, place
from gpufx.backend.limits import chunk_size, require_memory, require_operations
from gpufx.backend.scheduler import map_rows, map_symmetric
from gpufx.distances.metrics import Metric, Prepared, Warping, make_metric
from gpufx.distances.warping import window_samples
from gpufx.inputs.arrays import Array, LateCheck, check_same_shape, to_host
from gpufx.inputs.collection import Collection, as_collection


def pairwise_distances(
    X: Any, Y: Any = None, metric: str = "cws", *, axis: int | str | None = None, **options: Any
) -> Array:
    """The distance of every series of `X` to every series of `Y`.

    Parameters
    ----------
    X, Y : collections of N and M series
        Without `Y`, the result is symmetric with a zero diagonal. Only "dtw" takes unequal lengths.
    metric : str
        "cws" ((CWPV + offset) (CWED + offset) - offset^2), "cwpv", "cwed", "euclidean", "fft"
        (Fourier amplitudes), "dtw", or "cwpv1", "cwpv2", "cwpv2-half" of the thesis.
    axis : int or str, optional
        The axis of time: by default the last, or a DataArray's "time".
    **options
        For "dtw", ``window``: samples, or a share of the longest length; and ``precision``:
        "float32" rounds the samples and the sums to it, which is faster. For the wavelet terms,
        ``voices``, ``omega0``, ``scales``, ``kind``, ``offset``, and half-open scale indices
        ``cwpv_range`` and ``cwed_range``.

    Returns
    -------
    float64 array of shape (N, M)

    Examples
    --------
    >>> gpufx.pairwise_distances([[0, 1, 2], [0, 0, 1, 2, 5]], metric="dtw")
    array([[0., 3.],
           [3., 0.]])
    """
    chosen, late = make_metric(metric, options), LateCheck()
    left = as_collection(X, "X", axis, late)
    right = left if Y is None else as_collection(Y, "Y", axis, late)
    if not chosen.warps and (left.unequal or right.unequal):
        raise ValueError(f"metric {metric!r} needs one length, but the series have unequal lengths")
    shape = left.channels, (right if chosen.warps else left).source.shape[-1]
    check_same_shape(right.source, shape, "Y", "X")
    chosen.check(left.longest)
    count, others = len(left.lengths), len(right.lengths)
    work = distance_work(chosen, left, right)._replace(moved=8 * count * others)
    with place(X, left.source, work) as placement:
        backend = placement.backend
        what = f"the distances of {count:,} by {others:,} series"
        require_memory(backend, 8 * count * others, what, "pass fewer series at a time")
        left = _loaded(backend, left, late)
        right = left if Y is None else _loaded(backend, right, late)
        rows, columns = list(left.groups()), list(right.groups())
        if len(rows) == len(columns) == 1:
            if Y is None:
                return placement.export(all_distances(backend, chosen, left))
            return placement.export(_map_queries(backend, _distances, chosen, left, right))
        assert isinstance(chosen, Warping)
        longest, result = max(left.longest, right.longest), np.empty((count, others))
        chosen = replace(chosen, window=window_samples(chosen.window, longest))
        for (some, queries), (other, candidates) in product(rows, columns):
            block = np.ix_(np.arange(count)[some], np.arange(others)[other])
            result[block] = to_host(_map_queries(backend, _distances, chosen, queries, candidates))
        return placement.export(result)


def _loaded(backend: Backend, series: Collection, late: LateCheck) -> Collection:
    return series if series.unequal else Collection.of(late.load(backend, series.values))


def on(backend: Backend, series: Collection) -> tuple[Array, Array]:
    """The padded values and the lengths."""
    return backend.asarray(series.values), backend.asarray(series.lengths)


def distance_work(metric: Metric, queries: Collection, candidates: Collection) -> Work:
    each = _pair_operations(metric, queries, candidates)
    require_operations(each, "one distance", "set a window, or average the series down")
    pairs = len(queries.lengths) * len(candidates.lengths)
    if not isinstance(metric, Warping):
        return Work(pairs * each, launches=100, single=True)
    # The wavefront has not been timed, so a pair counts as the work of one thread.
    return Work(pairs * each, launches=20, single=metric.precision == "float32", serial=each)


def all_distances(backend: Backend, metric: Metric, series: Collection) -> Array:
    prepared, count = metric.prepare(backend, *on(backend, series)), len(series.lengths)
    size = _queries_per_chunk(backend, metric, series, series)
    return map_symmetric(backend, _triangle, count, metric, prepared, size=size, label="distances")


def nearest(backend: Backend, metric: Metric, queries: Collection, candidates: Collection) -> Array:
    """The index of each query's nearest candidate; the lowest among equals."""
    return _map_queries(backend, _nearest, metric, queries, candidates)


def _pair_operations(metric: Metric, queries: Collection, candidates: Collection) -> float:
    return queries.channels * metric.pair_operations(max(queries.longest, candidates.longest))


def _queries_per_chunk(
    backend: Backend, metric: Metric, queries: Collection, candidates: Collection
) -> int:
    others, n = len(candidates.lengths), queries.longest
    size = 16 * (others + n) * queries.channels * metric.scale_count(n)
    work = others * _pair_operations(metric, queries, candidates)
    return chunk_size(backend, len(queries.lengths), size, work, multiple=16)


def _map_queries(
    backend: Backend, function: Any, metric: Metric, queries: Collection, candidates: Collection
) -> Array:
    prepared = metric.prepare(backend, *on(backend, candidates))
    size, rows = (
        _queries_per_chunk(backend, metric, queries, candidates),
        on(backend, queries),
    )
    return map_rows(backend, function, rows, metric, prepared, size=size, label="distances")[0]


def _distances(
    backend: Backend, values: Array, lengths: Array, metric: Metric, candidates: Prepared
) -> tuple[Array]:
    return (metric.compare(backend, metric.prepare(backend, values, lengths), candidates),)


def _nearest(backend: Backend, *arguments: Any) -> tuple[Array]:
    return (backend.xp.argmin(_distances(backend, *arguments)[0], axis=1),)


def _triangle(backend: Backend, rows: range, metric: Metric, prepared: Prepared) -> Array:
    own = tuple(array[rows.start : rows.stop, ...] for array in prepared)
    block = metric.compare(backend, own, tuple(array[: rows.stop, ...] for array in prepared))
    if not metric.warps:  # a matrix product may round the two orders of a pair differently
        square = block[:, rows.start :]
        block[:, rows.start :] = backend.xp.minimum(square, square.T)
    return block
