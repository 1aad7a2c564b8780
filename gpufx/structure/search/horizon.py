"""Pruning for the partition with a free count: segment ends that can no longer be the best.

Call an interval a witness if fitting it with one shape costs well more than the best partition
does there. A constant, line, exponential or triangle stays one on any part of its segment, so a
segment that spans a witness loses to the same curve cut around it. A trapezoid's two corners can
spoil two witnesses, so it takes three. Part of a sine is no sine, and nothing bounds it.
"""

from gpufx.backend import Backend, Band
from gpufx.backend.constants import EXPONENTIAL, SINUSOIDAL, STRAIGHT, TRAPEZOIDAL
from gpufx.backend.rate_grid import INTERPOLATION_ERROR
from gpufx.inputs.arrays import Array
from gpufx.structure.costs.bands import Batch
from gpufx.structure.model import Model

_CUT_CHARGES = 5  # cutting a curve around a witness makes at most this many segments


class Horizon:
    """Witnesses among the finished starts. A thread that misses the newest still prunes safely."""

    def __init__(self, backend: Backend, batch: Batch, model: Model, prices: Array) -> None:
        n, centred = batch.scaled.shape[1], batch.centred
        self._backend, self._model, self._n = backend, model, n
        share = 4 * INTERPOLATION_ERROR if EXPONENTIAL in model.shapes else 1e-9
        self._table_error = share * backend.xp.sum(centred * centred, axis=1)
        self._extra = prices[:, 0]
        self._witnesses: list[tuple[int, int]] = []
        # The nearest end of one witness, and of two and three disjoint ones where trapezoids care.
        lines_stand_in = STRAIGHT in model.shapes and model.min_size == 1
        self._ends = [n] * (3 if TRAPEZOIDAL in model.shapes and lines_stand_in else 1)

    def longest(self, first: int) -> dict[int, int]:
        """For each shape, the longest segment worth fitting from `first` in an unfinished band."""
        model, n, ends = self._model, self._n, self._ends
        special = {SINUSOIDAL: n, TRAPEZOIDAL: ends[2] if len(ends) == 3 else n}
        return {
            shape: min(
                special.get(shape, ends[0]) + model.min_size - first, n - first, model.max_size
            )
            for shape in model.shapes
        }

    def observe(self, band: Band, totals: Array) -> None:
        """Look for a witness at the band's first start, given each start's least total."""
        xp, first = self._backend.xp, band.first
        # Longer segments may have been fitted with only some of the shapes.
        rows = min(band.cost.shape[2], *self.longest(first).values())
        charge = xp.max(xp.where(xp.isfinite(band.charges), band.charges, 0.0), axis=1)
        limit = totals[:, first] + _CUT_CHARGES * (charge + self._extra) + self._table_error
        through = band.cost[:, 0, :rows, 0] + totals[:, first + 1 : first + 1 + rows]
        found = xp.all(xp.isfinite(through) & (through > limit[:, None]), axis=0)
        row = int(xp.argmax(xp.astype(found, xp.int8)))
        if bool(found[row]):
            self._witnesses.append((first, first + row + 1))
        # What is cut off on either side of a witness must be long enough to be a segment.
        position, ends = first - 1 + self._model.min_size, []
        for known in self._ends:
            position = min([known, *(end for start, end in self._witnesses if start >= position)])
            ends.append(position)
        self._ends, self._witnesses = ends, [w for w in self._witnesses if w[1] <= ends[-1]]
