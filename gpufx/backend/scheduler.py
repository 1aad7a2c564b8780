"""The one scheduler: runs a function over chunks of rows, on threads, the device or Dask."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from contextvars import ContextVar, copy_context
from functools import cache, partial
from typing import Any

import numpy as np

from gpufx._config import setting
from gpufx.backend import blas
from gpufx.backend.protocol import Backend
from gpufx.inputs.arrays import Array, is_foreign

# Set inside a pool thread: nested work runs in line, and stops when its caller has given up.
_abandoned: ContextVar[threading.Event | None] = ContextVar("gpufx_abandoned", default=None)
_PROGRESS_DELAY = 2.0


def thread_count() -> int:
    import numba

    config: Any = numba.config  # its attributes are made at run time
    cores = int(config.NUMBA_NUM_THREADS)  # follows CPU affinity, and joblib's cap on its workers
    n_jobs = setting("n_jobs") or -1
    # Threads beyond the cores would only take turns, on smaller chunks.
    most = max(cores, int(config.NUMBA_DEFAULT_NUM_THREADS))
    return min(n_jobs, most) if n_jobs > 0 else max(cores + 1 + n_jobs, 1)


def worker_count(backend: Backend) -> int:
    return thread_count() if backend.threaded else 1


def map_chunks(
    backend: Backend,
    function: Callable[..., Any],
    rows: Sequence[Any],
    *shared: Any,
    size: int,
    label: str | None = None,
    local: bool = False,
    threads: bool = True,
    store: Callable[[slice, Any], None] | None = None,
) -> Iterator[tuple[slice, Any]]:
    """Yield ``(chunk, function(backend, *rows[chunk], *shared))`` in order.

    `rows` holds arrays, named tuples of arrays or ranges, of one length. A `label` names the
    progress bar. Work that is `local` stays in this process, so it may write shared arrays.
    `store` takes each chunk's result instead, on the thread that made it if that is one of ours.
    """
    count = row_count(rows[0])
    chunks = list(pieces(count, size))
    client = None if local else setting("client")
    run = partial(_run_chunk, backend, function, rows, shared, store)
    nested = _abandoned.get() is not None
    results: Any
    if client is not None:
        from gpufx.backend.cluster import run_on_cluster

        results = run_on_cluster(client, function, rows, shared, chunks)
        results = results if store is None else _stored(results, store)
    elif nested or not threads or len(chunks) == 1 or (workers := worker_count(backend)) == 1:
        results = _run_in_line(run, chunks)
    else:
        results = _run_on_threads(run, chunks, workers)
    with closing(results):
        yield from results if nested or not label else _with_progress(results, count, label)


def map_rows(
    backend: Backend,
    function: Callable[..., tuple[Array, ...]],
    rows: Sequence[Any],
    *shared: Any,
    size: int,
    label: str | None = None,
) -> tuple[Array, ...]:
    """Like `map_chunks`, for a function that returns arrays with one entry a row: join those."""
    count, lock = row_count(rows[0]), threading.Lock()
    joined: list[Array] = []

    def store(chunk: slice, parts: tuple[Array, ...]) -> None:
        if chunk == slice(0, count):
            return joined.extend(parts)
        with lock:
            joined[:] = joined or [_empty_for(backend, part, count) for part in parts]
        for whole, part in zip(joined, parts, strict=True):
            whole[chunk, ...] = part

    done = map_chunks(backend, function, rows, *shared, size=size, label=label, store=store)
    deque(done, maxlen=0)
    return tuple(joined)


def _empty_for(backend: Backend, part: Array, *leading: int) -> Array:
    shape = *leading, *part.shape[len(leading) :]
    return backend.xp.empty(shape, dtype=part.dtype, device=backend.device)


def map_symmetric(
    backend: Backend,
    function: Callable[..., Array],
    count: int,
    *shared: Any,
    size: int,
    label: str,
) -> Array:
    """A symmetric (count, count, ...) result from one triangle of it.

    ``function(backend, rows, *shared)`` returns those rows up to the column ``rows.stop``.
    """
    result, lock = None, threading.Lock()
    # Blocks on the diagonal are computed whole, so they stay a small part of the triangle.
    size = min(size, max(count // 400, 1) * 16 if backend.threaded else max(count // 512, 4) * 64)

    def store(chunk: slice, block: Array) -> None:
        nonlocal result
        with lock:
            result = _empty_for(backend, block, count, count) if result is None else result
        rows = slice(count - chunk.stop, count - chunk.start)
        result[rows, : rows.stop, ...] = block
        result[: rows.start, rows, ...] = backend.xp.moveaxis(block[:, : rows.start, ...], 0, 1)

    # Longest rows first, so that no thread is left alone with a large block at the end.
    last_first = [range(count)[::-1]]
    how: dict[str, Any] = {"size": size, "label": label, "store": store}
    deque(map_chunks(backend, _forwards, last_first, function, *shared, **how), maxlen=0)
    return result


def _forwards(backend: Backend, rows: range, function: Callable[..., Array], *shared: Any) -> Array:
    return function(backend, rows[::-1], *shared)


def for_chunks(
    backend: Backend,
    function: Callable[[range], None],
    items: range,
    *,
    size: int,
    label: str | None = None,
) -> None:
    """Call `function` on parts of `items`, in this process, for what it writes."""
    parts = map_chunks(
        backend, lambda _, part: function(part), [items], size=size, label=label, local=True
    )
    deque(parts, maxlen=0)


def for_tiles(
    backend: Backend,
    function: Callable[..., None],
    tiles: Sequence[tuple[slice, ...]],
    *,
    size: int = 1,
    label: str | None = None,
) -> None:
    """Call ``function(*tile)`` like `for_chunks`; a thread takes `size` tiles at a time."""

    def work(some: range) -> None:
        for index in some:
            _in_halves_if_need_be(function, *tiles[index])

    for_chunks(backend, work, range(len(tiles)), size=size, label=label)


def _in_halves_if_need_be(function: Callable[..., None], *tile: slice) -> None:
    """Other programs share a device, so the memory limit alone cannot make a tile fit."""
    try:
        return function(*tile)
    except MemoryError:
        if all(side.stop - side.start == 1 for side in tile):
            raise
    longer = max(tile, key=lambda side: side.stop - side.start)
    middle = (longer.start + longer.stop) // 2
    for half in slice(longer.start, middle), slice(middle, longer.stop):
        _in_halves_if_need_be(function, *(half if side is longer else side for side in tile))


def pieces(count: int, size: int) -> Iterator[slice]:
    """Slices for a loop inside a chunk. It ends early when the call has been interrupted."""
    for start in range(0, count, size):
        stop_if_abandoned()
        yield slice(start, min(start + size, count))


def progress_of(turns: Iterator[Any], label: str) -> Iterator[Any]:
    """Pass on the turns of a job of unknown length, with a progress bar, until interrupted."""

    def counted() -> Iterator[tuple[slice, Any]]:
        for done, result in enumerate(turns):
            stop_if_abandoned()
            yield slice(done, done + 1), result

    nested = _abandoned.get() is not None
    return (
        result for _, result in (counted() if nested else _with_progress(counted(), None, label))
    )


def row_count(rows: Any) -> int:
    if isinstance(rows, tuple):
        return row_count(rows[0])
    return len(rows) if isinstance(rows, range) else rows.shape[0]


def cut(rows: Sequence[Any], chunk: slice) -> list[Any]:
    def part(row: Any) -> Any:
        if isinstance(row, tuple):
            return type(row)(*map(part, row))
        return row[chunk] if isinstance(row, range) else row[chunk, ...]

    return list(map(part, rows))


def moved(move: Callable[[Array], Array], value: Any) -> Any:
    """`value`, with `move` applied to each array in it and in its tuples."""
    if isinstance(value, tuple):
        items = [moved(move, item) for item in value]
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    return move(value) if isinstance(value, np.ndarray) or is_foreign(value) else value


def _run_chunk(
    backend: Backend, function: Callable[..., Any], rows: Any, shared: Any, store: Any, chunk: slice
) -> Any:
    stop_if_abandoned()
    result = function(backend, *cut(rows, chunk), *shared)
    return result if store is None else store(chunk, result)


def _stored(results: Any, store: Callable[[slice, Any], None]) -> Any:
    with closing(results):
        for chunk, result in results:
            store(chunk, result)
            yield chunk, None


def stop_if_abandoned() -> None:
    """End a chunk early when its call has been interrupted."""
    abandoned = _abandoned.get()
    if abandoned is not None and abandoned.is_set():
        raise CancelledError


def _run_in_line(run: Callable[[slice], Any], chunks: list[slice]) -> Any:
    waiting = deque(chunks)
    while waiting:
        chunk = waiting.popleft()
        try:
            result = run(chunk)
        except MemoryError:  # other programs share a device, so the limit alone cannot prevent it
            middle = (chunk.start + chunk.stop) // 2
            if middle == chunk.start:
                raise
            waiting.extendleft([slice(middle, chunk.stop), slice(chunk.start, middle)])
        else:
            yield chunk, result
            del result


def _run_on_threads(run: Callable[[slice], Any], chunks: list[slice], workers: int) -> Any:
    abandoned = threading.Event()

    def work(chunk: slice) -> tuple[slice, Any]:
        _abandoned.set(abandoned)
        return chunk, run(chunk)

    running: deque[Any] = deque()
    # Held here, as only the caller's thread can lower a limit that the user has set around us.
    with blas.one_thread:
        try:
            for chunk in chunks:
                running.append(_pool(workers).submit(copy_context().run, work, chunk))
                if len(running) == 2 * workers:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            abandoned.set()


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="gpufx")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # the child has none of its threads


def _with_progress(results: Any, count: int | None, label: str) -> Iterator[tuple[slice, Any]]:
    wanted = setting("progress")
    due = time.monotonic() + (0 if wanted else _PROGRESS_DELAY)
    bar = None
    try:
        for chunk, result in results:
            if bar is None and wanted is not False and time.monotonic() >= due:
                from tqdm import tqdm

                hide = None if wanted is None else False  # None: unless stderr is a terminal
                bar = tqdm(desc=label, total=count, leave=False, disable=hide, file=sys.stderr)
            if bar is not None:
                bar.update(chunk.stop - bar.n)
            yield chunk, result
            del result
    finally:
        if bar is not None:
            bar.close()
