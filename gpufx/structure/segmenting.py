"""`segment`: checks the request, and sends it to the search and the choice that it needs."""

from typing import Any

import numpy as np

from gpufx._parameters import check_choice, check_number
from gpufx.backend import export_like, place
from gpufx.inputs.arrays import Array, LateCheck, as_real_array, namespace, to_host
from gpufx.inputs.layout import as_channels, require_values, take_apart
from gpufx.inputs.timeline import read_timeline
from gpufx.structure.model import check_count, check_model
from gpufx.structure.samples import complete, gather
from gpufx.structure.search.fits import Fits
from gpufx.structure.search.problem import Problem
from gpufx.structure.segmentation import Segmentation
from gpufx.structure.solving import Answer, Request, device_work, solve


def segment(
    X: Any,
    n_segments: int | str = "auto",
    shape: Any = "composite",
    min_size: int = 1,
    max_size: int | None = None,
    max_segments: int | None = None,
    *,
    penalty: float = 1.0,
    noise: Any = None,
    times: Any = None,
    joint: bool = False,
    axis: int | str | None = None,
    exact: bool | None = None,
    simple_shapes: bool = False,
) -> Segmentation:
    """Split series into named shapes.

    Parameters
    ----------
    X : array-like of shape (..., n)
        A series or a batch. NaN and masked values are left out of the fit.
    n_segments : "auto", "shared", "knee" or int
        "auto" learns each series' noise, sets its outliers aside, and keeps the breaks that the
        noise cannot explain. "shared" gives a batch the median of those counts. A number gives the
        least squared error with that many. "knee" is the thesis's rule on the summed error curves.
    shape : str or sequence of str
        "constant", "straight", "exponential", "sinusoidal", "triangular" or "trapezoidal". Each
        segment takes the best of those named; "composite" stands for all.
    min_size, max_size : int
        Bounds on a segment's samples, not counting missing ones.
    max_segments : int, optional
        The most that "auto" answers and that "knee" looks at (else 128 counts).
    penalty : float
        Scales the price of a break under "auto" and "shared": more gives fewer segments.
    noise : float or array-like, optional
        The known deviation of independent noise, for all series or for each. "auto" is then plain
        penalised least squares, with no outliers.
    times : array-like of shape (n,) or False, optional
        Rising numbers or dates to fit against; by default a pandas or xarray index. False takes
        the rows as evenly spaced.
    joint : bool
        The axis before time, or a DataFrame's columns, holds channels that share their breaks.
    axis : int or str, optional
        The axis of time. By default the last, a DataArray's "time", or a DataFrame's rows.
    exact : bool, optional
        Whether to search all segments. By default that is done while it takes about a second, and
        longer series go from coarse to fine.
    simple_shapes : bool
        With a number or "knee", charge for parameters, so that a noisy flat stretch is a constant.

    Returns
    -------
    Segmentation

    Examples
    --------
    >>> s = gpufx.segment([1, 2, 3, 6, 12, 24, 5, 5, 5, 5], n_segments=2)
    >>> s.ends, s.shape_names
    (array([ 6, 10]), array(['exponential', 'constant'], dtype='<U11'))
    """
    check_count(n_segments, max_segments, ("auto", "shared", "knee"))
    for name, flag in {"joint": joint, "simple_shapes": simple_shapes}.items():
        check_choice(name, flag, (True, False))
    check_choice("exact", exact, (None, True, False))
    late = LateCheck()
    values, layout, index = take_apart(X, axis, joint=bool(joint), gaps=True, late=late)
    *leading, n = values.shape
    timeline = read_timeline(times, index, n)
    model = check_model(shape, n, min_size, max_size)._replace(
        penalty=check_number("penalty", penalty)
    )
    channels = as_channels(values, layout)
    noise = None if noise is None else _check_noise(noise, leading).reshape(channels.shape[:2])
    request = Request(n_segments, max_segments, noise, exact, bool(simple_shapes))
    xp = namespace(values)
    with place(X, values, device_work(complete(channels), model, request)) as placement:
        checked = late.load(placement.backend, values) if late.waiting else values
        if late.found_gaps:
            require_values(values, layout)
            samples, rows = gather(channels, timeline.steps)
        else:
            samples, rows = complete(as_channels(checked, layout), times=timeline.steps), None
        answer = solve(Problem(placement.backend, samples, model), request)
    fits, outliers = answer.fits, answer.outliers
    if rows is not None:
        fits, outliers = _in_all_rows(answer, rows, samples.lengths, n)
    batch = leading[:-1] if layout.joint else leading

    def export(array: Array, front: list[int], skip: int) -> Array:
        return export_like(X, namespace(array).reshape(array, (*front, *array.shape[skip:])))

    def as_input(array: Array) -> Array:
        return export_like(X, namespace(array).moveaxis(array, -1, layout.axis))

    return Segmentation(
        export(fits.ends, batch, 1),
        export(fits.shapes, leading, 2),
        export(fits.params, leading, 2),
        export(fits.errors, leading, 2),
        series=as_input(xp.asarray(values, copy=True)),
        index=timeline.labels,
        _model=model,
        _curves=None if answer.curves is None else export(answer.curves, batch, 1),
        exact=answer.exact,
        _outliers=None if outliers is None else outliers.reshape(values.shape),
        _timeline=timeline,
        _layout=layout,
        _noise=noise,
    )


def _check_noise(noise: Any, leading: list[int]) -> np.ndarray:
    if np.ndim(noise) == 0 and not hasattr(noise, "__dlpack__"):
        return np.full(leading, check_number("noise", noise))
    deviations = to_host(as_real_array(noise, "noise")).astype(np.float64)
    if not (np.isfinite(deviations) & (deviations > 0)).all():
        raise ValueError(f"noise must be positive and finite, got {noise}")
    try:
        return np.broadcast_to(deviations, leading).copy()
    except ValueError:
        raise ValueError(
            f"noise must be one number or one a series, {tuple(leading)}, got {deviations.shape}"
        ) from None


def _in_all_rows(
    answer: Answer, rows: np.ndarray, lengths: np.ndarray, n: int
) -> tuple[Fits, np.ndarray | None]:
    """Count the missing rows in again. A gap at a break goes to the later segment."""
    ends, outliers = to_host(answer.fits.ends), None
    ends = np.where(ends == lengths[:, None], n, np.take_along_axis(rows, ends - 1, axis=1) + 1)
    if answer.outliers is not None:
        outliers = np.zeros((*answer.outliers.shape[:2], n), bool)
        series, channel, kept = np.nonzero(answer.outliers)
        outliers[series, channel, rows[series, kept]] = True
    return answer.fits._replace(ends=ends), outliers
