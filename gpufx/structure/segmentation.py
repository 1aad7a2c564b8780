"""`segment` and its result."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import array_api_compat as compat
import numpy as np

from gpufx._inputs import Array, as_series, namespace, to_host
from gpufx.backend import Backend, place
from gpufx.structure.model import Model, check_model
from gpufx.structure.problem import KNEE_COUNTS, Problem, check_count
from gpufx.structure.shapes import PARAMETER_COUNTS, SHAPES, curve

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def segment(
    X: Any,
    n_segments: int | str = "auto",
    shape: str = "composite",
    min_size: int = 1,
    max_size: int | None = None,
    max_segments: int | None = None,
    *,
    simple_shapes: bool = False,
) -> "Segmentation":
    """Split series into the shapes of least squared error: the global optimum.

    Parameters
    ----------
    X : array-like of shape (..., n)
        A series, or a batch that shares one number of segments.
    n_segments : int, "auto" or "knee"
        "auto" charges for each break and parameter against an estimate of the noise; a batch
        takes its median count. "knee" is the thesis's rule on the summed error curves.
    shape : str
        "constant", "straight", "exponential", "sinusoidal", "triangular", "trapezoidal", or
        "composite" for the best of them in each segment.
    min_size, max_size : int
        Bounds on a segment's samples. `max_size` makes the time linear in n.
    max_segments : int, optional
        The most that "auto" answers and that "knee" looks at (else 128 counts).
    simple_shapes : bool
        Charge for parameters as "auto" does, so that a noisy flat stretch stays a constant.

    Returns
    -------
    Segmentation

    Examples
    --------
    >>> s = gpufx.segment([1, 2, 3, 6, 12, 24, 5, 5, 5, 5], n_segments=2)
    >>> s.ends, s.shape_names
    (array([ 6, 10]), array(['exponential', 'constant'], dtype='<U11'))
    """
    check_count(n_segments, max_segments)
    series = as_series(X)
    *leading, n = series.shape
    if n == 1 and leading and leading[-1] > 1:
        raise ValueError(
            f"X of shape {tuple(series.shape)} holds series of one sample, as time is the last "
            "axis; transpose it, or pass the column itself"
        )
    model = check_model(shape, n, min_size, max_size)._replace(charged=bool(simple_shapes))
    levels = (
        min(KNEE_COUNTS, n // 2)
        if n_segments == "knee"
        else 1
        if n_segments == "auto"
        else n_segments
    )
    with place(X, series, math.prod(leading) * model.operations(n, int(levels))) as placement:
        xp = placement.backend.xp
        problem = _problem(placement.backend, series, model)
        fits, curves = problem.solve(n_segments, max_segments)

        def export(array: Array) -> Array:
            return placement.export(xp.reshape(array, (*leading, *array.shape[1:])))

        return Segmentation(
            **{name: export(array) for name, array in fits._asdict().items()},
            series=export(xp.asarray(problem.rows, copy=True)),
            index=X.index if hasattr(X, "iloc") and X.ndim == 1 else None,
            _model=model,
            _curves=None if curves is None else export(curves),
        )


def _problem(backend: Backend, series: Array, model: Model) -> Problem:
    n = series.shape[-1]
    rows = backend.xp.reshape(backend.asarray(series), (-1, n))
    return Problem(backend, rows, np.full(rows.shape[0], n, dtype=np.int64), model)


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The p segments of each series. Arrays keep the input's leading axes and its library.

    Attributes
    ----------
    ends : (..., p) exclusive ends; the last is n.
    shapes : (..., p) codes from 1, in the order of `gpufx.SHAPES`.
    params : (..., p, 3) a, b, c; 0 where a shape has fewer.
    errors : (..., p) sums of squared errors.
    series : (..., n) the data.
    index : the index of a pandas Series, else None.
    """

    ends: Array
    shapes: Array
    params: Array
    errors: Array
    series: Array = field(repr=False)
    index: Any = field(repr=False)
    _model: Model = field(repr=False)
    _curves: Array | None = field(repr=False)

    @property
    def n_segments(self) -> int:
        return self.ends.shape[-1]

    @property
    def starts(self) -> Array:
        """(..., p) first samples."""
        xp, p = namespace(self.ends), self.n_segments
        return xp.concat([xp.zeros_like(self.ends[..., :1]), self.ends[..., : p - 1]], axis=-1)

    @property
    def shape_names(self) -> np.ndarray:
        """(..., p) names, as a NumPy array."""
        return np.array(SHAPES)[to_host(self.shapes) - 1]

    @property
    def error(self) -> Array:
        """(...) the total of `errors`."""
        return namespace(self.errors).sum(self.errors, axis=-1)

    @cached_property
    def error_curve(self) -> Array:
        """(..., Q) the least total for 1, 2, ... Q >= p segments; inf where sizes rule it out.

        After "auto" or `simple_shapes` it is computed on first use, and holds no charges.
        """
        if self._curves is not None:
            return self._curves
        series, p = as_series(self.series), self.n_segments
        *leading, n = series.shape
        work = math.prod(leading) * self._model.operations(n, p)
        with place(self.series, series, work) as placement:
            (curves,) = _problem(placement.backend, series, self._model).error_curves(p)
            return placement.export(placement.backend.xp.reshape(curves, (*leading, p)))

    def reconstruct(self) -> Array:
        """(..., n) the fitted curves at every sample."""
        xp, device = namespace(self.ends), compat.device(self.ends)
        *leading, n = self.series.shape
        offsets = xp.reshape(xp.arange(math.prod(leading), device=device) * n, (*leading, 1))
        samples = xp.arange(math.prod(leading) * n, device=device)
        owner = xp.searchsorted(xp.reshape(self.ends + offsets, (-1,)), samples, side="right")

        def spread(values: Array) -> Array:
            return xp.take(xp.reshape(values, (-1,)), owner)

        span = spread(self.ends - self.starts - 1)
        local = xp.astype(samples - spread(self.starts + offsets), self.params.dtype)
        u = local / xp.astype(xp.where(span > 0, span, 1), self.params.dtype)
        a, b, c = (spread(self.params[..., slot]) for slot in range(3))
        return xp.reshape(curve(spread(self.shapes), a, b, c, u), (*leading, n))

    def to_frame(self) -> "pd.DataFrame":
        """One row a segment. A batch adds ``series``, and a pandas index ``first`` and ``last``."""
        import pandas as pd

        starts, ends, shapes = (to_host(a).ravel() for a in (self.starts, self.ends, self.shapes))
        *series, position = np.indices(self.ends.shape).reshape(self.ends.ndim, -1)
        columns: dict[str, Any] = {
            "series" if axis == 0 else f"series_{axis}": index for axis, index in enumerate(series)
        }
        columns |= {"segment": position, "start": starts, "end": ends}
        if self.index is not None:
            columns |= {"first": self.index[starts], "last": self.index[ends - 1]}
        used = np.arange(3) < np.take(PARAMETER_COUNTS, shapes - 1)[:, None]
        params = np.where(used, to_host(self.params).reshape(-1, 3), np.nan)
        columns |= {"shape": self.shape_names.ravel(), **dict(zip("abc", params.T, strict=True))}
        return pd.DataFrame({**columns, "error": to_host(self.errors).ravel()})

    def plot(self, ax: "Axes | None" = None, *, series: int = 0) -> "Axes":
        """Draw one `series` of the batch with its fits, coloured by shape."""
        from gpufx.plot.structure import plot_segmentation

        return plot_segmentation(self, ax, series)

    def plot_error_curve(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the summed error curve, and mark the chosen count."""
        from gpufx.plot.structure import plot_error_curve

        return plot_error_curve(self, ax)
