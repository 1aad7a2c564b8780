"""The parts of bench/ whose faults would show only after a long run, or only on a GPU."""

from inspect import isfunction
from pathlib import Path

import numpy as np
import pytest

import gpufx
from bench import gpu
from bench.experiments.common import resume
from gpufx.cli import main


def test_an_experiment_resumes_after_an_interruption(tmp_path):
    path, calls = tmp_path / "results.jsonl", []

    def square(k):
        calls.append(k)
        if calls == [0, 1, 2]:
            raise KeyboardInterrupt
        return k * k

    keys = [(k,) for k in range(4)]
    with pytest.raises(KeyboardInterrupt):
        resume(path, square, keys)
    path.write_bytes(path.read_bytes() + b"[[2], ")
    for _ in range(2):
        assert resume(path, square, keys) == {(0,): 0, (1,): 1, (2,): 4, (3,): 9}
    assert calls == [0, 1, 2, 2, 3]


def test_every_function_estimator_and_command_is_timed():
    text = "".join(path.read_text() for path in Path(gpu.__file__).parent.glob("*.py"))
    functions = [name for name in gpufx.__all__ if isfunction(getattr(gpufx, name))]
    estimators = [name for name in gpufx.__all__ if hasattr(getattr(gpufx, name), "fit")]
    generators = [name for name in dir(gpufx.datasets) if name.startswith("make_")]
    wanted = [*functions, *estimators, *generators, *(f'"{name}"' for name in main.commands)]
    assert [name for name in wanted if name not in text and "config" not in name] == []


def test_the_plain_array_code_does_the_same_job():
    X = np.random.default_rng(0).normal(size=(3, 20))
    np.testing.assert_allclose(gpu.plain_dtw(np, X), gpufx.pairwise_distances(X, metric="dtw"))
    np.testing.assert_allclose(
        gpu.plain_segment(np, X)[:, -1], gpufx.segment(X, 8, "constant").error
    )
