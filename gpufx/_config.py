"""Settings: process-wide through `set_config`, for one thread or task through `config_context`."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real
from types import MappingProxyType
from typing import Any, TypedDict, Unpack, cast

from gpufx._parameters import check_choice, check_integer

BACKENDS = ("auto", "numpy", "cuda")


class Settings(TypedDict, total=False):
    backend: str
    n_jobs: int | None
    memory_limit: float | None
    client: Any
    progress: bool | None


_process: Settings = {"n_jobs": None, "memory_limit": None, "client": None, "progress": None}
_context: ContextVar[Mapping[str, Any]] = ContextVar("gpufx_config", default=MappingProxyType({}))
_of_main_thread: Mapping[str, Any] = {}


def get_config() -> Settings:
    """Return the settings in force, as a new dict.

    Examples
    --------
    >>> sorted(gpufx.get_config())
    ['backend', 'client', 'memory_limit', 'n_jobs', 'progress']
    """
    settings = {**_process, **_context.get()}
    if "backend" not in settings:
        default = os.environ.get("GPUFX_BACKEND", "").strip().lower() or "auto"
        settings["backend"] = check_choice("GPUFX_BACKEND", default, BACKENDS)
    return cast(Settings, settings)


def setting(name: str) -> Any:
    """One setting other than the backend, without the cost of `get_config`."""
    local = _context.get()
    return local[name] if name in local else _process[name]  # type: ignore[literal-required]


def set_config(**settings: Unpack[Settings]) -> None:
    """Change the named settings for the whole process.

    Parameters
    ----------
    backend : {"auto", "numpy", "cuda"}
        Where work runs. The default is ``GPUFX_BACKEND``, else ``"auto"``.
    n_jobs : int or None
        CPU threads. None and -1 mean every core that the process may use, -2 all but one.
    memory_limit : number or None
        Bytes that one call may use. None means half of the machine's or the device's memory.
    client : dask.distributed.Client or None
        Spread the work over this client's workers.
    progress : bool or None
        Show progress bars. None shows them for long work in a terminal.

    Examples
    --------
    >>> gpufx.set_config(n_jobs=None)
    """
    _check(settings)
    _process.update(settings)


@contextmanager
def config_context(**settings: Unpack[Settings]) -> Iterator[None]:
    """Change settings inside a ``with`` block, in this thread only.

    Parameters
    ----------
    **settings : as in `set_config`

    Examples
    --------
    >>> with gpufx.config_context(n_jobs=1):
    ...     gpufx.get_config()["n_jobs"]
    1
    """
    _check(settings)
    token = _context.set({**_context.get(), **settings})
    _publish()
    try:
        yield
    finally:
        _context.reset(token)
        _publish()


def main_thread_config() -> Settings:
    """The settings of the main thread, for a helper thread that works on its behalf."""
    return cast(Settings, {**get_config(), **_of_main_thread})


def _publish() -> None:
    global _of_main_thread
    if threading.current_thread() is threading.main_thread():
        _of_main_thread = _context.get()


def _check(settings: Settings) -> None:
    for name in settings:
        if name not in Settings.__annotations__:
            raise TypeError(f"unknown setting {name!r}; use {', '.join(Settings.__annotations__)}")
    check_choice("backend", settings.get("backend", "auto"), BACKENDS)
    check_choice("progress", settings.get("progress"), (None, True, False))
    n_jobs, limit, client = (settings.get(name) for name in ("n_jobs", "memory_limit", "client"))
    if n_jobs is not None and check_integer("n_jobs", n_jobs, minimum=None) == 0:
        raise ValueError("n_jobs must be None or an integer other than 0, got 0")
    if limit is not None and not (isinstance(limit, Real) and 1 <= float(limit) < float("inf")):
        raise ValueError(f"memory_limit must be None or a number of bytes like 2e9, got {limit!r}")
    if client is not None and not hasattr(client, "nthreads"):
        raise TypeError(f"client must be None or a dask.distributed.Client, got {client!r}")
