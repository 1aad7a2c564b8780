"""Sends `backend` and `memory_limit` along with an estimator to joblib's worker processes.

Only joblib's own pickler uses this, so stored pickles carry no settings.
"""

import os
from collections.abc import Callable
from typing import Any

from joblib.externals.loky.backend.reduction import register

from gpufx._config import Settings, main_thread_config, set_config


def carry_settings(estimator_type: type) -> None:
    register(estimator_type, _reduce)


def _reduce(estimator: Any) -> tuple[Any, ...]:
    config = main_thread_config()  # joblib pickles on a thread of its own
    settings: Settings = {"backend": config["backend"], "memory_limit": config["memory_limit"]}
    make, arguments, *state = estimator.__reduce_ex__(4)
    return _make_with_settings, (os.getpid(), settings, make, arguments), *state


def _make_with_settings(
    sender: int, settings: Settings, make: Callable[..., Any], arguments: tuple[Any, ...]
) -> Any:
    if sender == os.getppid():  # not on a fitted estimator's way back
        set_config(**settings)
    return make(*arguments)
