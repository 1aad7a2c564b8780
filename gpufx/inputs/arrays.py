"""Turns what users pass as series into checked NumPy or device arrays."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

import array_api_compat as compat
import numpy as np

from gpufx._parameters import check_axis, check_integer

Array: TypeAlias = Any  # any array of the array API standard

LARGEST_VALUE = 1e150  # sums of squares must stay finite
_LATE_BYTES = 1 << 20  # the host scans less in the time that it would wait for a GPU
_DLPACK_CUDA = (2, 13)  # device memory and managed memory


def namespace(array: Array) -> Any:
    return np if isinstance(array, np.ndarray | np.generic) else compat.array_namespace(array)


def to_host(array: Any) -> np.ndarray:
    """Copy an array of any library to NumPy, if it is not there already."""
    if isinstance(array, np.ndarray | np.generic) or not hasattr(array, "__dlpack__"):
        return np.asarray(array)
    if compat.is_cupy_array(array):
        from gpufx.backend.cuda.transfer import download

        return download(array)
    if compat.is_torch_array(array):
        return array.numpy(force=True)
    return np.asarray(array) if compat.is_jax_array(array) else np.from_dlpack(array)


def one_series(array: Array, series: int, trailing: int) -> np.ndarray:
    """One entry of a batch on the host; all but the `trailing` axes count as one."""
    array = array if hasattr(array, "shape") else np.asarray(array)
    batch = namespace(array).reshape(array, (-1, *array.shape[array.ndim - trailing :]))
    if check_integer("series", series, minimum=0) >= batch.shape[0]:
        raise ValueError(f"series must be below {batch.shape[0]}, got {series}")
    return to_host(batch[series, ...])


def is_foreign(X: Any) -> bool:
    """Whether `X` is an array of another library, whose results go back to that library."""
    return hasattr(X, "__dlpack_device__") and hasattr(X, "shape") and not isinstance(X, np.ndarray)


def is_on_gpu(array: Array) -> bool:
    return array.__dlpack_device__()[0] in _DLPACK_CUDA


class LateCheck:
    """Puts off the scan of large inputs' values until `load`, as a GPU does it far faster."""

    def __init__(self) -> None:
        self.waiting: list[tuple[Array, str, bool]] = []
        self.found_gaps = False

    def add(self, array: Array, name: str, gaps: bool) -> None:
        if isinstance(array, np.ndarray) and array.nbytes >= _LATE_BYTES:
            self.waiting.append((array, name, gaps))
        else:
            self.found_gaps |= _check_values(array, name, gaps)

    def load(self, backend: Any, array: Array) -> Array:
        """All of one input, in any shape, moved to the backend and checked there."""
        loaded = backend.asarray(array)
        if self.waiting and not _is_finite(loaded):
            self.check_now()  # the inputs as they came, to name the place
        return loaded

    def check_now(self) -> None:
        while self.waiting:
            self.found_gaps |= _check_values(*self.waiting.pop(0))


def as_series(
    X: Any,
    name: str = "X",
    *,
    keep_float32: bool = False,
    gaps: bool = False,
    axis: Any = -1,
    late: LateCheck | None = None,
) -> Array:
    """Return `X` as a finite, real, non-empty float64 array (..., n), with `axis` moved last.

    With `gaps`, NaN passes and masked values become NaN. With `late`, the values are unchecked
    until that has loaded them.
    """
    array = as_real_array(_unmasked(X) if gaps else X, name)
    xp = namespace(array)
    if array.ndim == 0:
        raise ValueError(f"{name} must be a series or a batch of series, got a single number")
    if 0 in array.shape:
        found = (
            f"0 {'sample' if array.shape[0] == 0 else 'feature'}(s) (shape={tuple(array.shape)})"
        )
        raise ValueError(f"{name} is empty: it has {found} while a minimum of 1 is required.")
    single = keep_float32 and array.dtype == xp.float32
    with _device_of(array):
        array = xp.astype(array, xp.float32 if single else xp.float64, copy=False)
        if (axis := check_axis(axis, array.ndim)) != -1:
            array = xp.moveaxis(array, axis, -1)
    (late.add if late else _check_values)(array, name, gaps)
    return array


def _check_values(array: Array, name: str, gaps: bool) -> bool:
    """Whether there are gaps."""
    if _is_finite(array):
        return False
    xp = namespace(array)
    with _device_of(array):
        check_finite(xp.where(xp.isnan(array), 0.0, array) if gaps else array, name)
    return True


def _is_finite(array: Array) -> bool:
    xp = namespace(array)
    with _device_of(array):
        return float(xp.maximum(xp.max(array), -xp.min(array))) <= LARGEST_VALUE


def has_gaps(array: Array) -> bool:
    xp = namespace(array)
    with _device_of(array):
        return bool(xp.isnan(xp.max(array)))


def _device_of(array: Array) -> AbstractContextManager[Any]:
    """CuPy computes on the current GPU, wherever the array lies."""
    return array.device if is_foreign(array) and compat.is_cupy_array(array) else nullcontext()


def _unmasked(X: Any) -> Any:
    if isinstance(X, list | tuple) and any(map(np.ma.is_masked, X)):
        return [np.nan if part is np.ma.masked else _unmasked(part) for part in X]
    return np.where(X.mask, np.nan, X.data) if np.ma.is_masked(X) else X


def check_same_shape(cases: Array, shape: tuple[int, ...], name: str, other: str) -> Array:
    """Require the channels and the length of `other`, whose `shape` ends in them."""
    for axis, unit in (-2, "channels"), (-1, "samples a series"):
        if cases.shape[axis] != shape[axis]:
            raise ValueError(
                f"{name} has {cases.shape[axis]} {unit}, but {other} has {shape[axis]}"
            )
    return cases


def as_real_array(X: Any, name: str) -> Array:
    """Return `X` as an array of real numbers, on the device where it lies."""
    array = as_backend_array(X) if is_foreign(X) else _from_host(X, name)
    if namespace(array).isdtype(array.dtype, "complex floating"):
        raise ValueError(f"Complex data not supported: {name} must hold real numbers")
    return array


def check_finite(array: Array, name: str, first: tuple[int, ...] = ()) -> None:
    """`first` is the place of the array in a larger one."""
    if _is_finite(array):
        return
    values = to_host(array).astype(np.float64)
    where = tuple(np.argwhere(~(np.abs(values) <= LARGEST_VALUE))[0])
    value, place = values[where], _describe(first + where)
    if np.isnan(value):
        raise ValueError(f"{name} has NaN {place}; fill gaps first with gpufx.fill_gaps")
    raise ValueError(f"{name} has {value:g} {place}; values must lie within ±{LARGEST_VALUE:g}")


def _describe(index: tuple[int, ...]) -> str:
    *series, position = map(int, index)
    if not series:
        return f"at position {position}"
    return f"in series {series[0] if len(series) == 1 else tuple(series)} at position {position}"


def as_backend_array(X: Array) -> Array:
    """View a torch or JAX array as NumPy or CuPy, which the backends take; leave others be."""
    if compat.is_torch_array(X):
        X = X.detach()
    elif not compat.is_jax_array(X):
        return X
    if not is_on_gpu(X):
        return to_host(X)
    try:
        import cupy
    except ImportError:
        return to_host(X)
    return cupy.from_dlpack(X)


def _from_host(X: Any, name: str) -> np.ndarray:
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X):
        raise TypeError(f"{name} is sparse, which is not supported; pass {name}.toarray()")
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        place = _describe(tuple(np.argwhere(np.atleast_1d(X.mask))[0]))
        raise ValueError(f"{name} has a masked value {place}; fill gaps with gpufx.fill_gaps")
    if hasattr(X, "iloc"):
        X = _from_pandas(X)
    elif isinstance(X, list | tuple) and any(map(np.ma.is_masked, X)):
        return _from_host(np.ma.stack(X), name)
    try:
        array = np.asarray(X)
        if array.dtype == object:
            array = np.asarray(array.tolist())
    except ValueError as error:
        raise ValueError(f"{name} has rows of unequal length, but one length is needed") from error
    if array.dtype.kind in "USMmV":
        kind = "text" if array.dtype.kind in "US" else f"values of type {array.dtype}"
        raise ValueError(f"{name} must hold numbers, got {kind}")
    if array.dtype == object:
        try:
            return array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{name} must hold numbers: {error}") from error
    return array


def _from_pandas(X: Any) -> np.ndarray:
    values = X.to_numpy()
    return X.to_numpy(na_value=np.nan) if values.dtype == object else values
