"""Torrence and Compo's three wavelets. Each owns its filter, period, cone and test constants."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

import array_api_compat as compat
import numpy as np

from gpufx._parameters import check_choice, check_integer, check_number
from gpufx.inputs.arrays import Array, namespace, to_host

DEFAULT_OMEGA0 = 2 * math.pi
MAX_SCALES = 4096
_HIGHEST_ORDER = 40


class Constants(NamedTuple):
    """Of the tests on averaged power (Torrence and Compo's table 2)."""

    reconstruction: float  # what the sum of power / scale over octaves gives for a variance of 1
    time_decorrelation: float  # scales between independent values
    scale_decorrelation: float  # octaves between them


@dataclass(frozen=True)
class Wavelet:
    parameter: float
    real: ClassVar[bool] = False
    efolding: ClassVar[float] = math.sqrt(2)  # scales over which an edge's power falls by e^2
    _published: ClassVar[dict[float, Constants]]

    @property
    def period(self) -> float:
        """That of the sine to which the scale 1 responds most."""
        raise NotImplementedError

    def log_spectrum(self, u: Array) -> Array:
        """Of the wavelet with unit energy, at positive scales times angular frequencies."""
        raise NotImplementedError

    @property
    def freedom(self) -> int:
        """The degrees of freedom of one value of the power."""
        return 1 if self.real else 2

    @property
    def sign(self) -> int:
        return 1

    @property
    def smallest_scale(self) -> float:
        return 2 / self.period

    @property
    def constants(self) -> Constants:
        """The nearest published ones, carried over by the ratios of the spectrum's moments."""
        known = min(self._published, key=lambda parameter: abs(parameter - self.parameter))
        ratios = _moments(self) / _moments(type(self)(known))
        return Constants(*(ratios * self._published[known]).tolist())

    def check_scales(self, n: int, voices: int, scales: Any = None) -> np.ndarray:
        """The user's scales in samples, else `voices` an octave from the smallest up to about n."""
        voices = check_integer("voices", voices)
        if n < 2:
            raise ValueError(
                f"wavelets need at least 2 samples a series, got n_features={n} on the last axis"
            )
        if scales is not None:
            return check_positive("scales", scales)
        count = ((n - 1).bit_length() - 1) * voices + 1
        if count > MAX_SCALES:
            raise ValueError(f"voices={voices} gives {count:,} scales; the limit is {MAX_SCALES:,}")
        return self.smallest_scale * 2 ** (np.arange(count) / voices)

    def log_filters(self, scales: Array, size: int, stop: int | None = None) -> Array:
        """The logarithm of the filters at frequencies 1..`stop` - 1 of an FFT of `size`.

        By default that is every positive frequency. The result is (S, stop - 1).
        """
        xp, device = namespace(scales), compat.device(scales)
        bins = xp.arange(1, stop or size // 2 + 1, dtype=xp.float64, device=device)
        logs = self.log_spectrum(scales[:, None] * (2 * math.pi / size) * bins)
        logs += 0.5 * xp.log(2 * math.pi * scales)[:, None]
        return logs

    def band_stops(self, scales: np.ndarray, size: int, precision: float) -> np.ndarray:
        """For each filter, the FFT frequency from which it is under `precision` of its peak."""
        bins = self.band_edge(precision) * size / (2 * math.pi) / scales
        return np.minimum(bins + 2, size // 2 + 1).astype(np.int64)

    def band_edge(self, precision: float) -> float:
        return _band_edge(self, precision)

    def reach(self, precision: float) -> float:
        """The scales from its middle at which it has fallen to `precision`, if that is soon."""
        return math.inf


class Morlet(Wavelet):
    """A wave of `parameter` radians a scale under a Gaussian."""

    _published: ClassVar = {6: Constants(0.776, 2.32, 0.60)}
    smallest_scale = 2.0

    def __init__(self, omega0: float = DEFAULT_OMEGA0) -> None:
        super().__init__(check_number("omega0", omega0))

    @property
    def period(self) -> float:
        return 4 * math.pi / (self.parameter + math.sqrt(2 + self.parameter**2))

    def log_spectrum(self, u: Array) -> Array:
        logs = u - self.parameter
        logs *= logs
        logs *= -0.5
        logs -= 0.25 * math.log(math.pi)
        return logs

    def band_edge(self, precision: float) -> float:
        return self.parameter + math.sqrt(-2 * math.log(precision))

    def reach(self, precision: float) -> float:
        # A spectrum that is cut off at frequency 0 has a long tail in time.
        spread = math.sqrt(-2 * math.log(precision))
        return spread if self.parameter > spread else math.inf


class Paul(Wavelet):
    """Short in time and wide in frequency; `parameter` is its order."""

    efolding = math.sqrt(0.5)
    _published: ClassVar = {4: Constants(1.132, 1.17, 1.50)}

    @property
    def period(self) -> float:
        return 4 * math.pi / (2 * self.parameter + 1)

    def log_spectrum(self, u: Array) -> Array:
        m = self.parameter
        return m * namespace(u).log(2 * u) - u - (math.log(m) + math.lgamma(2 * m)) / 2


class Dog(Wavelet):
    """An even derivative of a Gaussian; the second is the Mexican hat."""

    real = True
    _published: ClassVar = {2: Constants(3.541, 1.43, 1.40), 6: Constants(1.966, 1.37, 0.97)}

    @property
    def period(self) -> float:
        return 2 * math.pi / math.sqrt(self.parameter + 0.5)

    @property
    def sign(self) -> int:
        return 1 if self.parameter % 4 else -1

    def log_spectrum(self, u: Array) -> Array:
        m = self.parameter
        return m * namespace(u).log(u) - (u * u + math.lgamma(m + 0.5)) / 2


def make_wavelet(name: Any, omega0: float, order: int | None) -> Wavelet:
    name = name.lower() if isinstance(name, str) else name
    if check_choice("wavelet", name, ("morlet", "paul", "dog")) == "morlet":
        if order is not None:
            raise ValueError("order goes with the wavelets 'paul' and 'dog'; 'morlet' has omega0")
        return Morlet(omega0)
    if omega0 != DEFAULT_OMEGA0:
        raise ValueError(f"omega0 goes with the wavelet 'morlet'; {name!r} has order")
    kind, usual = (Paul, 4) if name == "paul" else (Dog, 2)
    order = usual if order is None else check_integer("order", order)
    if order > _HIGHEST_ORDER or (kind is Dog and order % 2):
        raise ValueError(f"order must be at most {_HIGHEST_ORDER}, and even for 'dog', got {order}")
    return kind(order)


def check_positive(name: str, given: Any) -> np.ndarray:
    values = np.atleast_1d(to_host(given))
    valid = values.ndim == 1 and 0 < values.size <= MAX_SCALES and values.dtype.kind in "iuf"
    if not (valid and values.min() > 0 and values.max() < np.inf):
        raise ValueError(f"{name} must be 1 to {MAX_SCALES:,} positive numbers, got {given!r}")
    return values.astype(np.float64)


def _sampled(wavelet: Wavelet) -> tuple[np.ndarray, np.ndarray]:
    u = np.arange(0.025, 4 * wavelet.parameter + 64, 0.05)
    return u, wavelet.log_spectrum(u)


@lru_cache(maxsize=16)
def _moments(wavelet: Wavelet) -> np.ndarray:
    """What the three `Constants` are proportional to."""
    u, logs = _sampled(wavelet)
    energy = np.exp(2 * logs)
    mean = np.average(u, weights=energy)
    width = math.sqrt(np.average((u - mean) ** 2, weights=energy))
    return np.array([np.sum(energy / u), 1 / width, width / mean])


@lru_cache(maxsize=16)
def _band_edge(wavelet: Wavelet, precision: float) -> float:
    u, logs = _sampled(wavelet)
    return float(u[np.flatnonzero(logs > logs.max() + math.log(precision))[-1] + 1])
