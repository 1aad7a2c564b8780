"""The search over all pairs of scale ranges, and its result."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpufx._parameters import check_number
from gpufx.backend import Backend, Work, place
from gpufx.backend.constants import EXCLUDED, OTHER_CLASS, RANGE_BLOCK, SAME_CLASS
from gpufx.backend.limits import chunk_size, piece_size, require_memory
from gpufx.backend.scheduler import map_chunks, pieces
from gpufx.inputs.arrays import Array, LateCheck, to_host
from gpufx.inputs.classes import encode_labels, first_copies, fold_numbers
from gpufx.inputs.collection import as_cases
from gpufx.wavelet import terms
from gpufx.wavelet.mothers import DEFAULT_OMEGA0, Morlet
from gpufx.wavelet.signature import Signature, check_kind, signature
from gpufx.wavelet.variance import PAIR_OPERATIONS, variances

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STARTS_TOGETHER = 4


def scale_search(
    X: Any,
    y: Any,
    voices: int = 2,
    omega0: float = DEFAULT_OMEGA0,
    cv: Any = None,
    *,
    scales: Any = None,
    kind: str = "wrapped",
    offset: float = terms.DEFAULT_OFFSET,
    groups: Any = None,
    axis: int | str | None = None,
) -> "ScaleSearch":
    """The 1-NN cross-validation error of the cross-wavelet similarity on all ranges of scales.

    The similarity is (CWPV + offset) (CWED + offset), and each term takes its own range.

    Parameters
    ----------
    X : array-like of shape (N, n) or (N, channels, n)
    y : array-like of shape (N,)
    voices, omega0, scales, kind
        As in `phase_variance`.
    cv : None, int, scikit-learn splitter or iterable of splits
        Leave-one-out, so many stratified folds, or test folds that partition the series.
    offset : float
        Keeps a term of 0 from erasing the other.
    groups : array-like of shape (N,), optional
        Passed to the splitter.
    axis : int or str, optional
        The axis of time: by default the last, or a DataArray's "time".

    Returns
    -------
    ScaleSearch

    Examples
    --------
    >>> X, y = gpufx.datasets.make_cylinder_bell_funnel(30, random_state=0)
    >>> result = gpufx.scale_search(X, y)
    >>> result.cws.shape, result.best.error < 0.2
    ((91, 91), True)
    """
    kind, offset = check_kind(kind), check_number("offset", offset, zero=True, below=1e6)
    late = LateCheck()
    series = as_cases(X, "X", axis, late)
    count, _, n = series.shape
    wavelet = Morlet(omega0)
    scales = wavelet.check_scales(n, voices, scales)
    _, labels = encode_labels(y, count)
    folds = fold_numbers(cv, labels, groups)
    work = Work(search_operations(series.shape, len(scales)) * count, launches=150, single=True)
    with place(X, series, work) as placement:
        backend = placement.backend
        require_search_memory(backend, count, len(scales))
        series, copies = late.load(backend, series), first_copies(series)
        phases, amplitudes = signature(backend, series, scales, wavelet, kind)
        scaled = Signature(phases, amplitudes / terms.amplitude_unit(series))
        joint, alone = count_errors(backend, scaled, labels, folds, copies, (offset,))
        rates = (errors / count for errors in (joint[0, ...], alone[0, :], alone[1, :]))
        axes = terms.all_ranges(len(scales)), scales, scales * wavelet.period
        return ScaleSearch(*map(placement.export, (*rates, *axes)))


def search_operations(shape: tuple[int, ...], scales: int) -> float:
    """For one query."""
    count, channels, n = shape
    return count * (PAIR_OPERATIONS * channels * scales * n + (scales * (scales + 1) / 2) ** 2)


def require_search_memory(backend: Backend, count: int, scales: int) -> None:
    ranges = scales * (scales + 1) // 2
    what = f"the search of {ranges:,} by {ranges:,} ranges on {count:,} series"
    require_memory(backend, 12 * ranges * (3 * ranges + count), what, "use fewer voices")


def count_errors(
    backend: Backend,
    training: Signature,
    labels: np.ndarray,
    folds: np.ndarray,
    copies: np.ndarray | None,
    offsets: tuple[float, ...],
) -> tuple[Array, Array]:
    """Misclassified series, as float64: (offsets, K, K) for the product, (2, K) for each term."""
    xp = backend.xp
    count, channels, scales, n = training.phases.shape
    ranges = terms.all_ranges(scales)
    k = len(ranges)
    # Ranges with a like start and end lie together, as the CPU's bounds need.
    order = np.lexsort((ranges[:, 1], ranges[:, 0] // _STARTS_TOGETHER))
    padded = np.pad(ranges[order], ((0, -k % RANGE_BLOCK), (0, 0)), mode="edge")
    shared = (labels, folds, terms.membership(padded, scales))
    work = search_operations((count, channels, n), scales)
    # A chunk's queries share the phase variance's lanes, and the time to add up its counts.
    size = chunk_size(backend, count, 16 * count * channels * scales, work, multiple=32)
    joint = alone = None
    for _, (more_joint, more_alone) in map_chunks(
        backend,
        _count_chunk,
        [range(count)],
        training,
        *map(backend.asarray, shared),
        None if copies is None else backend.asarray(copies),
        offsets,
        size=size,
        label="searching scales",
    ):
        if joint is None:
            joint, alone = more_joint, more_alone
        else:
            joint += more_joint
            alone += more_alone
    assert joint is not None and alone is not None
    joint = xp.reshape(xp.permute_dims(joint, (0, 2, 1, 3)), (len(offsets), len(padded), -1))
    back = backend.asarray(np.argsort(order))
    joint = xp.take(xp.take(joint, back, axis=1), back, axis=2)
    return xp.astype(joint, xp.float64), xp.astype(xp.take(alone[0, ...], back, axis=1), xp.float64)


def _count_chunk(
    backend: Backend,
    queries: range,
    training: Signature,
    labels: Array,
    folds: Array,
    members: Array,
    copies: Array | None,
    offsets: tuple[float, ...],
) -> tuple[Array, Array]:
    xp, device = backend.xp, backend.device
    own, k = slice(queries.start, queries.stop), members.shape[1]
    same = xp.astype(labels[own, None] == labels, xp.int32)
    roles = OTHER_CLASS + (SAME_CLASS - OTHER_CLASS) * same
    roles = xp.where(folds[own, None] == folds, EXCLUDED, roles)
    spread = terms.floored(backend, variances(backend, training.phases[own, ...], training.phases))
    amplitudes = training.amplitudes[own, ...]
    joint = xp.zeros(
        (len(offsets), k // RANGE_BLOCK, k, RANGE_BLOCK), dtype=xp.float32, device=device
    )
    alone = xp.zeros((len(offsets), 2, k), dtype=xp.float32, device=device)
    count = labels.shape[0]
    for some in pieces(len(queries), piece_size(backend, 6 * count * k, count * k * k)):
        gaps = terms.squared_gaps(backend, amplitudes[some, ...], training.amplitudes)
        tables: Any = terms.range_terms(backend, spread[some, ...], gaps, (members, members), -1)
        if copies is not None:  # equal series must tie exactly, however the products rounded
            tables = [xp.take(table, copies, axis=1) for table in tables]
        cwpv, cwed, role = map(backend.asarray, (*tables, roles[some, :]))
        for i, offset in enumerate(offsets):
            backend.range_search(cwpv, cwed, role, offset, joint[i, ...], alone[i, ...])
    return joint, alone


class Cell(NamedTuple):
    """A choice of scales. Ranges are half-open indices; a term that is left out has None."""

    cwpv_range: tuple[int, int] | None
    cwed_range: tuple[int, int] | None
    error: float


@dataclass(frozen=True, eq=False)
class ScaleSearch:
    """Cross-validation error rates for the K = S (S + 1) / 2 ranges of S scales.

    Attributes
    ----------
    cws : (K, K) as [CWPV range, CWED range].
    cwpv, cwed : (K,) for each term alone.
    ranges : (K, 2) half-open scale indices, ordered by start and then by end.
    scales, periods : (S,) in samples.
    """

    cws: Array = field(repr=False)
    cwpv: Array = field(repr=False)
    cwed: Array = field(repr=False)
    ranges: Array = field(repr=False)
    scales: Array = field(repr=False)
    periods: Array = field(repr=False)

    @cached_property
    def best(self) -> Cell:
        """The cell of least error; among equals the widest, then the first."""
        (row, column), error = widest_best(self.cws, self.ranges)
        return Cell(row, column, error)

    @property
    def best_cwpv(self) -> Cell:
        """The best range of the phase term alone."""
        (chosen,), error = widest_best(self.cwpv, self.ranges)
        return Cell(chosen, None, error)

    @property
    def best_cwed(self) -> Cell:
        """The best range of the amplitude term alone."""
        (chosen,), error = widest_best(self.cwed, self.ranges)
        return Cell(None, chosen, error)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the error of every cell, with periods on the axes."""
        from gpufx.plot.search import plot_search

        return plot_search(self, ax)

    def __repr__(self) -> str:
        return f"ScaleSearch({self.scales.shape[0]} scales, best={self.best})"


def widest_best(errors: Array, ranges: Array) -> tuple[list[tuple[int, int]], float]:
    """The ranges of the least error, one for each axis of `errors`, and that error."""
    errors, ranges = to_host(errors), to_host(ranges)
    winner = widest_of_best(errors, sum(np.ix_(*[np.diff(ranges)[:, 0]] * errors.ndim)))
    chosen = ranges[list(np.unravel_index(winner, errors.shape))]
    return [(int(start), int(end)) for start, end in chosen], float(errors.flat[winner])


def widest_of_best(errors: np.ndarray, widths: Any) -> int:
    """The tie rule, as a flat index: the least error, then the most scales, then the first."""
    return int(np.argmax(np.where(errors == errors.min(), widths, -1)))
