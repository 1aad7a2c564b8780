"""The limits on memory and work, and the chunk sizes that follow from them."""

from gpufx._config import setting
from gpufx._limits import limit_within, require_within
from gpufx.backend.cluster import Workers, workers_of
from gpufx.backend.protocol import Backend
from gpufx.backend.scheduler import worker_count

# Hours on a laptop. One series or one query that needs more is taken for a mistake.
MAX_OPERATIONS = 1e14


def memory_limit(backend: Backend) -> float:
    return limit_within(backend.total_memory())


def require_memory(backend: Backend, size: float, what: str, remedy: str) -> None:
    require_within(memory_limit(backend), size, what, remedy)


def require_operations(operations: float, what: str, remedy: str) -> None:
    if operations > MAX_OPERATIONS:
        raise ValueError(
            f"{what} needs about {operations:.0e} operations, above the limit of "
            f"{MAX_OPERATIONS:.0e}; {remedy}"
        )


def chunk_budget(backend: Backend) -> float:
    """The most bytes for one chunk: those in flight and those waiting share half the limit."""
    budget, remote = memory_limit(backend) / (4 * worker_count(backend)), _remote()
    return min(budget, remote.memory / 8) if remote else budget


def _remote() -> Workers | None:
    client = setting("client")
    return None if client is None else workers_of(client)


def chunk_size(
    backend: Backend, count: int, item_bytes: float, item_operations: float, multiple: int = 1
) -> int:
    """How many of `count` items make a chunk; a `multiple` where memory allows."""
    remote = _remote()
    workers, suits = (remote.threads, remote) if remote else (worker_count(backend), backend)
    size = min(suits.chunk_bytes / item_bytes, suits.chunk_operations / item_operations)
    # Sharing out a job pays once each part outlasts the hand-over to a thread.
    if count * item_operations > workers * suits.chunk_operations / 500:
        size = min(size, -(-count // workers))
    # Rounding down must not split what fits in one chunk.
    size = max(max(int(size) // multiple, 1) * multiple, count if size >= count else 0)
    return max(min(size, int(chunk_budget(backend) / item_bytes)), 1)


def piece_size(backend: Backend, item_bytes: float, item_operations: float) -> int:
    """How many items make one step of a loop inside a chunk."""
    most = min(backend.chunk_bytes, chunk_budget(backend)) / item_bytes
    return max(int(min(most, backend.chunk_operations / item_operations)), 1)
