"""Wavelet coherence and partial coherence, and their significance by Monte Carlo."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from gpufx._parameters import check_integer, check_number
from gpufx.backend import Backend, Work, place
from gpufx.backend.limits import chunk_size, require_memory
from gpufx.backend.scheduler import map_chunks, map_rows
from gpufx.inputs.arrays import Array, as_backend_array, one_series, to_host
from gpufx.wavelet import red_noise, smoothing
from gpufx.wavelet.cross import time_lag
from gpufx.wavelet.mothers import DEFAULT_OMEGA0, Morlet
from gpufx.wavelet.request import Options, Request, read_request
from gpufx.wavelet.result import WaveletResult, angle

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_SAMPLED_TIMES = 128  # of each surrogate and scale; neighbours add little, as they are smoothed
_SORT_OPERATIONS = 100  # for one value


def coherence(
    x: Any,
    y: Any,
    voices: int = 8,
    omega0: float = DEFAULT_OMEGA0,
    scales: Any = None,
    dt: Any = None,
    pad: str = "zeros",
    *,
    octaves: float | None = None,
    **options: Unpack[Options],
) -> "Coherence":
    """Squared wavelet coherence: how steady the relation of two series is, by time and period.

    Parameters
    ----------
    x, y : array-like of shape (..., n)
        Their leading axes broadcast. Labelled ones are cut to the times that both have.
    voices, omega0, scales, dt, pad, fs, frequencies, periods, wavelet, order, axis
        As in `cwt`.
    octaves : float, optional
        The width of the boxcar that smooths over scales: 0.6 for the Morlet wavelet, and for the
        others their own decorrelation. Over time, a Gaussian of one scale smooths.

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
    request = read_request({"x": x, "y": y}, voices, omega0, scales, dt, pad, False, **options)
    return _coherence(x, request, octaves)


def partial_coherence(
    y: Any,
    x: Any,
    given: Any,
    voices: int = 8,
    omega0: float = DEFAULT_OMEGA0,
    scales: Any = None,
    dt: Any = None,
    pad: str = "zeros",
    *,
    octaves: float | None = None,
    **options: Unpack[Options],
) -> "Coherence":
    """The coherence of `y` and `x` that is left once a third series is accounted for.

    Parameters
    ----------
    y, x, given : array-like of shape (..., n)
        The phase is positive when the first leads. The other parameters are those of `coherence`.

    Returns
    -------
    Coherence

    Examples
    --------
    >>> driver, a, b = np.random.default_rng(0).normal(size=(3, 200))
    >>> c = gpufx.partial_coherence(driver + a / 10, driver + b / 10, driver)
    >>> bool(c.coherence[:30].mean() < 0.6)
    True
    """
    inputs = {"y": y, "x": x, "given": given}
    request = read_request(inputs, voices, omega0, scales, dt, pad, False, **options)
    return _coherence(y, request, octaves)


def _coherence(original: Any, request: Request, octaves: float | None) -> "Coherence":
    series, leading, bank, labels, late = request
    count, n, wavelet = math.prod(leading), bank.n, bank.wavelet
    if octaves is None:
        octaves = 0.6 if isinstance(wavelet, Morlet) else wavelet.constants.scale_decorrelation
    boxcar = smoothing.boxcar_weights(bank.scales, check_number("octaves", octaves, zero=True))
    work = Work(smoothing.operations(bank, count, len(series)), 100, 24 * bank.cells(count))
    with place(original, series[0], work) as placement:
        backend, xp = placement.backend, placement.backend.xp
        what = f"the coherence of {count:,} pairs of {n:,} samples at {len(bank.scales)} scales"
        size = (24 * count + smoothing.cell_bytes(len(series))) * len(bank.scales) * n
        require_memory(backend, size, what, "use fewer voices or pairs")
        each = [
            smoothing.standardise(backend, late.load(backend, s), (*leading, n)) for s in series
        ]
        size, rows = (
            smoothing.pairs_per_chunk(backend, bank, count, len(each)),
            xp.stack(each, axis=1),
        )
        maps = map_rows(
            backend, smoothing.smoothed_ratio, [rows], bank, boxcar, size=size, label="coherence"
        )
        squared, cross, lags = (
            placement.export(xp.reshape(array, (*leading, *array.shape[1:])))
            for array in (*maps, red_noise.moments(rows)[1])
        )
        scales, periods, coi = map(placement.export, (bank.scales, bank.periods, bank.coi()))
        return Coherence(bank, scales, periods, coi, squared, lags, cross, boxcar, _labels=labels)


def _quantiles(backend: Backend, rows: Array, level: float) -> np.ndarray:
    def of(_: Backend, some: Array) -> Array:
        return backend.xp.sort(some, axis=1, stable=False)[:, int(level * n)]

    count, n = rows.shape
    size = chunk_size(backend, count, 16 * n, _SORT_OPERATIONS * n)
    parts = map_chunks(backend, of, [rows], size=size, local=True)
    return np.concatenate([to_host(part) for _, part in parts])


@dataclass(frozen=True, eq=False)
class Coherence(WaveletResult):
    """Coherence with the axes of a `WaveletTransform`.

    Attributes
    ----------
    coherence : (..., S, n) squared, in [0, 1]; 0 where a series has no power.
    lag1 : (..., 2 or 3) the series' autocorrelations at one sample.
    """

    coherence: Array = field(repr=False)
    lag1: Array
    _cross: Array = field(repr=False)
    _boxcar: np.ndarray = field(repr=False)
    _maps = ("coherence", "phase", "time_lag")

    @cached_property
    def phase(self) -> Array:
        """(..., S, n) of the smoothed cross-wavelet transform, positive when x leads."""
        return angle(self._cross[..., 0, :, :], self._cross[..., 1, :, :])

    @property
    def time_lag(self) -> Array:
        """(..., S, n) how far x leads, in the `unit`; known only up to a whole period."""
        return time_lag(self.phase, self.periods)

    def significance(
        self, level: float = 0.95, n_surrogates: int = 300, random_state: Any = 0, lag1: Any = None
    ) -> Array:
        """(..., S) the coherence that independent red noises stay under with probability `level`.

        Surrogates have the series' length and their autocorrelations, or those in `lag1`. Values
        count outside the cone of influence; at scales with none there, the middle sample does.
        """
        level, bank = check_number("level", level, below=1), self._bank
        count, scales = check_integer("n_surrogates", n_surrogates), len(bank.scales)
        lags = red_noise.check_lag1(lag1, self.lag1)
        distinct, owner = np.unique(lags.reshape(-1, lags.shape[-1]), axis=0, return_inverse=True)
        seed = int(np.random.default_rng(random_state).integers(2**63))
        margin = np.minimum(np.ceil(bank.wavelet.efolding * bank.scales), (bank.n - 1) // 2)
        times = np.linspace(margin, bank.n - 1 - margin, min(_SAMPLED_TIMES, bank.n), axis=1)
        cells = (np.rint(times).astype(np.int64) + bank.n * np.arange(scales)[:, None]).ravel()
        work = Work(smoothing.operations(bank, count * len(distinct), lags.shape[-1]), 300)
        with place(self.coherence, as_backend_array(self.coherence), work) as placement:
            backend, xp, levels = placement.backend, placement.backend.xp, []
            what = f"the coherence of {count:,} surrogates"
            require_memory(backend, 24 * count * len(cells), what, "use fewer surrogates")
            shared = bank, backend.asarray(self._boxcar), backend.asarray(cells)
            how: dict[str, Any] = {
                "size": smoothing.pairs_per_chunk(backend, bank, count, lags.shape[-1]),
                "label": "surrogates",
            }
            for pair in distinct.tolist():
                (values,) = map_rows(
                    backend, smoothing.surrogate_values, [range(count)], seed, pair, *shared, **how
                )
                pooled = xp.reshape(xp.permute_dims(values, (1, 0, 2)), (scales, -1))
                levels.append(_quantiles(backend, pooled, level))
            return placement.export(
                np.stack(levels)[owner.ravel()].reshape(*lags.shape[:-1], scales)
            )

    def to_frame(self, significance: Any = None, *, series: int | str = 0) -> "pd.DataFrame":
        """One pair's means outside the cone of influence, a row for each period that has any.

        With the result of `significance`, it adds the share of the time above that level.
        """
        import pandas as pd

        series = self._labels.layout.position(series)
        squared, phase = (one_series(values, series, 2) for values in (self.coherence, self.phase))
        periods = to_host(self.periods)
        clear = periods[:, None] <= to_host(self.coi)
        counts = np.maximum(clear.sum(axis=1, keepdims=True), 1)
        weights = clear / counts
        turn = np.angle((weights * squared * np.exp(1j * phase)).sum(axis=1))
        frame = pd.DataFrame({"period": periods, "coherence": (weights * squared).sum(axis=1)})
        frame = frame.assign(phase=turn, lag=turn * periods / (2 * math.pi))
        if self._labels.by_frequency:
            frame.insert(0, "frequency", 1 / periods)
        frame.attrs["unit"] = self.unit
        if significance is not None:
            above = squared > one_series(significance, series, 1)[:, None]
            frame["significant"] = (clear & above).sum(axis=1) / counts[:, 0]
        return frame[clear.any(axis=1)]

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        series: int | str = 0,
        time: Any = None,
        significance: Any = None,
        contours: bool = True,
    ) -> "Axes":
        """Draw one pair's coherence, phase arrows, cone of influence and `significance` contour."""
        from gpufx.plot.wavelet import plot_coherence

        level = significance if contours else None
        return plot_coherence(self, ax, self._labels.layout.position(series), time, level)
