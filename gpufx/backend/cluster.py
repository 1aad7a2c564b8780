"""Runs the scheduler's chunks on the workers of a Dask client."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from gpufx._config import Settings, config_context, get_config
from gpufx.backend.cost import Work
from gpufx.backend.scheduler import cut, moved
from gpufx.backend.selection import select
from gpufx.inputs.arrays import to_host


class Workers(NamedTuple):
    """The chunks that suit all of a client's workers."""

    threads: int
    chunk_bytes: int
    chunk_operations: float
    memory: float  # for one task


_known: WeakKeyDictionary[Any, dict[str, Workers]] = WeakKeyDictionary()


def workers_of(client: Any) -> Workers | None:
    """None while a cluster has no worker yet."""
    known, wanted = _known.setdefault(client, {}), get_config()["backend"]
    if wanted not in known and (answers := client.run(_describe_worker, wanted)):
        threads, *sizes = zip(*answers.values(), strict=True)
        known[wanted] = Workers(sum(threads), *map(min, sizes))
    return known.get(wanted)


def _describe_worker(wanted: str, dask_worker: Any) -> Workers:
    with config_context(backend=wanted, client=None):
        backend = select(None, Work())
    threads, memory = dask_worker.state.nthreads, backend.total_memory()
    if backend.threaded:  # the worker's limit is on the host's memory
        memory = dask_worker.memory_manager.memory_limit or memory
    return Workers(threads, backend.chunk_bytes, backend.chunk_operations, memory / threads)


def run_on_cluster(
    client: Any, function: Callable[..., Any], rows: Any, shared: Any, chunks: Sequence[slice]
) -> Iterator[tuple[slice, Any]]:
    settings: Settings = {**get_config(), "client": None}
    # A task, unlike scattered data, is run again when the worker that holds it dies.
    common = client.submit(partial(tuple, shared), pure=False)
    ahead = 4 * max(sum(client.nthreads().values()), 1)
    running: deque[tuple[slice, Any]] = deque()

    def oldest() -> tuple[slice, Any]:
        chunk, future = running.popleft()
        return chunk, future.result()

    try:
        for chunk in chunks:
            task = partial(_run_on_worker, function, tuple(cut(rows, chunk)), settings)
            running.append((chunk, client.submit(task, common, pure=False)))
            if len(running) == ahead:
                yield oldest()
        while running:
            yield oldest()
    finally:
        client.cancel([future for _, future in running])


def in_dask_task() -> AbstractContextManager[None]:
    """Each of Dask's threads takes one task, so a task starts no threads or tasks of its own."""
    return config_context(client=None, n_jobs=1, progress=False)


def _run_on_worker(function: Callable[..., Any], rows: Any, settings: Settings, shared: Any) -> Any:
    with config_context(**settings), in_dask_task():
        backend = select(None, Work())
        with backend.activate():
            result = function(backend, *moved(backend.asarray, (*rows, *shared)))
            return moved(to_host, result)
