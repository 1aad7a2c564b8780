"""How pairs of channels move together, period by period.

A pair's coherency is the mean of its cross-wavelet transform over time, divided by the two
amplitudes. Its real part is the correlation at that period, and its imaginary part is positive
where the first channel leads. By Parseval's theorem the spectra give it, with no inverse transform.
"""

from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gpufx.backend import Backend
from gpufx.inputs.arrays import Array
from gpufx.profiles.definition import Wavelet, periods
from gpufx.profiles.extraction import differences
from gpufx.profiles.plan import filters_of

_OMEGA0 = np.pi  # between a pulse's wide band and a wave's narrow one
_RUN = 64  # up to here, all pairs cost less than the channels' own profiles


class Relations(NamedTuple):
    channels: int
    run: int  # pairs lie within runs of so many channels, so that the cost stays linear in them
    wavelet: Wavelet
    padded_length: int  # of the FFT; zeros follow the differences

    @classmethod
    def of(cls, channels: int, n: int) -> "Relations":
        from scipy.fft import next_fast_len

        # Differences keep a drift, or the jump between the ends, from leaking into every period.
        wavelet = Wavelet("differences", "cross-wavelet", _OMEGA0, periods(n, _OMEGA0))
        return cls(channels, _RUN, wavelet, 2 * next_fast_len(-(-5 * n // 8), real=True))

    def runs(self) -> list[range]:
        starts = range(0, self.channels - 1, self.run)
        return [range(start, min(start + self.run, self.channels)) for start in starts]

    def pairs(self) -> list[tuple[int, int]]:
        return [pair for run in self.runs() for pair in combinations(run, 2)]

    @property
    def shape(self) -> tuple[int, ...]:
        """Of a series' features; the last axis is the real and the imaginary part."""
        return len(self.wavelet.periods), len(self.pairs()), 2


class RelationPlan(NamedTuple):
    filters: Array  # (periods, 1, bins)
    runs: tuple[tuple[range, Array], ...]  # each with its pairs' flat places in its square


@lru_cache(maxsize=4)
def plan_relations(relations: Relations) -> RelationPlan:
    places = [np.flatnonzero(~np.tri(len(run), dtype=bool)) for run in relations.runs()]
    filters = filters_of(relations.wavelet, relations.padded_length)[:, None, :]
    return RelationPlan(filters, tuple(zip(relations.runs(), places, strict=True)))


def relate(backend: Backend, values: Array, plan: RelationPlan) -> Array:
    """Float32 features (cases, F) of standardised series (cases, channels, n)."""
    xp, count, (scales, _, bins) = backend.xp, values.shape[0], plan.filters.shape
    steps = xp.astype(differences(values), xp.float32)
    spectra, blocks = backend.fft.rfft(steps, n=2 * bins, axis=2)[:, None, :, 1:], []
    for run, places in plan.runs:
        bands = spectra[:, :, run.start : run.stop, :] * plan.filters
        cross = xp.reshape(backend.matmul(bands, xp.conj(bands).mT), (count, scales, -1))
        amplitudes = xp.sqrt(xp.real(cross[..., :: len(run) + 1])) + 1e-12
        both = xp.reshape(amplitudes[..., None] * amplitudes[..., None, :], cross.shape)
        blocks.append(xp.take(cross / both, places, axis=2))
    coherency = backend.asarray(xp.concat(blocks, axis=2))
    return xp.reshape(backend.view(coherency, xp.float32), (count, -1))
