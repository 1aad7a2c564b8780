"""Which stretches of a series drive its prediction: each is swapped for a rival series' own."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from gpufx.backend.limits import piece_size
from gpufx.backend.scheduler import pieces, progress_of
from gpufx.backend.selection import cpu_backend
from gpufx.profiles.catalogue import feature, shape_and_size
from gpufx.profiles.definition import Measure, lean_profile
from gpufx.profiles.extraction import extract
from gpufx.shapewave.model import Model

_COLUMNS = ["case", "predicted", "channel", "start", "end", "shape", "weight", "nearest"]
# A swap may bring in a rival's own event. So of the nearest few rivals it takes those that are most
# typical there, and counts the one with the least effect.
_RIVALS, _DONORS = 7, 2
_NEAREST, _MOST_CHANNELS = 3, 3
_SIZES = (1 / 14, 1 / 6, 1 / 2.5)  # of the series; stretches overlap by half
_SIZE_POWER = 0.4  # higher names part of an event; lower, much around it
_MINOR = 0.2  # of the strongest effect


class Verdict(NamedTuple):
    predicted: Any
    rivals: np.ndarray  # booleans: the model's cases that stand for another answer
    support: Callable[[np.ndarray], np.ndarray]  # for the prediction, of scores (cases, T)


Question = Callable[[np.ndarray], Verdict]  # of one case's scores


class _Swap(NamedTuple):
    channel: int
    start: int
    end: int


def why_this_class(classes: np.ndarray, codes: np.ndarray, scores: np.ndarray) -> Verdict:
    best = int(scores.argmax())
    others = np.setdiff1d(codes, best)
    if not others.size:
        return Verdict(classes[best], codes == best, lambda found: np.zeros(len(found)))
    rivals = codes == others[scores[others].argmax()]
    return Verdict(classes[best], rivals, lambda s: s[:, best] - logsumexp(s[:, others], axis=1))


def why_this_number(column: int, targets: np.ndarray, scores: np.ndarray) -> Verdict:
    sign = 1 if scores[column] >= targets.mean() else -1
    rivals = sign * targets <= np.quantile(sign * targets, 1 / 3)
    return Verdict(scores[column], rivals, lambda found: sign * found[:, column])


def attribute(
    model: Model, values: np.ndarray, lengths: np.ndarray, question: Question, channels: list[Any],
    top: int,
) -> pd.DataFrame:  # fmt: skip
    """For series (cases, channels, n) that were resampled from `lengths`."""
    training, scores, rows = model.series, model.scores(values, lengths), []
    likeness = model.likeness(values, lengths)
    for case in progress_of(iter(range(len(values))), "explaining"):
        verdict, order = question(scores[case]), np.argsort(-likeness[case], kind="stable")
        series, donors = values[case], training[order[verdict.rivals[order]][:_RIVALS]]
        nearest = tuple(model.cases.rows[order[:_NEAREST]].tolist())
        losses = partial(_losses, model, series, lengths[case], donors, verdict, scores[case])
        for swap, weight in _strongest(losses, len(series), series.shape[1], top):
            shape = _shape_of(series, donors, swap)
            start = swap.start * lengths[case] // series.shape[1]
            end = -(-swap.end * lengths[case] // series.shape[1])
            rows.append(
                [
                    case,
                    verdict.predicted,
                    channels[swap.channel],
                    start,
                    end,
                    shape,
                    weight,
                    nearest,
                ]
            )
    return pd.DataFrame(rows, columns=_COLUMNS)


def _strongest(
    losses: Callable[[list[_Swap]], np.ndarray], channels: int, n: int, top: int
) -> list[tuple[_Swap, float]]:
    """Stretches that do not overlap, on the channels that matter most as a whole."""
    swaps = [_Swap(channel, 0, n) for channel in range(channels)]
    whole = losses(swaps)
    order = np.argsort(-whole, kind="stable")[:_MOST_CHANNELS]
    for channel in order[0], *(c for c in order[1:] if whole[c] > _MINOR * abs(whole.max())):
        for size in sorted({min(max(round(share * n), 4), n) for share in _SIZES}):
            starts = np.linspace(0, n - size, -(-2 * (n - size) // size) + 1).round().astype(int)
            swaps += [_Swap(int(channel), start, start + size) for start in starts.tolist()]
    lost = np.r_[whole, losses(swaps[channels:])]
    # A longer stretch must do more than a shorter one to be named in its place.
    merit = lost / np.array([swap.end - swap.start for swap in swaps]) ** _SIZE_POWER
    merit[:channels] /= 2  # a whole channel always brings in the rival's own events as well
    chosen: list[tuple[_Swap, float]] = []
    for k in np.argsort(-merit, kind="stable"):
        if chosen and (len(chosen) == top or merit[k] <= _MINOR * abs(merit.max())):
            break
        if not any(_overlap(swaps[k], other) for other, _ in chosen):
            chosen.append((swaps[k], float(lost[k])))
    return sorted(chosen, key=lambda pair: -pair[1])


def _overlap(a: _Swap, b: _Swap) -> bool:
    return a.channel == b.channel and a.start < b.end and b.start < a.end


def _losses(
    model: Model, series: np.ndarray, length: int, donors: np.ndarray, verdict: Verdict,
    scores: np.ndarray, swaps: list[_Swap],
) -> np.ndarray:  # fmt: skip
    """The support that each swap takes away, with the donor that takes the least."""
    pairs, found = [(swap, own) for swap in swaps for own in _fillers(series, donors, swap)], []
    for some in pieces(len(pairs), max(piece_size(cpu_backend(), series.nbytes, 1), 32)):
        changed = np.repeat(series[None], len(pairs[some]), axis=0)
        for own, (swap, filler) in zip(changed, pairs[some], strict=True):
            own[swap.channel, swap.start : swap.end] = filler
        found.append(verdict.support(model.scores(changed, np.full(len(changed), length))))
    return verdict.support(scores[None]) - np.concatenate(found).reshape(len(swaps), -1).max(axis=1)


def _fillers(series: np.ndarray, donors: np.ndarray, swap: _Swap) -> np.ndarray:
    """The most typical of the donors' stretches."""
    fillers = np.array([_filler(series, donor, swap) for donor in donors])
    oddness = np.abs(fillers - np.median(fillers, axis=0)).max(axis=1)
    return fillers[np.argsort(oddness, kind="stable")[:_DONORS]]


def _filler(series: np.ndarray, donor: np.ndarray, swap: _Swap) -> np.ndarray:
    """The donor's stretch, tilted to meet the series at its ends where they clearly lie apart."""
    channel, start, end = swap
    gap, reach = series[channel] - donor[channel], max((end - start) // 4, 2)
    flanks = [f for f in (gap[max(start - reach, 0) : start], gap[end : end + reach]) if f.size]
    if not flanks:
        return donor[channel]
    noise = np.mean(np.diff(gap) ** 2) / 2
    offsets = [f.mean() * (f.mean() ** 2 > 6 * noise / f.size) for f in flanks]
    return donor[channel, start:end] + np.linspace(offsets[0], offsets[-1], end - start)


def _shape_of(series: np.ndarray, donors: np.ndarray, swap: _Swap) -> str:
    """The shape, level or oscillation that best sets a stretch and its flanks apart from theirs."""
    margin = (swap.end - swap.start) // 2
    wide = _Swap(swap.channel, max(swap.start - margin, 0), min(swap.end + margin, series.shape[1]))
    usual = np.median([_filler(series, donor, wide) for donor in donors], axis=0)
    difference = series[wide.channel, wide.start : wide.end] - usual
    n, difference = len(difference), difference / (np.abs(difference).max() or 1)
    profile = lean_profile(n)
    windows = tuple(window for window in profile.windows if window.source == "series")
    measures = (Measure("size", ("max",), (1,)),)
    profile = profile._replace(windows=windows, window_measures=measures, wavelets=())
    sizes = extract(cpu_backend(), difference[None], profile).reshape(len(windows), -1)
    energies = sizes**2 * np.array([[window.size] for window in windows])
    shape = shape_and_size(profile, feature(profile, int(energies.argmax())))[0]
    waves = np.abs(np.fft.rfft(difference, 4 * n))[10:]  # from two and a half cycles
    held = {
        shape: energies.max(),
        "constant": n * difference.mean() ** 2 - energies.max(),  # beyond what a shape rides on
        "oscillation": 2 * waves.max(initial=0) ** 2 / n,
    }
    return max(held, key=lambda name: held[name])
