"""The variance of the cross-wavelet phase, for all pairs of series."""

from typing import Any

from gpufx.backend import Backend, Work, place
from gpufx.backend.limits import chunk_size, require_memory
from gpufx.backend.scheduler import map_rows, map_symmetric
from gpufx.inputs.arrays import Array, LateCheck, check_same_shape
from gpufx.inputs.collection import as_cases
from gpufx.wavelet.mothers import DEFAULT_OMEGA0, Morlet
from gpufx.wavelet.signature import TRANSFORM_OPERATIONS, check_kind, signature

PAIR_OPERATIONS = 2  # for one sample; float32 lanes count half
_CIRCULAR_ROUNDING = 1e-5  # of a float32 matrix product; a series against itself must give 0


def phase_variance(
    X: Any,
    Y: Any = None,
    voices: int = 2,
    omega0: float = DEFAULT_OMEGA0,
    scales: Any = None,
    kind: str = "wrapped",
    *,
    axis: int | str | None = None,
) -> Array:
    """The variance over time of the phase between two series, at each scale.

    Parameters
    ----------
    X, Y : array-like of shape (N, n) and (M, n), or (N, channels, n) and (M, channels, n)
        Without `Y`, `X` is compared with itself. The channels' variances are added.
    voices : int
        Scales in each octave, from 2 samples up.
    omega0 : float
        The Morlet wavelet's central frequency.
    scales : sequence of float, optional
        In samples, in place of `voices`.
    kind : {"wrapped", "circular"}
        The sample variance of the phase in (-pi, pi], or 2 (1 - |mean of e^(i phase)|), which
        ignores a constant lag.
    axis : int or str, optional
        The axis of time: by default the last, or a DataArray's "time".

    Returns
    -------
    float32 array of shape (N, M, S)

    Examples
    --------
    >>> X, _ = gpufx.datasets.make_cylinder_bell_funnel(6, random_state=0)
    >>> gpufx.phase_variance(X).shape
    (6, 6, 13)
    """
    kind, late = check_kind(kind), LateCheck()
    left = as_cases(X, "X", axis, late)
    right = (
        left if Y is None else check_same_shape(as_cases(Y, "Y", axis, late), left.shape, "Y", "X")
    )
    (count, channels, n), others = left.shape, right.shape[0]
    wavelet = Morlet(omega0)
    scales = wavelet.check_scales(n, voices, scales)
    each = PAIR_OPERATIONS * count * others + TRANSFORM_OPERATIONS * (count + others)
    result_bytes = 4 * count * others * len(scales)
    work = Work(each * channels * len(scales) * n, moved=result_bytes, single=True)
    with place(X, left, work) as placement:
        backend = placement.backend
        require_memory(
            backend,
            result_bytes,
            f"the phase variance of {count:,} by {others:,} series at {len(scales)} scales",
            "pass fewer series at a time",
        )
        rows = signature(backend, late.load(backend, left), scales, wavelet, kind).phases
        if Y is None:
            size = _rows_per_chunk(backend, rows, rows)
            result = map_symmetric(
                backend, _triangle, count, rows, size=size, label="phase variance"
            )
            return placement.export(result)
        columns = signature(backend, late.load(backend, right), scales, wavelet, kind).phases
        size = _rows_per_chunk(backend, rows, columns)
        (result,) = map_rows(backend, _block, [rows], columns, size=size, label="phase variance")
        return placement.export(result)


def variances(backend: Backend, rows: Array, columns: Array) -> Array:
    """(N, M, S) float32 from the phases of two signatures, added over the channels."""
    xp = backend.xp
    count, channels, scales, n = rows.shape
    rows, columns = (xp.reshape(side, (-1, channels * scales, n)) for side in (rows, columns))
    if rows.dtype == xp.int32:
        shape = (count, columns.shape[0], channels * scales)
        result = xp.empty(shape, dtype=xp.float32, device=backend.device)
        backend.phase_variance(backend.asarray(rows), backend.asarray(columns), result)
    else:
        sums = backend.matmul(
            xp.permute_dims(xp.conj(rows), (1, 0, 2)), xp.permute_dims(columns, (1, 2, 0))
        )
        spread = 2 - xp.abs(sums) * (2 / n)
        result = xp.permute_dims(xp.where(spread < _CIRCULAR_ROUNDING, 0.0, spread), (1, 2, 0))
    if channels == 1:
        return result
    return xp.sum(xp.reshape(result, (count, -1, channels, scales)), axis=2)


def _rows_per_chunk(backend: Backend, rows: Array, columns: Array) -> int:
    count, channels, scales, n = columns.shape
    cells = count * channels * scales
    return chunk_size(backend, rows.shape[0], 16 * cells, PAIR_OPERATIONS * cells * n, multiple=32)


def _block(backend: Backend, rows: Array, columns: Array) -> tuple[Array]:
    return (backend.asarray(variances(backend, rows, columns)),)


def _triangle(backend: Backend, rows: range, phases: Array) -> Array:
    return variances(backend, phases[rows.start : rows.stop, ...], phases[: rows.stop, ...])
