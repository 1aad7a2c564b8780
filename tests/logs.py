"""Generated logs whose changes are known, and scores against marked real ones."""

import json
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def generate(seed, stretch=1):
    """{kind: (log, its true ends)}, for logs of 500 times `stretch` samples."""
    rng, n = np.random.default_rng(seed), 500 * stretch
    time, half = np.arange(n), [n // 2, n]
    later = time >= n // 2

    def white(size=n):
        return rng.standard_normal(size)

    def red(memory):
        return lfilter([(1 - memory**2) ** 0.5], [1, -memory], white(n + 300))[300:]

    def spoiled(values, share, by):
        return np.where(rng.random(n) < share, by, values)

    stamps = np.sort(rng.uniform(0, 500, n))
    stamps += 1e-3 * time / stretch
    minutes = pd.date_range("2025-03-01", periods=n, freq="min")
    holed = (time < 0.3 * n) | (time >= 0.5 * n)
    cooling = np.where(later, 30 * np.exp(-10 * (time / n - 0.5)), 8 * time / n)
    return {
        "white noise": (white(), [n]),
        "red noise": (red(0.85), [n]),
        "heavy tails": (rng.standard_t(2.5, n), [n]),
        "five levels": (np.repeat([1, 4, -1, 2, 5], n // 5) + white(), np.arange(1, 6) * n // 5),
        "a ramp, then cooling": (cooling + 0.3 * white(), half),
        "a step in red noise": (7 * later + red(0.8), half),
        "a step in averaged noise": (
            2 * later + np.convolve(white(n + 7), [1 / 8] * 8, "valid"),
            half,
        ),
        "only the noise grows": (white() * np.where(later, 6, 1), half),
        "switched on": (later * (40 + 2 * white()), half),
        "a rounded slope": (np.round(30 - 0.11 * time / stretch), [n]),
        "a rounded curve": (np.round(5 * np.exp(3 * time / n), 1), [n]),
        "a flickering digit": (np.round(18 + 4 * later + 0.3 * white()), half),
        "held readings": (np.repeat(7 * later[::10] + white(n // 10), 10), half),
        "counts": (rng.poisson(np.where(later, 6, 0.2)), half),
        "yes or no": (rng.random(n) < np.where(later, 0.92, 0.08), half),
        "a meter": (np.cumsum(rng.poisson(np.where(later, 3, 10))), half),
        "a step under a cycle": (5 * later + 4 * np.cos(time / 4.4) + 0.4 * white(), half),
        "spikes": (spoiled(4 * later + white(), 0.01, 60), half),
        "error codes": (spoiled(4 * later + white(), 0.03, -9999), half),
        "fill values": (spoiled(4 * later + white(), 0.01, 9.97e36), half),
        "missing values": (spoiled(4 * later + white(), 0.3, np.nan), half),
        "dropped rows": (pd.Series(40 * time / n + 0.2 * white(), minutes)[holed], [holed.sum()]),
        "irregular times": (pd.Series(stamps / 20 + 6 * later + 0.3 * white(), stamps), half),
    }


def matches(ends, truth, margin=12):
    return len(ends) == len(truth) and np.allclose(ends, truth, rtol=0, atol=margin)


def covering(ends, marks):
    """The Jaccard overlap of each marked segment with the best found one, weighted by length."""
    found = [set(range(*pair)) for pair in pairwise([0, *ends])]
    marked = [set(range(*pair)) for pair in pairwise(sorted({0, *marks, ends[-1]}))]
    return sum(len(m) * max(len(m & f) / len(m | f) for f in found) for m in marked) / ends[-1]


def f_measure(ends, all_marks, margin=5):
    """As van den Burg and Williams define it: the start is a break, and a break matches once."""
    breaks, truths = [0, *ends[:-1]], [{0, *marks} for marks in all_marks]

    def matched(truth):
        unused = list(breaks)
        for mark in sorted(truth):
            distances = np.abs(np.subtract(unused, mark))
            if unused and distances.min() <= margin:
                del unused[distances.argmin()]
        return len(breaks) - len(unused)

    precision = matched(set.union(*truths)) / len(breaks)
    recall = np.mean([matched(truth) / len(truth) for truth in truths])
    return 2 / (1 / precision + 1 / recall)


def tcpd(data, find_ends):
    """The mean covering and F1 on the Turing Change Point Dataset's series."""
    scores = []
    for series in json.loads((data / "changepoints" / "tcpd.json").read_text()).values():
        ends, marks = find_ends(np.array(series["values"], float)), series["breaks"]
        scores.append([np.mean([covering(ends, each) for each in marks]), f_measure(ends, marks)])
    return np.mean(scores, axis=0)


def skab(data, find_ends):
    """The mean covering of each pump log's fault, given its sensors as rows."""
    scores = []
    for path in sorted((data / "changepoints" / "skab").iterdir()):
        log = pd.read_csv(path, sep=";", index_col="datetime").drop(columns="changepoint")
        fault = log.pop("anomaly").to_numpy()
        scores.append(
            covering(find_ends(log.to_numpy().T), np.nonzero(fault[1:] != fault[:-1])[0] + 1)
        )
    return np.mean(scores)
