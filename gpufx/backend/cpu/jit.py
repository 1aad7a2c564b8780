"""Compiles the CPU loops. They release the GIL, and the scheduler supplies the threads."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

# Numba's cache watches only a function's own file, so its name carries the files it draws on.
_HERE = Path(__file__).parent
_SHARED_FILES = (
    *("../constants.py", "jit.py", "simd.py"),
    *("shape_math.py", "shape_fit.py", "rate_peaks.py", "window_math.py"),
)
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_REORDERED = ("contract", "reassoc", "nsz")


@cache
def _version(folder: Path) -> int:
    """Loops outside this folder may also call any of their neighbours."""
    neighbours = [] if folder == _HERE else sorted(folder.glob("*.py"))
    files = [*(_HERE / name for name in _SHARED_FILES), *neighbours]
    return zlib.crc32(b"".join(path.read_bytes() for path in files))


def loop(function: Callable[..., Any], fastmath: Any = ("contract",)) -> Any:
    """Compile a function that Python calls, or one too large to inline."""
    function.__qualname__ += f"_{_version(Path(function.__code__.co_filename).parent):x}"
    try:
        return numba.njit(function, cache=True, fastmath=set(fastmath), **_OPTIONS)
    except RuntimeError:  # no cache folder is writable
        return numba.njit(function, fastmath=set(fastmath), **_OPTIONS)


def summing_loop(function: Callable[..., Any]) -> Any:
    """Like `loop`, but sums may be reordered so that the compiler can vectorise them."""
    return loop(function, _REORDERED)


def routine(function: Callable[..., Any], fastmath: Any = ("contract",)) -> Any:
    """Compile a function that only loops call, and that neither makes nor receives a new array.

    It counts no references. Where calls pass many arrays, that is most of the time to compile.
    """
    options: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, **_OPTIONS}
    return numba.njit(function, fastmath=set(fastmath), **options)


def summing_routine(function: Callable[..., Any]) -> Any:
    return routine(function, _REORDERED)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only loops call; it is inlined into them."""
    options: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, **_OPTIONS}
    return numba.njit(function, fastmath={"contract"}, **options)
