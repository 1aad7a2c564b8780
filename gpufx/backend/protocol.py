"""What a backend provides. Each hot primitive exists twice: in cpu/ and in cuda/ with kernels/.

Primitives take C-contiguous arrays of their backend and write into arrays that the caller made.
"""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from gpufx.backend.rate_grid import RateGrid
from gpufx.backend.uneven_tables import UnevenTables
from gpufx.inputs.arrays import Array


class Band(NamedTuple):
    """The segments that start at `first` and the positions after it, in B series.

    Tables are float64 (B, groups, rows, lanes). Entry [b, g, m - 1, lane] belongs to the m samples
    of series b from ``first + g * lanes + lane``. The moments have no rows unless a curved
    shape needs them.
    """

    series: Array  # (B, n + lanes), centred, zero past each series' length
    lengths: Array  # (B,) int64
    charges: Array  # (B, 6), added to each shape's cost; inf rules the shape out
    first: int
    min_size: int
    cost: Array  # inf where the segment is too short or passes the series' end
    sst: Array  # sum of (y - mean)^2; inf where cost is
    mean: Array
    tilt: Array  # sum of k * (y[k] - mean)
    # (B, groups, rows) int32, where to fit knots and exponentials at even times; no rows: all over
    wanted: Array


class Totals(NamedTuple):
    """Bounds on the partitions of B series; levels and prices are those of `Backend.partition`."""

    before: Array  # (B, levels, n + lanes), the least total up to each position
    after: Array  # the least total from it
    prices: Array
    limits: Array  # (B, levels), the most that a partition of interest costs


class Spacing(NamedTuple):
    """When the samples of a band's series were taken, and how much each counts.

    Local time runs from a segment's first sample to its last, whatever their weights.
    """

    times: Array  # (B, n + lanes), rising throughout, with a typical step of 1
    weights: Array  # (B, n + lanes), zero past each series' length
    tables: UnevenTables


class Windows(NamedTuple):
    """Banks of sliding windows, and the curves that are fitted to them.

    Window j of a bank takes `size` samples from ``first + j * stride``; the series' ends repeat.
    """

    banks: Array  # (banks, 5) int64: source, size, stride, first, and the first row of templates
    edges: Array  # (banks, cells + 1) int64, the windows at which cells start
    # (rows, T) float32. A centred window's product with a column is the signed deviation of a fit.
    templates: Array
    families: Array  # (FAMILY_COUNT + 1,) int64, the columns at which families start
    tie: float  # a size within this share of the greatest wins too
    faint: float  # times the floor: the least squared size that wins


class Waves(NamedTuple):
    """Where wavelet coefficients are measured."""

    start: int  # of the series among the coefficients' times
    edges: Array  # (2, cells + 1) int64, at which cells of samples and of steps start
    voices: int  # rows to the octave
    thresholds: Array  # (THRESHOLD_COUNT,) float32, times the root mean square


class Backend(Protocol):
    name: str
    xp: Any  # the array namespace
    device: Any
    lanes: int  # starts that lie side by side in a band
    chunk_bytes: int  # the working set that suits the hardware
    chunk_operations: float  # about a tenth of a second of work
    threaded: bool  # whether chunks gain from running on several threads

    @property
    def fft(self) -> Any: ...

    def activate(self) -> AbstractContextManager[Any]:
        """Make this backend's device the current one."""

    def total_memory(self) -> int: ...

    def asarray(self, array: Array) -> Array:
        """Bring an array to this backend, C-contiguous."""

    def view(self, array: Array, dtype: Any) -> Array:
        """The same memory as another type, which changes the length of the last axis."""

    def empty_table(self, shape: tuple[int, ...]) -> Array:
        """Float64 memory that starts on a cache line."""

    def matmul(self, left: Array, right: Array) -> Array:
        """A matrix product that starts no threads beside the scheduler's."""

    def solve(self, matrices: Array, right: Array) -> Array:
        """Solve a batch of linear systems, likewise."""

    def multiply_into(self, left: Array, right: Array, out: Array) -> None:
        """``out[...] = left * right``, where that can be done without a temporary array."""

    def inverse_fft(self, spectra: Array, axis: int = -1) -> Array:
        """The inverse FFT, which may overwrite `spectra`."""

    def line_costs(self, band: Band) -> None:
        """Fill the band: its moments, and the cheaper of the constant and straight costs."""

    def sinusoid_costs(self, band: Band) -> None:
        """Lower the band's costs to the sinusoid's."""

    def knot_costs(self, band: Band, shape: int, sizes: range) -> None:
        """Lower the costs of the given segment lengths to the triangle's or the trapezoid's."""

    def exponential_costs(self, band: Band, grid: RateGrid, exact_fit: float, longest: int) -> None:
        """Lower costs up to `longest` to the exponential's; under `exact_fit` of the SST, 0."""

    def uneven_line_costs(self, band: Band, spacing: Spacing) -> None:
        """As `line_costs`, for weighted samples at any times. Skips series of length 0."""

    def uneven_sinusoid_costs(self, band: Band, spacing: Spacing) -> None: ...

    def uneven_knot_costs(self, band: Band, spacing: Spacing, shape: int, sizes: range) -> None: ...

    def uneven_exponential_costs(
        self, band: Band, spacing: Spacing, exact_fit: float, longest: int
    ) -> None: ...

    def partition(
        self, band: Band, best: Array, choice: Array, prices: Array, levels: range, max_size: int
    ) -> None:
        """Extend the least totals to the band's starts; later bands must be done.

        ``best[b, q, i]`` (float64) is the least total of samples i.. in q segments and
        ``choice[b, q, i]`` (int32) the length of the first of them. Both are (B, Q + 1, n + lanes).
        If `prices` is (B, Q + 1) and not (B, 0), the number of segments is free, and each one
        costs level q ``prices[b, q]`` more.
        """

    def lower_bounds(
        self, cost: Array, first: int, known: Array, sources: Array, out: Array
    ) -> None:
        """A band's `cost`, with each entry lowered to ``known[b, sources[row] + start]``."""

    def mark_wanted(self, cost: Array, first: int, totals: Totals, wanted: Array) -> None:
        """Set `wanted` for the segments of a band that a partition within the limits uses.

        It extends ``totals.before`` along them, so earlier bands must be done.
        """

    def trace_ends(self, choice: Array, lengths: Array, ends: Array) -> None:
        """Follow `choice` (B, Q + 1, .) from level p down into `ends` (B, p) int64.

        With Q = 0 it stays on that level, and leaves unused ends as they are.
        """

    def refit(
        self,
        series: Array,
        times: Array,
        weights: Array,
        ends: Array,
        charges: Array,
        shapes: Array,
        fits: Array,
    ) -> None:
        """Fit segments at full precision, leaving out samples of weight 0.

        `times` and `weights` are (B, n) as `series` is, or (B, 0). `ends` is (B, p) and `charges`
        (B, p, 6). Writes the shape codes (B, p) int64, and a, b, c and the error into `fits`
        (B, p, 4); all 0 for a segment without samples.
        """

    def polar(self, coefficients: Array, phases: Array, moduli: Array) -> None:
        """Split complex128 (R, n) into int32 phases (R, n) and the mean modulus of each row."""

    def phase_variance(self, rows: Array, columns: Array, out: Array) -> None:
        """Variance of the wrapped differences of phases (N, S, n), (M, S, n); float32 (N, M, S)."""

    def dtw(
        self,
        rows: Array,
        row_lengths: Array,
        columns: Array,
        column_lengths: Array,
        partners: Array,
        window: int,
        out: Array,
    ) -> None:
        """The least sums of squares (N, K) that warp each of `rows` (N, C, n) onto K `columns`.

        `partners` (int64) holds their indices: (N, K), or (1, K) if all rows share them. A pair's
        band is `window` samples to each side, widened by the difference of its lengths. The sums
        have the series' precision, float64 or float32, and `out` is float64.
        """

    def range_search(
        self, cwpv: Array, cwed: Array, roles: Array, offset: float, joint: Array, alone: Array
    ) -> None:
        """Count the queries whose nearest candidate is of another class.

        `cwpv` and `cwed` are float32 (queries, candidates, K) and `roles` int32 (queries,
        candidates). Adds to float32 `alone` (2, K) for each term, and for the product to `joint`
        (K / 16, K, 16), whose entry [j // 16, i, j % 16] is CWPV range i with CWED range j.
        """

    # The profiles' arrays are float32. W is the B series, padded to a multiple of SERIES_BLOCK.

    def window_fits(
        self, sources: Array, means: Array, floor: Array, count: int, windows: Windows, out: Array
    ) -> None:
        """Fit curves to windows of centred `sources` (S, n, W), whose `means` are (S, W).

        `floor` (W,) is added to each window's variance. `out` is (banks, WINDOW_SLOTS, cells, W),
        and means nothing past the `count` of series.
        """

    def wave_measures(self, coefficients: Array, floor: Array, waves: Waves, out: Array) -> None:
        """Measure `coefficients` (rows, times, 2 B), real and imaginary in turn, by rising period.

        `floor` (W,) is added to moduli. `out` is (rows, WAVE_SLOTS, cells, W), and slots that need
        a row past the last mean nothing.
        """

    def pool(self, cells: Array, recipes: Array, out: Array) -> None:
        """Join rows of `cells` (R, W) into features (B, F).

        A row of `recipes` (F, 4) int64 is the way to pool, the first row, the number of rows, and
        the divisor of a mean.
        """

    def squash(self, table: Array, columns: Array, numbers: Array, out: Array) -> None:
        """``(tanh((x - a) b) - c) d`` into `out` (B, F), for the `columns` (F,) int64 of `table`.

        `numbers` (4, F) holds a, b, c and d.
        """

    def stretch_match(
        self, means: Array, banks: Array, stretches: Array, floor: float, out: Array
    ) -> None:
        """Find the best matches of stretches among the windows of running `means` (B, C, P).

        A row of `banks` (banks, 3) int64 is the first window, the number of windows and the gap
        between a window's points. `stretches` (C, banks, STRETCH_TAPS + 1, K) holds templates as
        `Windows` does, and last their deviations; K is a multiple of STRETCH_BLOCK. `out`
        (B, C, banks, 2, K) gets sqrt(1 - r) for the best correlation r, with `floor` added to each
        window's deviation, and the least root mean square of the centred difference.
        """
