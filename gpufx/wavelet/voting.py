"""Cells of the scale search as voters: choosing them, and counting their nearest neighbours."""

from typing import Any, NamedTuple

import numpy as np

from gpufx.backend import Backend
from gpufx.backend.limits import chunk_size, piece_size
from gpufx.backend.scheduler import map_rows, pieces
from gpufx.inputs.arrays import Array, to_host
from gpufx.wavelet import terms
from gpufx.wavelet.mothers import Morlet, Wavelet
from gpufx.wavelet.signature import Signature, signature
from gpufx.wavelet.variance import PAIR_OPERATIONS, variances

GOOD_SHARE = 0.05
NO_SCALES = (0, 0)  # the range of a term that is left out


class Jury(NamedTuple):
    """Cells that share one transform."""

    omega0: float
    kind: str
    scales: np.ndarray  # (S,)
    ranges: np.ndarray  # (cells, 2, 2): for CWPV and CWED, start and end
    offsets: np.ndarray  # (cells, 2); a term that is left out has 1
    weights: np.ndarray  # (cells,)


def draw_good_cells(errors: np.ndarray, count: int, rng: Any) -> np.ndarray:
    """Flat indices of `count` cells at random from the best twentieth, with all that tie."""
    flat = errors.ravel()
    rank = int(GOOD_SHARE * (flat.size - 1))
    good = np.flatnonzero(flat <= np.partition(flat, rank)[rank])
    return good if len(good) <= count else rng.choice(good, count, replace=False)


def operations(jury: Jury, training: np.ndarray) -> float:
    """For one query."""
    count, channels, n = training.shape
    return count * (PAIR_OPERATIONS * channels * len(jury.scales) * n + 50 * len(jury.weights))


def count_votes(
    backend: Backend, jury: Jury, queries: Array, training: Array, codes: np.ndarray, classes: int
) -> np.ndarray:
    """(queries, classes) weights, for series (N, C, n) in their training unit."""
    members = [terms.membership(jury.ranges[:, term], len(jury.scales)) for term in range(2)]
    phase_scales, amplitude_scales = (member.any(axis=1) for member in members)
    # Only the scales in use are transformed; those with phases come first.
    order = np.r_[np.flatnonzero(phase_scales), np.flatnonzero(amplitude_scales & ~phase_scales)]
    phased = max(int(phase_scales.sum()), 1)
    setting = jury.scales[order], Morlet(jury.omega0), jury.kind, phased
    count, channels, n = training.shape
    size = 16 * (count + n) * channels * len(order)
    (neighbours,) = map_rows(
        backend,
        _neighbours,
        [queries],
        _signature(backend, training, *setting),
        setting,
        (backend.asarray(members[0][order[:phased]]), backend.asarray(members[1][order])),
        backend.asarray(jury.offsets.T[:, :, None, None].astype(np.float32)),
        size=chunk_size(backend, queries.shape[0], size, operations(jury, training), multiple=64),
        label="voting",
    )
    ballots = codes[to_host(neighbours)] + classes * np.arange(queries.shape[0])[:, None]
    weights = np.broadcast_to(jury.weights, ballots.shape).ravel()
    return np.bincount(ballots.ravel(), weights, classes * len(ballots)).reshape(-1, classes)


def _signature(
    backend: Backend, series: Array, scales: Array, wavelet: Wavelet, kind: str, phased: int
) -> Signature:
    phases, amplitudes = signature(backend, series, to_host(scales), wavelet, kind)
    return Signature(backend.asarray(phases[:, :, :phased, :]), amplitudes)


def _neighbours(
    backend: Backend,
    queries: Array,
    training: Signature,
    setting: Any,
    members: Any,
    offsets: Array,
) -> tuple[Array]:
    xp, own = backend.xp, _signature(backend, queries, *setting)
    spread = terms.floored(backend, variances(backend, own.phases, training.phases))
    each, found = spread.shape[1] * offsets.shape[1], []
    for some in pieces(queries.shape[0], piece_size(backend, 4 * each, 50 * each)):
        gaps = terms.squared_gaps(backend, own.amplitudes[some, ...], training.amplitudes)
        phase, amplitude = terms.range_terms(backend, spread[some, ...], gaps, members, 0)
        phase += offsets[0, ...]
        amplitude += offsets[1, ...]
        phase *= amplitude
        found.append(xp.argmin(phase, axis=2))
    return (xp.concat(found, axis=1).T,)
