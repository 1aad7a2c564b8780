"""What to fit, checked once, and what fitting it takes."""

from typing import Any, NamedTuple

from gpufx._parameters import check_integer
from gpufx.backend import Backend, Work
from gpufx.backend.constants import STRAIGHT, TRIANGULAR
from gpufx.backend.limits import chunk_budget, chunk_size, require_memory, require_operations
from gpufx.structure.shapes import PARAMETER_COUNTS, allowed_shapes

KNOT_OPERATIONS = 12
_SHAPE_OPERATIONS = (8, 8, 400, 60, 10, 10)  # for one segment, apart from its knots
_QUICK_OPERATIONS = 6e10  # about a second on a laptop
_SHORT = 256  # samples; cells would save nothing
_SEARCH_LAUNCHES = 200
_SHARED_STARTS = 64  # enough to repay the coefficients that a band's starts share
_FEW_STARTS = 16  # in a band, when a chunk holds as many series as it can


class Model(NamedTuple):
    shapes: tuple[int, ...]  # positions in SHAPES
    min_size: int
    max_size: int
    penalty: float = 1.0  # scales the price of a break, where segments are charged
    sequence: tuple[int, ...] = ()  # a shape for each segment in turn, in place of a free choice
    sample_sizes: tuple[int, ...] = ()  # the two limits in samples, where points stand for several

    @property
    def curved(self) -> bool:
        return max(self.shapes) > STRAIGHT

    def charges(self, channels: int, break_price: Any = 1.0) -> list[Any]:
        """What a segment of each shape pays in each channel, in units of a parameter's price.

        A break brings a new level, so the penalty scales both. Below 1 it also cheapens the other
        parameters, or a staircase would beat a ramp.
        """
        fixed, each = self.penalty * (break_price / channels + 1), min(self.penalty, 1.0)
        return [fixed + each * (count - 1) for count in PARAMETER_COUNTS]

    def possible_counts(self, n: int, max_segments: int | None) -> range:
        fewest, most = -(-n // self.max_size), n // self.min_size
        if fewest > most:
            rule = f" and max_size={self.max_size}" if most else ""
            raise ValueError(f"{n} samples cannot be split with min_size={self.min_size}{rule}")
        if max_segments is not None and max_segments < fewest:
            raise ValueError(
                f"{n} samples need {fewest} segments with max_size={self.max_size}, "
                f"but max_segments={max_segments}"
            )
        return range(fewest, min(most, max_segments or most) + 1)

    def operations(self, n: int, levels: int = 0) -> float:
        """Roughly the arithmetic for one channel of `n` and so many levels of the partition."""
        size = min(self.max_size, n)
        segments = size * (n - size / 2)
        knots = size * size * (n / 2 - size / 3) * sum(s >= TRIANGULAR for s in self.shapes)
        each = sum(_SHAPE_OPERATIONS[shape] for shape in self.shapes) + 3 * levels
        return segments * each + knots * KNOT_OPERATIONS

    def work(self, count: int, n: int, levels: int = 0) -> Work:
        """Of the exhaustive search of `count` channels."""
        return Work(count * self.operations(n, levels), launches=_SEARCH_LAUNCHES)

    def is_exact(self, n: int, channels: int, levels: int, wanted: bool | None) -> bool:
        """Whether to search exhaustively. Only the job decides, so all machines answer alike."""
        if wanted is None:
            return channels * self.operations(int(n), levels) <= _QUICK_OPERATIONS
        return wanted or n <= _SHORT

    def start_bytes(self, n: int) -> int:
        """What one start takes up in a band."""
        tables = 4 * len(self.shapes) if self.sequence else 4 if self.curved else 1
        return 8 * min(self.max_size, n) * tables

    def band_starts(self, backend: Backend, n: int, channels: int = 1) -> int:
        """How many starts a band holds: whole groups of lanes, and all `n` if they fit."""
        each = self.start_bytes(n) * channels
        starts = max(backend.chunk_bytes / each, _SHARED_STARTS if self.curved else 0)
        groups = int(min(starts, chunk_budget(backend) / 2 / each) // backend.lanes)
        return backend.lanes * max(min(groups, -(-n // backend.lanes)), 1)

    def chunk_starts(self, backend: Backend, count: int, channels: int, n: int) -> int:
        """The same for a chunk of `count` series, which flat shapes make larger than one band."""
        return self.band_starts(backend, n, channels * (1 if self.curved else count))

    def require_exact(self, n: int, levels: int, channels: int) -> tuple[float, str]:
        """Refuse an exhaustive search past the limit; else give its operations and its name."""
        what = f"fitting every segment of a series of {n:,} samples"
        operations = self.operations(n, levels) * channels
        require_operations(operations, what, "set max_size, or use segment without exact=True")
        return operations, what

    def series_per_chunk(
        self, backend: Backend, count: int, n: int, levels: int, channels: int = 1
    ) -> int:
        """Check that one series of `n` is within the limits, and say how many make a chunk."""
        operations, what = self.require_exact(n, levels, channels)
        starts = self.band_starts(backend, n, channels)
        # A flat shape's search takes less time than the calls around it, unless series share those.
        starts = starts if self.curved else min(starts, max(_FEW_STARTS, backend.lanes))
        size = channels * (starts * self.start_bytes(n) + 100 * n) + 12 * levels * n
        require_memory(backend, size, what, "set max_size, or ask for fewer segments")
        return chunk_size(backend, count, size, operations)


def check_model(shape: Any, n: int, min_size: int = 1, max_size: int | None = None) -> Model:
    """The model for the user's parameters and series of up to `n` samples."""
    shapes, min_size = allowed_shapes(shape), check_integer("min_size", min_size)
    if max_size is not None and check_integer("max_size", max_size) < min_size:
        raise ValueError(f"max_size={max_size} is below min_size={min_size}")
    return Model(shapes, min_size, n if max_size is None else min(int(max_size), n))


def check_count(n_segments: Any, max_segments: Any, rules: tuple[str, ...]) -> None:
    if max_segments is not None:
        check_integer("max_segments", max_segments)
    if isinstance(n_segments, str):
        if n_segments not in rules:
            named = ", ".join(map(repr, rules))
            raise ValueError(f"n_segments must be an integer or one of {named}, got {n_segments!r}")
    elif check_integer("n_segments", n_segments) > (max_segments or n_segments):
        raise ValueError(f"n_segments={n_segments} is above max_segments={max_segments}")
