"""Distance matrices beside aeon, dtaidistance and SciPy."""

from functools import partial

import numpy as np
from scipy.spatial.distance import cdist, pdist

import gpufx
from bench.harness import Job, walks
from gpufx.backend.scheduler import thread_count
from tests.reference import wavelets


def dtw_job(count, peer_name, peer, precision="float64"):
    X = walks(count, 256)
    some = X[:200]
    peer(X[:3])
    return Job(
        f"DTW, {precision}, {count} of 256",
        partial(gpufx.pairwise_distances, X, metric="dtw", precision=precision),
        lambda D: np.isclose(D[0, -1], wavelets.dtw(X[:1], X[-1:])),
        peer_name,
        partial(peer, some),
        (len(some) / count) ** 2,
        np.dtype(precision).itemsize * count**2 / 2 * 256**2,
    )


def dtw_beside_aeon():
    from aeon.distances import dtw_pairwise_distance

    peer = partial(dtw_pairwise_distance, n_jobs=thread_count())
    for count in 20, 200, 600:
        yield dtw_job(count, "aeon", peer)
    yield dtw_job(200, "aeon, float64", peer, "float32")


def dtw_beside_dtaidistance():
    from dtaidistance import dtw

    yield dtw_job(200, "dtaidistance", dtw.distance_matrix_fast)


def others():
    for count in 50, 1000, 3000:
        X = walks(count, 256)
        yield Job(
            f"Euclidean, {count:,} of 256",
            partial(gpufx.pairwise_distances, X, metric="euclidean"),
            lambda D, X=X: np.allclose(D[:9], cdist(X[:9], X)),
            "SciPy `pdist`",
            partial(pdist, X),
        )
        yield Job(
            f"CWS, {count:,} of 256",
            partial(gpufx.pairwise_distances, X),
            lambda D, X=X: np.allclose(D[:2, -3:], gpufx.pairwise_distances(X[:2], X[-3:])),
        )


JOBS = [dtw_beside_aeon, dtw_beside_dtaidistance, others]
