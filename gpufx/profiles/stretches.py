"""How well stretches of the training series are matched, anywhere in a series."""

import math
from typing import NamedTuple

import numpy as np

from gpufx.backend import Backend
from gpufx.backend.constants import STRETCH_TAPS
from gpufx.inputs.arrays import Array, namespace
from gpufx.profiles.extraction import differences

MEASURES = ("shape", "shape and size")  # in which a stretch differs from its best match
_SIZES_PER_OCTAVE = 2.5
_FLAT = 2e-4  # training deviations; a window that varies less matches no shape


class Stretches(NamedTuple):
    """A stretch is STRETCH_TAPS means in a row, each of ``stride * gap`` samples.

    The channels here are those of the series, and then their differences.
    """

    spacings: tuple[tuple[int, int], ...]  # for each bank, the stride of its windows and the gap
    templates: np.ndarray  # (channels, banks, STRETCH_TAPS + 1, K), as `stretch_match` takes them
    origins: np.ndarray  # (channels, banks, K, 2): the training series, and the first sample
    flat: float

    def sizes(self) -> list[int]:
        return [STRETCH_TAPS * stride * gap for stride, gap in self.spacings]

    @property
    def shape(self) -> tuple[int, ...]:
        """Of a series' features."""
        return (*self.origins.shape[:2], len(MEASURES), self.origins.shape[2])


class StretchPlan(NamedTuple):
    padding: Array  # the sample that stands at each time
    bounds: Array  # (2 P,): where each running mean starts, then where it ends
    factors: Array  # (P,)
    banks: Array
    templates: Array
    flat: float


def draw_stretches(
    values: np.ndarray, rows: np.ndarray, count: int, rng: np.random.RandomState
) -> Stretches:
    """`count` of each size, at random from each channel of `values`, which are training `rows`."""
    values = _with_differences(values)
    cases, channels, n = values.shape
    widest = 0.8 * n / (2 * STRETCH_TAPS)
    sizes = int(_SIZES_PER_OCTAVE * math.log2(widest)) + 1 if widest >= 1 else 0
    strides = np.unique(np.geomspace(1, widest, sizes).astype(int)).tolist()
    spacings, templates, origins = ((1, 1), *((stride, 2) for stride in strides)), [], []
    for stride, gap in spacings:
        size, case = STRETCH_TAPS * stride * gap, rng.randint(cases, size=(channels, count))
        start = rng.randint(n // stride + 1, size=case.shape) * stride - size // 2
        samples = np.clip(start[..., None] + np.arange(size), 0, n - 1)
        drawn = values[case[..., None], np.arange(channels)[:, None, None], samples]
        means = drawn.reshape(channels, count, STRETCH_TAPS, -1).mean(axis=3).mT
        means = means - means.mean(axis=1, keepdims=True)
        deviation = means.std(axis=1, keepdims=True)
        templates.append(np.hstack([means / (STRETCH_TAPS * deviation + 1e-9), deviation]))
        origins.append(np.stack([rows[case], start], axis=2))
    stacked = np.ascontiguousarray(np.stack(templates, axis=1), np.float32)
    return Stretches(spacings, stacked, np.stack(origins, axis=1), _FLAT)


def describe(stretches: Stretches, index: int, n: int) -> tuple[str, int, int]:
    """A feature's name, its channel and its size."""
    source, bank, measure, drawn = np.unravel_index(index, stretches.shape)
    (row, start), size = stretches.origins[source, bank, drawn], stretches.sizes()[bank]
    differenced, channel = divmod(int(source), len(stretches.origins) // 2)
    samples = f"samples {max(start, 0)} to {min(start + size, n) - 1} of training series {row}"
    name = f"best match in {MEASURES[measure]} to {samples}" + ", in differences" * differenced
    return name, channel, size


def _with_differences(values: Array) -> Array:
    xp = namespace(values)
    return xp.concat([values, differences(values)], axis=1)


def plan_stretches(stretches: Stretches, n: int) -> StretchPlan:
    margin, widths, banks = max(stretches.sizes()) // 2 + 1, [], []
    starts: list[np.ndarray] = []
    for (stride, gap), size in zip(stretches.spacings, stretches.sizes(), strict=True):
        windows = n // stride + 1
        banks.append((sum(map(len, starts)), windows, gap))
        starts.append(np.arange(windows + (STRETCH_TAPS - 1) * gap) * stride - size // 2)
        widths.append(np.full(len(starts[-1]), stride * gap))
    before, width = np.concatenate(starts) + margin - 1, np.concatenate(widths)
    return StretchPlan(
        np.clip(np.arange(-margin, n + margin), 0, n - 1),
        np.concatenate([before, before + width]),
        1 / width,
        np.array(banks, np.int64),
        stretches.templates,
        stretches.flat,
    )


def match(backend: Backend, values: Array, plan: StretchPlan) -> Array:
    """Float32 features (cases, F) of standardised series (cases, channels, n)."""
    xp, count, positions = backend.xp, values.shape[0], plan.factors.shape[0]
    values = _with_differences(values)
    centred = values - xp.mean(values, axis=2, keepdims=True)
    sums = xp.cumulative_sum(xp.take(centred, plan.padding, axis=2), axis=2)
    sums = xp.take(sums, plan.bounds, axis=2)
    means = xp.astype((sums[..., positions:] - sums[..., :positions]) * plan.factors, xp.float32)
    channels, banks, _, stretches = plan.templates.shape
    shape = count, channels, banks, len(MEASURES), stretches
    out = xp.empty(shape, dtype=xp.float32, device=backend.device)
    backend.stretch_match(backend.asarray(means), plan.banks, plan.templates, plan.flat, out)
    return xp.reshape(out, (count, -1))
