"""Each estimator at three sizes. Those with no peer stand beside one thread."""

from dataclasses import replace
from functools import partial

import numpy as np

import gpufx
from bench.harness import Job, olszewski
from gpufx.backend.scheduler import thread_count

SIZES = (30, 300, 3000)


def problem(count):
    return gpufx.datasets.make_cylinder_bell_funnel(count, random_state=count)


def transformers():
    for kind in (
        gpufx.StructureFeatures,
        gpufx.IdentityFeatures,
        gpufx.FourierFeatures,
        gpufx.WaveletFeatures,
        gpufx.ShapeProfile,
        gpufx.WaveletProfile,
    ):
        for count in SIZES:
            model, (X, _) = kind(), problem(count)
            yield Job(
                f"`{kind.__name__}`, {count:,} of 128",
                partial(model.fit_transform, X),
                lambda F, model=model, X=X: np.allclose(
                    F[-1], model.transform(X[-1:])[0], atol=0.02
                ),
            )


def wafer():
    model, (X, _) = gpufx.StructureFeatures(), olszewski("Wafer")
    yield Job(
        "`StructureFeatures`, Wafer, 1,194 of 6 channels",
        partial(model.fit_transform, X),
        lambda F: np.allclose(F[:5], model.transform(X[:5])),
        peer_name="",
    )


def classifier_jobs(model, peer_name="one thread", peer=None):
    for count in SIZES:
        X, y = problem(count)
        k = count // 3

        def score(model, X=X, y=y, k=k):
            return model.fit(X[:k, None], y[:k]).score(X[k:, None], y[k:])

        if peer is not None and count == SIZES[0]:
            score(peer)  # it compiles its loops
        name = f"`{type(model).__name__}`, fit {k:,} and predict {count - k:,} of 128"
        yield Job(
            name,
            partial(score, model),
            lambda share: share > 1 / 3,
            peer_name,
            peer and partial(score, peer),
        )


def theses_classifiers():
    yield from classifier_jobs(gpufx.StructureClassifier())
    yield from classifier_jobs(gpufx.CWSClassifier())


def beside_aeon():
    from aeon.classification.convolution_based import MultiRocketClassifier
    from aeon.classification.distance_based import KNeighborsTimeSeriesClassifier

    peer = MultiRocketClassifier(n_jobs=thread_count(), random_state=0)
    yield from classifier_jobs(gpufx.ShapeWaveClassifier(), "aeon MultiRocket", peer)
    peer = KNeighborsTimeSeriesClassifier(distance="dtw", n_jobs=thread_count())
    model = gpufx.NearestNeighborClassifier()
    *smaller, largest = classifier_jobs(model, "aeon", peer)
    yield from smaller
    yield replace(largest, peer=smaller[-1].peer, peer_share=1 / 100)  # its pairs grow so


JOBS = [transformers, wafer, theses_classifiers, beside_aeon]
