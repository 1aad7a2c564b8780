"""Settings, backends, threads, processes and memory."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpufx
from gpufx.backend import cuda, scheduler
from gpufx.inputs.arrays import to_host
from tests.conftest import emulated_backend
from tests.test_inputs import CALLS

WALKS = np.random.default_rng(0).normal(size=(24, 90)).cumsum(axis=1)


def python(script, **environment):
    done = subprocess.run(
        [sys.executable, "-c", script],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def work(_=None):
    labels = np.arange(24) % 2
    return gpufx.segment(WALKS, 4).ends.tolist(), gpufx.scale_search(WALKS, labels).cws.tolist()


def test_contexts_nest_and_stay_in_their_thread():
    before = gpufx.get_config()
    with gpufx.config_context(n_jobs=1), gpufx.config_context(progress=True):
        assert gpufx.get_config() == before | {"n_jobs": 1, "progress": True}
        assert ThreadPoolExecutor().submit(gpufx.get_config).result() == before
    assert gpufx.get_config() == before


@pytest.mark.parametrize(
    "setting",
    [{"backend": "tpu"}, {"n_jobs": 0}, {"memory_limit": -1}, {"client": "here"}, {"speed": 1}],
)
def test_bad_settings_are_named(setting):
    with pytest.raises((ValueError, TypeError), match=next(iter(setting))):
        gpufx.set_config(**setting)


def test_the_environment_sets_the_default_backend(monkeypatch):
    monkeypatch.setenv("GPUFX_BACKEND", "NumPy")
    assert gpufx.get_config()["backend"] == "numpy"


def test_no_more_threads_than_cores():
    with gpufx.config_context(n_jobs=10_000):
        assert scheduler.thread_count() <= os.cpu_count()


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("backend", ["cuda"], indirect=True)
def test_device_arrays_come_back_on_the_device(backend, call):
    X = WALKS[:4, :19]
    result = call(backend.asarray(X))
    with gpufx.config_context(backend="numpy"):
        expected, from_cpu = call(X), call(backend.asarray(X))
    assert result.device == from_cpu.device == backend.device
    np.testing.assert_allclose(to_host(result), expected, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_torch_tensors_come_back_as_tensors(backend, call):
    torch = pytest.importorskip("torch")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    result = call(torch.tensor(WALKS[:4, :19], device=device, requires_grad=True))
    assert isinstance(result, torch.Tensor) and result.device.type == device
    np.testing.assert_allclose(result.cpu(), call(WALKS[:4, :19]), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_jax_arrays_come_back_as_jax_arrays(call):
    jax, X = pytest.importorskip("jax"), WALKS[:4, :19].astype(np.float32)
    result = call(jax.numpy.asarray(X))
    assert isinstance(result, jax.Array)
    np.testing.assert_allclose(result, call(X), rtol=1e-4, atol=1e-4)


def test_labels_that_the_inputs_library_would_narrow_come_back_in_numpy(monkeypatch):
    labels = np.arange(24) % 2 + 2**40
    model = gpufx.NearestNeighborClassifier("euclidean").fit(WALKS, labels)
    monkeypatch.setattr("gpufx.classifiers.base.export_like", lambda _, y: y.astype(np.int32))
    assert np.array_equal(model.predict(WALKS), labels)


def test_importing_loads_nothing_heavy():
    heavy = "{'sklearn', 'pandas', 'matplotlib', 'cupy'}"
    assert (
        python(f"import sys, gpufx; gpufx.segment([1, 2, 5]); print({heavy} & set(sys.modules))")
        == "set()"
    )


def test_a_broken_cuda_install_leaves_the_cpu_working(tmp_path):
    (tmp_path / "cupy.py").write_text("raise OSError('libnvrtc.so is missing')")
    script = """
import gpufx, numpy as np
print(gpufx.segment(np.arange(2000) > 9, 2).ends)
gpufx.set_config(backend="cuda")
try: gpufx.segment([1, 2])
except RuntimeError as error: print(error)
"""
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    ends, message = python(script, PYTHONPATH=path, GPUFX_BACKEND="auto").splitlines()
    assert ends == "[  10 2000]" and "libnvrtc.so is missing" in message and "nvidia-smi" in message


def test_without_a_writable_cache_folder():
    script = """
import tempfile
def refuse(*args, **kwargs): raise PermissionError("read-only")
tempfile.TemporaryFile = refuse  # how Numba tries each cache folder; permissions do not stop root
import gpufx
from gpufx.backend.cpu.line_costs import line_costs
print(gpufx.segment_costs([1, 3], "constant")[0, 2], line_costs.stats.cache_path)
"""
    assert python(script, HOME="/nonexistent", GPUFX_BACKEND="numpy") == "2.0 None"


def test_callers_on_several_threads_share_one_pool():
    expected = work()
    before = {thread.name for thread in threading.enumerate()}
    with ThreadPoolExecutor(6) as callers:
        assert list(callers.map(work, range(12))) == [expected] * 12
    new = [t for t in threading.enumerate() if t.name.startswith("gpufx") and t.name not in before]
    assert len(new) < scheduler.thread_count()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_fork(monkeypatch):
    monkeypatch.setitem(cuda._backends, 7, "started")
    with gpufx.config_context(backend="numpy", n_jobs=2):
        expected = work()
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map_async(work, range(2)).get(120) == [expected] * 2
            assert not pool.apply(cuda.is_started)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    ("call", "n"),
    [("segment(x, 2, exact=True)", 25_000), ("pairwise_distances([x], [-x], 'dtw')", 2_000_000)],
)
def test_an_interrupt_ends_a_call_of_many_minutes(n_jobs, call, n):
    script = f"""
import gpufx, numpy as np, os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
gpufx.set_config(backend="numpy", n_jobs={n_jobs})
x = np.arange(9.0)
gpufx.{call}
threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
x = np.random.default_rng(0).normal(size={n})
gpufx.{call}
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert done.returncode == -signal.SIGINT


def peak_bytes(call):
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_nearest_neighbours_need_no_distance_matrix():
    queries = np.random.default_rng(1).normal(size=(100_000, 8))
    with gpufx.config_context(backend="numpy", n_jobs=2):
        model = gpufx.NearestNeighborClassifier("euclidean").fit(
            queries[:1000], np.arange(1000) % 7
        )
        assert peak_bytes(lambda: model.predict(queries)) < 0.05 * 8 * 100_000 * 1000


@pytest.mark.parametrize(
    "call",
    [
        lambda X: gpufx.segment(X.ravel()[:900], 5),
        lambda X: gpufx.segment(X[:100], "knee"),
        lambda X: gpufx.scale_search(X, np.arange(300) % 2),
        lambda X: gpufx.pairwise_distances(X),
        lambda X: gpufx.cwt(X[:30]),
        lambda X: gpufx.coherence(X[:10], X[10:20]),
    ],
)
def test_the_memory_limit_holds(call):
    X = np.random.default_rng(2).normal(size=(300, 64))
    with gpufx.config_context(backend="numpy", memory_limit=4e6):
        assert peak_bytes(lambda: call(X)) < 4e6


def test_a_device_out_of_memory_gets_smaller_chunks(monkeypatch):
    gpu = emulated_backend()
    plain, refused = gpu.empty_table, []

    def scarce(shape):
        if shape[0] > 2:
            refused.append(shape[0])
            raise MemoryError
        return plain(shape)

    monkeypatch.setattr(gpu, "empty_table", scarce)
    monkeypatch.setitem(cuda._backends, None, gpu)
    with gpufx.config_context(backend="cuda"):
        ends = gpufx.segment(WALKS[:7], 3, "straight").ends
    assert refused[0] == 7 and np.array_equal(ends, gpufx.segment(WALKS[:7], 3, "straight").ends)


@pytest.mark.parametrize("call", [CALLS["cwt"], CALLS["coherence"]])
def test_a_device_out_of_memory_gets_smaller_tiles(monkeypatch, call):
    gpu = emulated_backend()
    plain, refused = gpu.inverse_fft, []

    def scarce(spectra, axis=-1):
        if spectra.size > 1500:
            refused.append(spectra.size)
            raise MemoryError
        return plain(spectra, axis)

    monkeypatch.setattr(gpu, "inverse_fft", scarce)
    monkeypatch.setitem(cuda._backends, None, gpu)
    with gpufx.config_context(backend="cuda"):
        found = call(WALKS[:3])
    assert refused
    np.testing.assert_allclose(found, call(WALKS[:3]), atol=1e-9)


def test_progress_shows_on_request_only(capsys):
    work()
    assert capsys.readouterr().err == ""
    with gpufx.config_context(progress=True):
        work()
    assert "searching scales" in capsys.readouterr().err
