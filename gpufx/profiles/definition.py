"""What a profile measures. It is plain data, which a fitted estimator stores.

The functions here give today's defaults. Changing them changes no stored model.
"""

import math
from typing import NamedTuple

import numpy as np

SOURCES = ("series", "differences")


class Family(NamedTuple):
    """Curves of one shape, of which a window takes the best in each direction."""

    shape: str
    directions: tuple[str, str]  # of the curves as given, and upside down
    curves: tuple[tuple[float, float, float], ...]  # the shape's a, b, c


class Window(NamedTuple):
    source: str
    size: int
    stride: int


class Wavelet(NamedTuple):
    source: str
    name: str
    omega0: float
    periods: tuple[float, ...]  # rising, `voices` to the octave


class Measure(NamedTuple):
    name: str
    statistics: tuple[str, ...]  # of "mean", "max" and "min" over time
    splits: tuple[int, ...]  # taken over so many equal parts in turn; each divides the last
    threshold: int = 0  # for "crest above" and "slope above", its position among the thresholds


class Profile(NamedTuple):
    length: int
    windows: tuple[Window, ...]
    families: tuple[Family, ...]
    window_measures: tuple[Measure, ...]
    flat: float  # of the series' variance, added to a window's: with less it has no shape
    faint: float  # times that, the least variance that a winning shape explains
    tie: float  # shapes within this share of the best win together, as in short windows many do
    wavelets: tuple[Wavelet, ...]
    wave_measures: tuple[Measure, ...]
    voices: int
    padded_length: int  # of the FFT; the series' ends repeat up to it
    thresholds: tuple[float, ...]  # times the root mean square at a period
    silent: float  # of the series' deviation, added to a modulus: with less it has no phase
    # The shares of the whole series' features, and of the parts', that are kept.
    kept: tuple[float, float] = (1.0, 1.0)


_RATES, _PHASES = (3, 6, 12), (-0.5, 0.0, 0.5)
_FAMILIES = (
    Family("straight", ("rise", "fall"), ((0, 1, 0),)),
    Family("exponential", ("take-off", "drop-off"), tuple((1, math.exp(r), 0) for r in _RATES)),
    Family("exponential", ("saturation", "decay"), tuple((-1, math.exp(-r), 0) for r in _RATES)),
    Family("sinusoidal", ("up-down", "down-up"), tuple((1, p, 0) for p in _PHASES)),
    Family("sinusoidal", ("hump", "dip"), tuple((1, p - math.pi / 2, 0) for p in _PHASES)),
    Family("triangular", ("peak", "valley"), tuple((0, 1, c) for c in (0.3, 0.4, 0.5, 0.6, 0.7))),
    Family("trapezoidal", ("plateau", "trough"), tuple((0, 1, c) for c in (0.4, 0.6, 0.8))),
)
_WINDOW_MEASURES = (
    Measure("fit", ("mean", "max"), (1, 3)),
    Measure("size", ("max",), (1, 3)),
    Measure("win rate", ("mean",), (1, 3)),
    Measure("level and spread", ("mean", "max", "min"), (1, 3, 9)),
)
_THRESHOLDS = (-1, -0.4, 0.4, 1)
_OF_PHASES = ("spikiness", "weighted spikiness", "skew", "weighted skew", "agreement", "lead")
_WAVE_MEASURES = (
    Measure("amplitude", ("mean",), (1, 2, 4, 8)),
    *(
        measure
        for part in ("crest", "slope")
        for measure in (
            Measure(part, ("max", "min"), (1, 2, 4, 8)),
            *(Measure(f"{part} above", ("mean",), (1, 2), k) for k in range(len(_THRESHOLDS))),
        )
    ),
    *(Measure(name, ("mean",), (1, 2, 4)) for name in (*_OF_PHASES, "pace")),
)
# A pulse is about one cycle, which places events sharply; a wave is several, which tells periods.
_OMEGA0 = {"pulse": math.pi / 2, "wave": 2 * math.pi}
_SHORTEST_PERIOD, _VOICES, _WINDOW_SIZES = 2.5, 2, 14


def periods(n: int, omega0: float) -> tuple[float, ...]:
    """Up to a scale of half the length, and over an octave at least."""
    octaves = math.log2(math.pi * n / omega0 / _SHORTEST_PERIOD)
    steps = np.arange(max(int(octaves * _VOICES), _VOICES) + 1)
    return tuple((_SHORTEST_PERIOD * 2 ** (steps / _VOICES)).tolist())


def full_profile(n: int, starts_per_window: int = 16) -> Profile:
    """Every window and wavelet, on the series and on their differences."""
    from scipy.fft import next_fast_len

    sizes = np.unique(np.geomspace(4, max(0.8 * n, 4), _WINDOW_SIZES).round().astype(int)).tolist()
    return Profile(
        length=n,
        windows=tuple(
            Window(source, size, max(size // starts_per_window, 1))
            for source in SOURCES
            for size in sizes
        ),
        families=_FAMILIES,
        window_measures=_WINDOW_MEASURES,
        flat=1e-6,
        faint=1e-6,
        tie=1e-4,
        wavelets=tuple(
            Wavelet(source, name, omega0, periods(n, omega0))
            for source in SOURCES
            for name, omega0 in _OMEGA0.items()
        ),
        wave_measures=_WAVE_MEASURES,
        voices=_VOICES,
        padded_length=2 * next_fast_len(n, real=True),
        thresholds=_THRESHOLDS,
        silent=1e-5,
    )


def lean_profile(n: int) -> Profile:
    """Half the work of the full profile, at no loss of accuracy that we could measure."""
    from scipy.fft import next_fast_len

    full = full_profile(n, starts_per_window=8)
    return full._replace(
        wavelets=tuple(wavelet for wavelet in full.wavelets if wavelet.source == "series"),
        padded_length=2 * next_fast_len(-(-3 * n // 4), real=True),
    )
