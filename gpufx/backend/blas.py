"""Keeps BLAS to one thread: its own would compete with the scheduler's, and change its rounding."""

import os
import threading
from functools import cache
from typing import Any


class _OneThread:
    """BLAS has one thread count a process: the first caller in lowers it, the last restores it."""

    def __init__(self) -> None:
        self.forget_callers()

    def forget_callers(self) -> None:
        self._lock, self._callers = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._limit = _libraries().limit(limits=1)
                # threadpoolctl ignores all other threads until this one has left a `with` block.
                with _libraries().limit():
                    pass
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                with self._limit:  # leaving it restores the count
                    pass


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


one_thread = _OneThread()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=one_thread.forget_callers)
