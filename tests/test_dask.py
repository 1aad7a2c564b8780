import os

import numpy as np
import pytest

import gpufx
from gpufx.backend import cluster, scheduler
from gpufx.backend.limits import chunk_size
from gpufx.backend.selection import cpu_backend

distributed = pytest.importorskip("distributed")
X, y = gpufx.datasets.make_cylinder_bell_funnel(48, 64, random_state=0)


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        distributed.LocalCluster(**options) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize(
    "call",
    [
        lambda: gpufx.segment(X).params,
        lambda: gpufx.StructureFeatures().fit_transform(X),
        lambda: gpufx.ShapeProfile().fit_transform(X),
        lambda: gpufx.phase_variance(X),
        lambda: gpufx.pairwise_distances(X, metric="dtw"),
        lambda: gpufx.pairwise_distances(X[:40], X[40:]),
        lambda: gpufx.scale_search(X, y).cws,
        lambda: gpufx.coherence(X[:2], X[2:4]).significance(n_surrogates=9),
        lambda: gpufx.CWSClassifier(6).fit(X[:30], y[:30]).predict_proba(X[30:]),
        lambda: gpufx.ShapeWaveClassifier().fit(X[:30], y[:30]).predict_proba(X[30:]),
    ],
)
def test_results_equal_the_local_ones(client, call):
    def tasks_done():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    expected, before = call(), tasks_done()  # first, so that the workers find its loops compiled
    with gpufx.config_context(client=client):
        result = call()
    assert tasks_done() > before
    np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-5)


def test_a_worker_killed_midway(client, tmp_path):
    def segment_or_die(backend, indices, rows, mark):
        if indices[0] == 24 and not mark.exists():
            mark.touch()
            os._exit(1)
        return (gpufx.segment(np.asarray(rows.tolist())[indices.start : indices.stop], 3).ends,)

    with gpufx.config_context(client=client):
        (ends,) = scheduler.map_rows(
            cpu_backend(), segment_or_die, [range(48)], X, tmp_path / "died", size=4
        )
    client.wait_for_workers(2)  # the next tests count them
    assert (tmp_path / "died").exists() and np.array_equal(ends, gpufx.segment(X, 3).ends)


@pytest.mark.parametrize(
    "transformer",
    [gpufx.StructureFeatures(), gpufx.FourierFeatures(), gpufx.WaveletProfile()],
    ids=repr,
)
@pytest.mark.parametrize("shape", [(48, 64), (24, 2, 64)])
def test_dask_arrays_are_transformed_lazily(transformer, shape):
    import dask.array

    loaded, series = [], X.reshape(shape)
    source = dask.array.from_array(series, chunks=20).map_blocks(
        lambda block: loaded.append(1) or block, meta=series[:0]
    )
    lazy = transformer.fit(series).transform(source)
    assert not loaded
    np.testing.assert_allclose(
        lazy.compute(scheduler="threads"), transformer.transform(series), atol=1e-5
    )


def test_an_empty_chunk():
    import dask.array

    transformer = gpufx.FourierFeatures().fit(X)
    lazy = transformer.transform(dask.array.from_array(X, chunks=((20, 0, 28), 64)))
    np.testing.assert_allclose(lazy.compute(scheduler="sync"), transformer.transform(X))


def test_chunks_suit_the_workers(client, monkeypatch):
    limits = client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit)
    with gpufx.config_context(client=client, backend="numpy"):
        found = cluster.workers_of(client)
        assert (found.threads, found.memory) == (2, min(limits.values()))
        sizes = []
        for workers in cluster.Workers(2, 2 << 30, 1e12, 8e10), found._replace(memory=16e4):
            monkeypatch.setitem(cluster._known[client], "numpy", workers)
            sizes.append(chunk_size(cpu_backend(), 10_000, 1e4, 1e9))
    assert sizes == [1000, 2] and chunk_size(cpu_backend(), 10_000, 1e4, 1e9) == 4


@pytest.mark.parametrize("backend", ["cuda"], indirect=True)
def test_a_client_does_not_keep_cwt_from_the_gpu(client, backend, monkeypatch):
    plain, calls = backend.inverse_fft, []
    monkeypatch.setattr(backend, "inverse_fft", lambda *a, **k: calls.append(1) or plain(*a, **k))
    with gpufx.config_context(client=client):
        gpufx.cwt(X[0])
    assert calls
