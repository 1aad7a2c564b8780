"""The metrics. Each prepares series once, then compares blocks of them."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from gpufx._parameters import check_choice, check_number
from gpufx.backend import Backend
from gpufx.distances.warping import (
    CELL_OPERATIONS,
    PRECISIONS,
    euclidean,
    warped_distances,
    window_samples,
)
from gpufx.inputs.arrays import Array
from gpufx.wavelet import terms
from gpufx.wavelet.mothers import DEFAULT_OMEGA0, Morlet
from gpufx.wavelet.signature import check_kind, signature
from gpufx.wavelet.variance import PAIR_OPERATIONS, variances

Prepared = tuple[Array, ...]  # arrays with one entry a series


@dataclass(frozen=True)
class Metric:
    """Euclidean distance, and what every metric provides. Fields are the user's options."""

    warps: ClassVar[bool] = False  # whether it takes unequal lengths
    has_amplitudes: ClassVar[bool] = False  # whether CWED is part of it

    def check(self, n: int) -> None:
        """Raise for options that do not suit series of `n` samples."""

    def scale_count(self, n: int) -> int:
        """How many values a sample and a pair take up along the way."""
        return 1

    def pair_operations(self, n: int) -> float:
        return PAIR_OPERATIONS * n * self.scale_count(n)

    def prepare(self, backend: Backend, values: Array, lengths: Array) -> Prepared:
        return (values,)

    def compare(self, backend: Backend, rows: Prepared, columns: Prepared) -> Array:
        return euclidean(backend, rows[0], columns[0])


@dataclass(frozen=True)
class FourierAmplitudes(Metric):
    def prepare(self, backend: Backend, values: Array, lengths: Array) -> Prepared:
        # Half of a real series' spectrum, weighted to stand for the whole.
        n = values.shape[2]
        weights = np.where(2 * np.arange(n // 2 + 1) % n, 2**0.5, 1.0)
        return (backend.xp.abs(backend.fft.rfft(values)) * backend.asarray(weights),)


@dataclass(frozen=True)
class Warping(Metric):
    window: int | float | None = None
    precision: str = "float64"
    warps = True

    def check(self, n: int) -> None:
        check_choice("precision", self.precision, PRECISIONS)

    def pair_operations(self, n: int) -> float:
        return CELL_OPERATIONS * n * min(2 * window_samples(self.window, n) + 4, n)

    def prepare(self, backend: Backend, values: Array, lengths: Array) -> Prepared:
        return values, lengths

    def compare(self, backend: Backend, rows: Prepared, columns: Prepared) -> Array:
        window = window_samples(self.window, max(rows[0].shape[2], columns[0].shape[2]))
        sides = (rows[0], rows[1]), (columns[0], columns[1])
        return warped_distances(backend, *sides, window, precision=self.precision)


@dataclass(frozen=True)
class _Wavelet(Metric):
    voices: int = 2
    omega0: float = DEFAULT_OMEGA0
    scales: Any = None

    def scale_count(self, n: int) -> int:
        return len(Morlet(self.omega0).check_scales(n, self.voices, self.scales))

    def check(self, n: int) -> None:
        check_kind(getattr(self, "kind", "wrapped"))
        check_number("offset", getattr(self, "offset", 0), zero=True)
        for name in "cwpv_range", "cwed_range":
            terms.check_range(name, getattr(self, name, None), self.scale_count(n))

    def _signature(self, backend: Backend, values: Array, kind: str, name: str) -> Prepared:
        wavelet = Morlet(self.omega0)
        scales = wavelet.check_scales(values.shape[2], self.voices, self.scales)
        start, end = terms.check_range(name, getattr(self, name), len(scales))
        return signature(backend, values, scales[start:end], wavelet, kind)


@dataclass(frozen=True)
class PhaseVariance(_Wavelet):
    kind: str = "wrapped"
    cwpv_range: tuple[int, int] | None = None

    def prepare(self, backend: Backend, values: Array, lengths: Array) -> Prepared:
        return self._signature(backend, values, self.kind, "cwpv_range")[:1]

    def compare(self, backend: Backend, rows: Prepared, columns: Prepared) -> Array:
        spread = terms.floored(backend, variances(backend, rows[0], columns[0]))
        return backend.xp.sum(spread, axis=2, dtype=backend.xp.float64)


@dataclass(frozen=True)
class AmplitudeDistance(_Wavelet):
    cwed_range: tuple[int, int] | None = None
    has_amplitudes = True

    def prepare(self, backend: Backend, values: Array, lengths: Array) -> Prepared:
        return self._signature(backend, values, "wrapped", "cwed_range")[1:]


@dataclass(frozen=True)
class Similarity(PhaseVariance, AmplitudeDistance):
    offset: float = terms.DEFAULT_OFFSET

    def prepare(self, backend: Backend, values: Array, lengths: Array) -> Prepared:
        phases, amplitudes = self._signature(backend, values, self.kind, "cwpv_range")
        if not np.array_equal(self.cwpv_range, self.cwed_range):  # type: ignore[arg-type]
            (amplitudes,) = AmplitudeDistance.prepare(self, backend, values, lengths)
        return phases, amplitudes

    def compare(self, backend: Backend, rows: Prepared, columns: Prepared) -> Array:
        phase, amplitude = (
            super().compare(backend, rows, columns),
            euclidean(backend, rows[1], columns[1]),
        )
        return phase * amplitude + self.offset * (phase + amplitude)


@dataclass(frozen=True)
class Cwpv1(Metric):
    """From the thesis's first experiment, as are its subclasses: omega0 = 6, and 20 voices."""

    def scale_count(self, n: int) -> int:
        return 160

    def prepare(self, backend: Backend, values: Array, lengths: Array) -> Prepared:
        n = values.shape[2]
        scales = Morlet(6).check_scales(n, 20, 2 * 2 ** (np.arange(self.scale_count(n)) / 20))
        return signature(backend, values, scales, Morlet(6), "wrapped")[:1]

    def compare(self, backend: Backend, rows: Prepared, columns: Prepared) -> Array:
        counted = self._counted(backend, variances(backend, rows[0], columns[0]))
        return backend.xp.sum(counted, axis=2, dtype=backend.xp.float64)

    def _counted(self, backend: Backend, spread: Array) -> Array:
        return spread


@dataclass(frozen=True)
class Cwpv2(Cwpv1):
    def scale_count(self, n: int) -> int:
        return 140

    def prepare(self, backend: Backend, values: Array, lengths: Array) -> Prepared:
        amplitudes = FourierAmplitudes().prepare(backend, values, lengths)
        return super().prepare(backend, values, lengths) + amplitudes

    def compare(self, backend: Backend, rows: Prepared, columns: Prepared) -> Array:
        return super().compare(backend, rows, columns) * euclidean(backend, rows[1], columns[1])


@dataclass(frozen=True)
class Cwpv2Half(Cwpv2):
    def _counted(self, backend: Backend, spread: Array) -> Array:
        return backend.xp.sort(spread, axis=2, stable=False)[..., :70]


METRICS: dict[str, type[Metric]] = {
    "cws": Similarity,
    "cwpv": PhaseVariance,
    "cwed": AmplitudeDistance,
    "cwpv1": Cwpv1,
    "cwpv2": Cwpv2,
    "cwpv2-half": Cwpv2Half,
    "euclidean": Metric,
    "fft": FourierAmplitudes,
    "dtw": Warping,
}


def make_metric(name: str, options: dict[str, Any]) -> Metric:
    kind = METRICS[check_choice("metric", name, METRICS)]
    known = [field.name for field in fields(kind)]
    for option in options:
        if option not in known:
            raise TypeError(f"metric {name!r} has no option {option!r}; it has {known or 'none'}")
    return kind(**options)
