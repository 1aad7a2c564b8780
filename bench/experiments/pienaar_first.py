"""Pienaar's first experiment: test errors of the phase-variance distances."""

import gpufx
from bench.experiments.common import options, resume
from bench.harness import print_row, ucr

METRICS = ("cwpv1", "cwpv2", "cwpv2-half", "euclidean", "fft")
PUBLISHED_CWPV1 = {
    "Adiac": 0.524,
    "Beef": 0.067,
    "CBF": 0.402,
    "Coffee": 0.071,
    "ECG200": 0.140,
    "FaceFour": 0.080,
    "Fish": 0.217,
    "GunPoint": 0.093,
    "Lightning2": 0.377,
    "Lightning7": 0.616,
    "OSULeaf": 0.583,
    "SwedishLeaf": 0.333,
    "SyntheticControl": 0.347,
    "Trace": 0.400,
}


def error(name, metric):
    X_train, y_train, X_test, y_test = ucr(name)
    return 1 - gpufx.NearestNeighborClassifier(metric).fit(X_train, y_train).score(X_test, y_test)


if __name__ == "__main__":
    chosen = options(__doc__, default=PUBLISHED_CWPV1)
    keys = [(name, metric) for name in chosen.names for metric in METRICS]
    errors = resume(chosen.results / "pienaar_first.jsonl", error, keys)
    print_row(["Set", "cwpv1, thesis", *METRICS], header=True)
    for name in chosen.names:
        published = f"{PUBLISHED_CWPV1[name]:.3f}" if name in PUBLISHED_CWPV1 else ""
        print_row([name, published, *(f"{errors[name, metric]:.3f}" for metric in METRICS)])
