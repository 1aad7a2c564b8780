"""The limit on memory."""

from functools import cache

from gpufx._config import setting


class MemoryLimitError(MemoryError, ValueError):
    """A job needs more memory than ``memory_limit`` allows. Nothing was allocated for it."""


@cache
def host_memory() -> int:
    import psutil

    return psutil.virtual_memory().total


def limit_within(total: float) -> float:
    """The bytes that one call may use on a machine or device with that `total`."""
    return setting("memory_limit") or total / 2


def require_host_memory(size: float, what: str, remedy: str) -> None:
    require_within(limit_within(host_memory()), size, what, remedy)


def require_within(limit: float, size: float, what: str, remedy: str) -> None:
    if size > limit:
        raise MemoryLimitError(
            f"{what} needs {_bytes(size)}, above the memory limit of {_bytes(limit)}; "
            f"{remedy}, or raise the limit with gpufx.set_config(memory_limit=...)"
        )


def _bytes(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"
