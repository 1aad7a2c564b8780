"""From the user's series and options to values, a filter bank and the labels of the result."""

from dataclasses import replace
from typing import Any, NamedTuple, TypedDict

import numpy as np

from gpufx.inputs.arrays import Array, LateCheck, namespace
from gpufx.inputs.even_times import SECONDS, Step, as_seconds, common_rows, even_step
from gpufx.inputs.layout import Layout, take_apart
from gpufx.wavelet.filter_bank import FilterBank
from gpufx.wavelet.mothers import check_positive, make_wavelet
from gpufx.wavelet.result import Labels


class Options(TypedDict, total=False):
    """The keywords of `cwt` that the functions of several series take too."""

    fs: float | None
    frequencies: Any
    periods: Any
    wavelet: str
    order: int | None
    axis: int | str | None


class Request(NamedTuple):
    series: list[Array]
    leading: tuple[int, ...]  # to which their other axes broadcast
    bank: FilterBank
    labels: Labels
    late: LateCheck  # loads the series


def read_request(
    inputs: dict[str, Any],
    voices: int,
    omega0: float,
    scales: Any,
    dt: Any,
    pad: str,
    keep_float32: bool,
    /,
    *,
    fs: float | None = None,
    frequencies: Any = None,
    periods: Any = None,
    wavelet: str = "morlet",
    order: int | None = None,
    axis: int | str | None = None,
) -> Request:
    late = LateCheck()
    parts = [
        take_apart(X, axis, name, keep_float32=keep_float32, late=late)
        for name, X in inputs.items()
    ]
    series, layout, index = _aligned(list(inputs), parts)
    if any(cut.shape != whole.shape for cut, (whole, *_) in zip(series, parts, strict=True)):
        late.check_now()
    leading, n = _common_shape(list(inputs), series)
    step = even_step(index, n, dt, fs, next(iter(inputs)))
    mother = make_wavelet(wavelet, omega0, order)
    if sum(given is not None for given in (scales, frequencies, periods)) > 1:
        raise ValueError("give only one of scales, frequencies and periods")
    if frequencies is not None or periods is not None:
        scales = _in_samples(frequencies, periods, step) / mother.period
    bank = FilterBank.checked(n, mother.check_scales(n, voices, scales), mother, step.size, pad)
    by_frequency = frequencies is not None or (fs is not None and periods is None)
    return Request(series, leading, bank, Labels(layout, index, step.unit, by_frequency), late)


def _in_samples(frequencies: Any, periods: Any, step: Step) -> np.ndarray:
    if periods is None:
        lengths = 1 / check_positive("frequencies", frequencies)
        rule = f"frequencies must be at most {0.5 / step.size:g}, half the sampling rate"
    else:
        each = periods if np.ndim(periods) else [periods]
        lengths = check_positive("periods", [in_unit(p, step.unit, "periods") for p in each])
        rule = f"periods must be at least {2 * step.size:g}, two samples"
    if lengths.min() < 2 * step.size * (1 - 1e-9):
        raise ValueError(f"{rule}; if that is not the series' own, set fs or dt")
    return lengths / step.size


def in_unit(length: Any, unit: str | None, name: str) -> Any:
    """A number as it is, and a Timedelta in the result's unit."""
    if (seconds := as_seconds(length)) is None:
        return length
    if unit not in SECONDS:
        raise ValueError(f"{name} can be a length of time only with dates, fs or a Timedelta as dt")
    return seconds / SECONDS[unit]


def _aligned(names: list[str], parts: list[Any]) -> tuple[list[Array], Layout, Any]:
    """The series on their common times, and with their columns in one order."""
    series, layouts, indexes = map(list, zip(*parts, strict=True))
    if len(parts) == 1:
        return series, layouts[0], indexes[0]
    rows, index = common_rows(dict(zip(names, indexes, strict=True)))
    series = [values[..., own] for values, own in zip(series, rows, strict=True)]
    # The largest batch has the result's axes.
    layout = layouts[max(range(len(series)), key=lambda k: series[k].shape[:-1][::-1])]
    for k, own in enumerate(layouts):
        both_named = own.names is not None and layout.names is not None
        if both_named and own.names.is_unique and set(own.names) == set(layout.names):
            order = own.names.get_indexer(layout.names)
            series[k] = namespace(series[k]).take(series[k], order, axis=-2)
    if layout.names is None and all(own.name is not None for own in layouts):
        name = " and ".join(str(own.name) for own in layouts[:2])
        name += "".join(f", given {own.name}" for own in layouts[2:])
        layout = replace(layout, name=name)
    return series, replace(layout, attrs=None), index


def _common_shape(names: list[str], series: list[Array]) -> tuple[tuple[int, ...], int]:
    shapes = [tuple(values.shape) for values in series]
    for name, shape in zip(names[1:], shapes[1:], strict=True):
        if shape[-1] != shapes[0][-1]:
            raise ValueError(
                f"{names[0]} has {shapes[0][-1]} samples a series, but {name} has {shape[-1]}"
            )
    try:
        shape = np.broadcast_shapes(*shapes) if len(shapes) > 1 else shapes[0]
    except ValueError:
        raise ValueError(
            f"the batches {' and '.join(names)} must broadcast, got shapes {shapes}"
        ) from None
    return shape[:-1], shape[-1]
