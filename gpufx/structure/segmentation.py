"""The result of `segment`."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import array_api_compat as compat
import numpy as np

from gpufx.backend import export_like, place
from gpufx.inputs.arrays import Array, as_series, has_gaps, namespace, to_host
from gpufx.inputs.layout import Layout, as_channels
from gpufx.inputs.timeline import Timeline
from gpufx.structure.model import Model
from gpufx.structure.samples import gather
from gpufx.structure.search.problem import Problem
from gpufx.structure.shapes import SHAPES, curve
from gpufx.structure.solving import error_curves, without_outliers

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The segments of each series. Arrays keep the input's other axes and its library.

    p is the largest count. A series with fewer segments has n in the rest of its `ends`, and 0 in
    the other arrays. Joint channels share their ends, which so lack the channels' axis.

    Attributes
    ----------
    ends : (..., p) exclusive ends; the last is n.
    shapes : (..., p) codes from 1, in the order of `gpufx.SHAPES`.
    params : (..., p, 3) a, b, c; 0 where a shape has fewer.
    errors : (..., p) sums of squared errors, without the outliers.
    series : the data, shaped like the input.
    index : the times or the index along time, else None.
    exact : whether the search tried every segment.
    """

    ends: Array
    shapes: Array
    params: Array
    errors: Array
    series: Array = field(repr=False)
    index: Any = field(repr=False)
    _model: Model = field(repr=False)
    _curves: Array | None = field(repr=False)
    # The defaults also stand in for what an older pickle lacks.
    exact: bool = True
    _outliers: np.ndarray | None = field(default=None, repr=False)  # with time last
    _timeline: Timeline = field(default=Timeline(), repr=False)
    _layout: Layout = field(default=Layout(), repr=False)
    _noise: np.ndarray | None = field(default=None, repr=False)

    @property
    def n_segments(self) -> int:
        """p, the largest of the `counts`."""
        return self.ends.shape[-1]

    @property
    def names(self) -> Any:
        """The names of a labelled input's series or channels, else None."""
        return self._layout.names

    @property
    def counts(self) -> Array:
        """(...) each series' number of segments."""
        return namespace(self.ends).count_nonzero(self.starts < self.ends, axis=-1)

    @property
    def starts(self) -> Array:
        """(..., p) first samples."""
        xp, p = namespace(self.ends), self.n_segments
        return xp.concat([xp.zeros_like(self.ends[..., :1]), self.ends[..., : p - 1]], axis=-1)

    @property
    def shape_names(self) -> np.ndarray:
        """(..., p) names, as a NumPy array; empty past a series' count."""
        return np.array(["", *SHAPES])[to_host(self.shapes)]

    @property
    def error(self) -> Array:
        """(...) the total of `errors`."""
        return namespace(self.errors).sum(self.errors, axis=-1)

    @cached_property
    def outliers(self) -> Array:
        """Booleans shaped like the input: the samples that were set aside."""
        if self._outliers is None:
            return export_like(self.series, np.zeros(self.series.shape, bool))
        return export_like(self.series, np.moveaxis(self._outliers, -1, self._layout.axis))

    @cached_property
    def error_curve(self) -> Array:
        """(..., Q) the least total for 1, 2, ... Q >= p segments; inf where sizes rule it out.

        It holds no charges and no outliers, and may be computed on first use. Joint channels add
        up in units of their noise. It is an estimate unless the search was `exact`.
        """
        if self._curves is not None:
            return self._curves
        values, p = as_series(self.series, gaps=True, axis=self._layout.axis), self.n_segments
        channels = as_channels(values, self._layout)
        samples, rows = gather(channels, self._timeline.steps)
        _, count, n = samples.values.shape
        exact = self._model.is_exact(n, count, p, None) or (self.exact and self._model.curved)
        work = self._model.work(math.prod(values.shape[:-1]) * exact, n, p)
        with place(self.series, values, work) as placement:
            problem = Problem(placement.backend, samples, self._model)
            if self._outliers is not None:
                marks = self._outliers.reshape(channels.shape)
                marks = marks if rows is None else np.take_along_axis(marks, rows[:, None], axis=2)
                problem = without_outliers(
                    Problem(problem.backend, samples.on_host(), self._model), marks
                )
            curves = error_curves(problem, self._noise, p, exact)
            return placement.export(namespace(curves).reshape(curves, (*self.ends.shape[:-1], p)))

    def reconstruct(self) -> Array:
        """The fitted curves, shaped like the input. They stay level in a gap at a break."""
        xp, device = namespace(self.ends), compat.device(self.ends)
        *leading, p = self.shapes.shape
        n = self.series.shape[self._layout.axis]
        steps = self._timeline.steps
        times = np.arange(float(n)) if steps is None else steps
        first, last = (times[rows] for rows in self._spans())

        def each(array: Array) -> Array:
            """What joint channels share, for each of them."""
            array = array[..., None, :] if self._layout.joint else array
            return xp.broadcast_to(array, (*leading, p))

        offsets = xp.reshape(xp.arange(math.prod(leading), device=device) * n, (*leading, 1))
        samples = xp.arange(math.prod(leading) * n, device=device)
        owner = xp.searchsorted(xp.reshape(each(self.ends) + offsets, (-1,)), samples, side="right")

        def spread(values: Array) -> Array:
            return xp.reshape(xp.take(xp.reshape(values, (-1,)), owner), (*leading, n))

        times, first, span = (
            xp.asarray(a, dtype=self.params.dtype, device=device)
            for a in (times, first, np.where(last > first, last - first, np.inf))
        )
        u = xp.clip((times - spread(each(first))) / spread(each(span)), 0.0, 1.0)
        a, b, c = (spread(self.params[..., slot]) for slot in range(3))
        codes = spread(self.shapes)
        fitted = xp.where(codes > 0, curve(codes, a, b, c, u), math.nan)
        return xp.moveaxis(fitted, -1, self._layout.axis)

    def _values(self) -> np.ndarray:
        """The data on the host, with time last."""
        return np.moveaxis(to_host(self.series), self._layout.axis, -1)

    def _spans(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last row of each segment that holds a value; shaped like `ends`."""
        n = self.series.shape[self._layout.axis]
        first, last = np.minimum(to_host(self.starts), n - 1), to_host(self.ends) - 1
        if not has_gaps(self.series):
            return first, last
        present, rows = ~np.isnan(self._values()), np.arange(n)
        present = present.any(axis=-2) if self._layout.joint else present
        after = np.minimum.accumulate(np.where(present, rows, n - 1)[..., ::-1], axis=-1)[..., ::-1]
        before = np.maximum.accumulate(np.where(present, rows, 0), axis=-1)
        return np.take_along_axis(after, first, axis=-1), np.take_along_axis(before, last, axis=-1)

    def to_frame(self) -> "pd.DataFrame":
        """One row a segment, with its positions, its parameters and its error."""
        from gpufx.structure.tables import parameter_table

        return parameter_table(self)

    def describe(self, per: Any = None) -> "pd.DataFrame":
        """One row a segment, in the data's own units and times; empty where a shape lacks a value.

        Parameters
        ----------
        per : str, Timedelta or number, optional
            The time that slopes are given for, like "1h". For dates the default is the second,
            minute, hour, day or year that suits their step, and the column ``per`` names it.

        Returns
        -------
        pandas.DataFrame
            ``first`` and ``last`` time, ``samples`` fitted, ``shape``, mean ``level``, ``slope``
            (a triangle's or trapezoid's first), ``time_constant`` (negative for growth),
            ``period``, the ``jump`` from the curve before, the deviation of the ``noise`` about
            the curve, and the number of ``outliers``.
        """
        from gpufx.structure.tables import description

        return description(self, per)

    def plot(self, ax: "Axes | None" = None, *, series: int | str = 0) -> "Axes":
        """Draw one `series` of the batch with its fits; joint channels lie one above another."""
        from gpufx.plot.structure import plot_segmentation

        return plot_segmentation(self, ax, self._layout.position(series))

    def plot_error_curve(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the summed error curve, and mark the chosen count."""
        from gpufx.plot.structure import plot_error_curve

        return plot_error_curve(self, ax)
