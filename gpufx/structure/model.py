"""What to fit, checked once, and what fitting it takes."""

from typing import NamedTuple

from gpufx._parameters import check_integer
from gpufx.backend import Backend
from gpufx.backend.constants import STRAIGHT, TRIANGULAR
from gpufx.backend.limits import chunk_budget, chunk_size, require_memory, require_operations
from gpufx.structure.shapes import allowed_shapes

KNOT_OPERATIONS = 12
_SHAPE_OPERATIONS = (8, 8, 400, 60, 10, 10)  # for one segment, apart from its knots
_SHARED_STARTS = 64  # enough to repay the coefficients that a band's starts share


class Model(NamedTuple):
    shapes: tuple[int, ...]  # positions in SHAPES
    min_size: int
    max_size: int
    charged: bool = False  # whether each segment pays for its break and its parameters
    sequence: tuple[int, ...] = ()  # a shape for each segment in turn, in place of a free choice

    @property
    def curved(self) -> bool:
        return max(self.shapes) > STRAIGHT

    def operations(self, n: int, levels: int = 0) -> float:
        """Roughly the arithmetic for one series of `n` and so many levels of the partition."""
        size = min(self.max_size, n)
        segments = size * (n - size / 2)
        knots = size * size * (n / 2 - size / 3) * sum(s >= TRIANGULAR for s in self.shapes)
        each = sum(_SHAPE_OPERATIONS[shape] for shape in self.shapes) + 3 * levels
        return segments * each + knots * KNOT_OPERATIONS

    def start_bytes(self, n: int) -> int:
        """What one start takes up in a band."""
        tables = 4 * len(self.shapes) if self.sequence else 4 if self.curved else 1
        return 8 * min(self.max_size, n) * tables

    def band_starts(self, backend: Backend, n: int) -> int:
        """How many starts a band holds: whole groups of lanes, and all `n` if they fit."""
        each = self.start_bytes(n)
        starts = max(backend.chunk_bytes / each, _SHARED_STARTS if self.curved else 0)
        groups = int(min(starts, chunk_budget(backend) / 2 / each) // backend.lanes)
        return backend.lanes * max(min(groups, -(-n // backend.lanes)), 1)

    def series_per_chunk(self, backend: Backend, count: int, n: int, levels: int) -> int:
        """Check that one series of `n` is within the limits, and say how many make a chunk."""
        what = f"fitting every segment of a series of {n:,} samples"
        operations = self.operations(n, levels)
        require_operations(operations, what, "set max_size, or average the series down")
        size = self.band_starts(backend, n) * self.start_bytes(n) + n * (12 * levels + 100)
        require_memory(backend, size, what, "set max_size, or ask for fewer segments")
        return chunk_size(backend, count, size, operations)


def check_model(shape: str, n: int, min_size: int = 1, max_size: int | None = None) -> Model:
    """The model for the user's parameters and series of up to `n` samples."""
    shapes, min_size = allowed_shapes(shape), check_integer("min_size", min_size)
    if max_size is not None and check_integer("max_size", max_size) < min_size:
        raise ValueError(f"max_size={max_size} is below min_size={min_size}")
    return Model(shapes, min_size, n if max_size is None else min(int(max_size), n))
