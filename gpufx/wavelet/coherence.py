"""Wavelet coherence, and its significance by Monte Carlo."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufx._parameters import check_integer, check_number
from gpufx.backend import place
from gpufx.backend.limits import require_memory
from gpufx.backend.scheduler import map_rows
from gpufx.inputs.arrays import Array, as_backend_array, one_series, to_host
from gpufx.wavelet import red_noise, smoothing
from gpufx.wavelet.cross import as_pair, time_lag
from gpufx.wavelet.filter_bank import FilterBank
from gpufx.wavelet.morlet import DEFAULT_OMEGA0
from gpufx.wavelet.transform import angle

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_SAMPLED_TIMES = 128  # of each surrogate and scale; neighbours add little, as they are smoothed


def coherence(
    x: Any,
    y: Any,
    voices: int = 8,
    omega0: float = DEFAULT_OMEGA0,
    scales: Any = None,
    dt: float = 1.0,
    pad: str = "zeros",
    *,
    octaves: float = 0.6,
) -> "Coherence":
    """Squared wavelet coherence: how steady the relation of two series is, by time and period.

    Parameters
    ----------
    x, y : array-like of shape (..., n)
        Their leading axes broadcast.
    voices, omega0, scales, dt, pad
        As in `cwt`.
    octaves : float
        The width of the boxcar that smooths over scales. Over time, a Gaussian of one scale does.

    Returns
    -------
    Coherence

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
    >>> c = gpufx.coherence(x, x + noise / 10)
    >>> bool(c.coherence.mean() > 0.9)
    True
    """
    left, right, shape = as_pair(x, y)
    *leading, n = shape
    bank, count = FilterBank.checked(n, voices, omega0, scales, dt, pad), math.prod(leading)
    boxcar = smoothing.boxcar_weights(bank.scales, check_number("octaves", octaves, zero=True))
    with place(x, left, smoothing.TRANSFORMS * bank.operations(count)) as placement:
        backend, xp = placement.backend, placement.backend.xp
        what = f"the coherence of {count:,} pairs of {n:,} samples at {len(bank.scales)} scales"
        size = (24 * count + smoothing.CELL_BYTES) * len(bank.scales) * n
        require_memory(backend, size, what, "use fewer voices or pairs")
        pair = [
            smoothing.standardise(backend, backend.asarray(series), shape)
            for series in (left, right)
        ]
        size = smoothing.pairs_per_chunk(backend, bank, count)
        maps = map_rows(
            backend, smoothing.smoothed_ratio, pair, bank, boxcar, size=size, label="coherence"
        )
        arrays = [xp.reshape(array, (*leading, *array.shape[1:])) for array in maps]
        lags = np.stack([to_host(red_noise.moments(series)[1]) for series in pair], axis=-1)
        arrays += [bank.scales, bank.periods, bank.coi, lags.reshape(*leading, 2)]
        return Coherence(bank, boxcar, *map(placement.export, arrays))


@dataclass(frozen=True, eq=False)
class Coherence:
    """Coherence with the axes of a `WaveletTransform`.

    Attributes
    ----------
    coherence : (..., S, n) squared, in [0, 1]; 0 where a series has no power.
    lag1 : (..., 2) the autocorrelations of x and y at one sample.
    """

    _bank: FilterBank = field(repr=False)
    _boxcar: np.ndarray = field(repr=False)
    coherence: Array = field(repr=False)
    _cross: Array = field(repr=False)
    scales: Array = field(repr=False)
    periods: Array = field(repr=False)
    coi: Array = field(repr=False)
    lag1: Array

    @cached_property
    def phase(self) -> Array:
        """(..., S, n) of the smoothed cross-wavelet transform, positive when x leads."""
        return angle(self._cross[..., 0, :, :], self._cross[..., 1, :, :])

    @property
    def time_lag(self) -> Array:
        """(..., S, n) how far x leads, in the unit of `dt`; known only up to a whole period."""
        return time_lag(self.phase, self.periods)

    def significance(
        self, level: float = 0.95, n_surrogates: int = 300, random_state: Any = 0, lag1: Any = None
    ) -> Array:
        """(..., S) the coherence that independent red noises stay under with probability `level`.

        Surrogates have the series' length and their autocorrelations, or the pair `lag1`. Values
        count outside the cone of influence; at scales with none there, the middle sample does.
        """
        level, bank = check_number("level", level, below=1), self._bank
        count, scales = check_integer("n_surrogates", n_surrogates), len(bank.scales)
        lags = red_noise.check_lag1(lag1, self.lag1)
        distinct, owner = np.unique(lags.reshape(-1, 2), axis=0, return_inverse=True)
        seed = int(np.random.default_rng(random_state).integers(2**63))
        margin = np.minimum(np.ceil(math.sqrt(2) * bank.scales), (bank.n - 1) // 2)
        times = np.linspace(margin, bank.n - 1 - margin, min(_SAMPLED_TIMES, bank.n), axis=1)
        cells = (np.rint(times).astype(np.int64) + bank.n * np.arange(scales)[:, None]).ravel()
        work = smoothing.TRANSFORMS * bank.operations(count * len(distinct))
        with place(self.coherence, as_backend_array(self.coherence), work) as placement:
            backend, xp, levels = placement.backend, placement.backend.xp, []
            what = f"the coherence of {count:,} surrogates"
            require_memory(backend, 24 * count * len(cells), what, "use fewer surrogates")
            shared = bank, backend.asarray(self._boxcar), backend.asarray(cells)
            how: dict[str, Any] = {
                "size": smoothing.pairs_per_chunk(backend, bank, count),
                "label": "surrogates",
            }
            for pair in distinct.tolist():
                (values,) = map_rows(
                    backend, smoothing.surrogate_values, [range(count)], seed, pair, *shared, **how
                )
                pooled = xp.reshape(xp.permute_dims(values, (1, 0, 2)), (scales, -1))
                rank = int(level * pooled.shape[1])
                levels.append(to_host(xp.sort(pooled, axis=1, stable=False)[:, rank]))
            return placement.export(
                np.stack(levels)[owner.ravel()].reshape(*lags.shape[:-1], scales)
            )

    def to_frame(self, significance: Any = None, *, series: int = 0) -> "pd.DataFrame":
        """One pair's means outside the cone of influence, a row for each period that has any.

        With the result of `significance`, it adds the share of the time above that level.
        """
        import pandas as pd

        squared, phase = (one_series(values, series, 2) for values in (self.coherence, self.phase))
        periods = to_host(self.periods)
        clear = periods[:, None] <= to_host(self.coi)
        counts = np.maximum(clear.sum(axis=1, keepdims=True), 1)
        weights = clear / counts
        turn = np.angle((weights * squared * np.exp(1j * phase)).sum(axis=1))
        frame = pd.DataFrame({"period": periods, "coherence": (weights * squared).sum(axis=1)})
        frame = frame.assign(phase=turn, lag=turn * periods / (2 * math.pi))
        if significance is not None:
            above = squared > one_series(significance, series, 1)[:, None]
            frame["significant"] = (clear & above).sum(axis=1) / counts[:, 0]
        return frame[clear.any(axis=1)]

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        series: int = 0,
        time: Any = None,
        significance: Any = None,
    ) -> "Axes":
        """Draw one pair's coherence, phase arrows, cone of influence and `significance` contour."""
        from gpufx.plot.wavelet import plot_coherence

        return plot_coherence(self, ax, series, time, significance)
