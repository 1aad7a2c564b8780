"""The checks that stand in for a GPU, and proof that they catch faults."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gpufx
from gpufx.backend import Work, cuda
from gpufx.backend.cuda import sources
from gpufx.backend.scheduler import moved
from gpufx.backend.selection import select
from gpufx.inputs.arrays import to_host
from gpufx.shapewave.embedding import Embedding, Scaling, embed
from tests.conftest import emulated_backend, has_gpu

STEMS = sorted(path.stem for path in sources.kernel_folder().glob("*.cu"))
NO_SPILLS = ["--ptxas-options=--warn-on-local-memory-usage", "--ptxas-options=--warning-as-error"]


@pytest.mark.parametrize("target", [75, 80, 90, 120])
@pytest.mark.parametrize("stem", STEMS)
def test_compiles_without_warnings_or_local_memory(stem, target):
    pytest.importorskip("cuda.bindings")
    from tests.nvrtc import compile_kernel

    cubin, messages = compile_kernel(stem, target, *NO_SPILLS)
    assert cubin and not messages, messages


def run_every_kernel():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(37, 1, 141)), rng.integers(0, 3, 37)
    steps = np.repeat([0, 9, 3], 47) + X[:2, 0]
    search = gpufx.scale_search(X, y, scales=np.geomspace(2.5, 30, 6))
    gappy = np.where(rng.random((2, 45)) < 0.1, np.nan, X[:2, 0, :45])
    return [
        gpufx.segment_costs(X[0, 0]),
        gpufx.segment(gappy, 3, times=rng.random(45).cumsum(), joint=True).error_curve,
        *(gpufx.segment(steps, count).ends for count in (4, "auto")),
        gpufx.segment(X[:3].cumsum(), shape=["exponential", "triangular"], noise=1).errors,
        gpufx.phase_variance(X, scales=[3, 9]),
        search.cws,
        search.cwed,
        gpufx.pairwise_distances([x[:, i:] for i, x in enumerate(X[:13])], metric="dtw", window=20),
        gpufx.pairwise_distances(X[:5], metric="dtw", precision="float32"),
        gpufx.pairwise_distances([X[:3].ravel()], [X[3:6].ravel()], metric="dtw"),
        *profiles(X[:3, 0, :30]),
    ]


def profiles(X):
    backend, values = select(None, Work()), np.stack([X, X[::-1]], axis=1)
    embedding = Embedding.of(values, np.arange(3), np.random.RandomState(0))
    given = values + 0.3 * X[:, None, ::-1], np.full(3, 30), embedding.plan()
    columns = np.arange(embedding.borders()[-1])
    scaling = Scaling(columns, *np.full((4, len(columns)), [[0], [1], [0], [0.1]], np.float32))
    yield to_host(embed(backend, *moved(backend.asarray, (*given, scaling))))


def assert_agrees_with_the_cpu():
    with gpufx.config_context(backend="cuda"):
        actual = run_every_kernel()
    with gpufx.config_context(backend="numpy"):
        for found, expected in zip(actual, run_every_kernel(), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("backend", ["cuda"], indirect=True)
def test_every_kernel_agrees_with_the_cpu(backend):
    assert_agrees_with_the_cpu()


def plant(monkeypatch, stem, pattern, replacement, occurrence=0):
    def edit(source):
        if source != sources.source(stem):
            return source
        found = list(re.finditer(re.escape(pattern), source))[occurrence]
        return source[: found.start()] + replacement + source[found.end() :]

    monkeypatch.setitem(cuda._backends, None, emulated_backend(edit=edit))


@pytest.mark.parametrize(
    ("stem", "right", "wrong"),
    [
        ("knot_costs", "thread + TILE + s - k", "thread + TILE - k"),
        ("phase_variance", "column_tile[t][x]", "column_tile[t][y]"),
        ("range_search", "row_tile[j][2 * y + 1]", "row_tile[j][2 * y]"),
    ],
)
def test_a_wrong_index_is_caught(monkeypatch, stem, right, wrong):
    plant(monkeypatch, stem, right, wrong)
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        assert_agrees_with_the_cpu()


@pytest.mark.parametrize(
    ("stem", "barrier"),
    [
        (stem, index)
        for stem in STEMS
        for index in range(sources.source(stem).count("__syncthreads();"))
    ],
)
def test_each_missing_barrier_is_caught(monkeypatch, stem, barrier):
    plant(monkeypatch, stem, "__syncthreads();", "", barrier)
    # A wavefront's last strip finds the same stale cells in either order.
    sign = "Not equal to tolerance" if stem == "dtw" else "depends on the order of its threads"
    with pytest.raises(AssertionError, match=sign):
        assert_agrees_with_the_cpu()


@pytest.mark.skipif(sys.platform != "linux", reason="preloads GCC's AddressSanitizer")
@pytest.mark.parametrize("overflow", [False, True])
def test_under_address_sanitizer(overflow):
    emulated_backend()
    library = subprocess.check_output(["g++", "-print-file-name=libasan.so"], text=True).strip()
    edit = "s.replace('t < n; t += WARP', 't <= n; t += WARP')" if overflow else "s"
    script = f"""
import gpufx
from tests import conftest, test_kernels
test_kernels.cuda._backends[None] = conftest.emulated_backend(edit=lambda s: {edit})
gpufx.set_config(backend="cuda")
test_kernels.run_every_kernel()
"""
    # The C++ library comes along so that the sanitizer finds the exceptions that it intercepts.
    preload = {"LD_PRELOAD": f"{library} libstdc++.so.6", "ASAN_OPTIONS": "detect_leaks=0"}
    done = subprocess.run(
        [sys.executable, "-c", script],
        env={**os.environ, **preload},
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert ("heap-buffer-overflow" in done.stderr, done.returncode != 0) == (overflow, overflow), (
        done.stderr
    )


def test_launches_are_checked():
    gpu = emulated_backend()
    good = {
        "coefficients": gpu.asarray(np.ones((2, 4), complex)),
        "phases": gpu.asarray(np.zeros((2, 4), np.int32)),
        "moduli": gpu.asarray(np.zeros(2)),
        "count": 2,
        "n": 4,
    }
    for bad in (
        {"moduli": gpu.asarray(np.zeros(2, np.float32))},
        {"moduli": gpu.asarray(np.zeros(4))[::2]},
        {"moduli": gpu.xp.zeros(2)},
        {"n": 4.0},
        {"m": 4},
    ):
        with pytest.raises(TypeError):
            gpu.launch("polar", 1, **{**good, **bad})


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_large_arrays_reach_cuda_and_come_back(dtype):
    if not has_gpu():
        pytest.skip("needs a GPU")
    host = np.random.default_rng(0).normal(size=(1001, 5003)).astype(dtype)
    array = cuda.backend_for(None).asarray(host)
    assert np.array_equal(array.get(), host) and np.array_equal(to_host(2 * array.T), 2 * host.T)


def test_a_table_of_over_two_billion_entries():
    if not has_gpu() or cuda.backend_for(None).total_memory() < 70e9:
        pytest.skip("needs a GPU with 70 GB")
    gpu = cuda.backend_for(None)
    X = np.random.default_rng(0).normal(size=(8200, 512))
    with gpufx.config_context(backend="cuda"):
        last = gpufx.segment_costs(gpu.asarray(X), "straight")[-1].get()
    np.testing.assert_allclose(last, gpufx.segment_costs(X[-1], "straight"), atol=1e-8)
