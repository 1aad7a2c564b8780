"""Segments series one by one: proposals from the searches, and the choice among them.

The searches run on the backend. The choice is sequential and linear in the data, so it runs on the
host's threads, which also gives every backend the same answer.
"""

from typing import NamedTuple

import numpy as np

from gpufx.backend import Backend
from gpufx.backend.limits import chunk_budget, require_memory
from gpufx.backend.scheduler import map_chunks, progress_of, thread_count
from gpufx.backend.selection import cpu_backend
from gpufx.inputs.arrays import to_host
from gpufx.structure.choice import evidence
from gpufx.structure.choice.score import Evidence
from gpufx.structure.choice.selection import Rules, select
from gpufx.structure.choice.white_noise import known_prices
from gpufx.structure.model import Model
from gpufx.structure.samples import Samples, padded
from gpufx.structure.search.coarse import coarse_ends
from gpufx.structure.search.problem import Problem

PATH = 8  # penalties, from the price for white noise up to one that allows no break
_SAMPLE_BYTES = 330


class Plan(NamedTuple):
    segments: int | None  # None: as many segments as pay their price
    plain: bool  # least squares with the samples' own prices, in place of learning the noise
    exact: bool | None


class Choice(NamedTuple):
    ends: np.ndarray  # (B, p), filled up with each length
    shapes: np.ndarray  # (B, C, p), positions in SHAPES; unused where the plan is plain
    outliers: np.ndarray  # (B, C, n)


def choose(backend: Backend, samples: Samples, model: Model, plan: Plan) -> Choice:
    """`samples` must be on the host."""
    (count, channels, n), cpu = samples.values.shape, cpu_backend()
    size = _SAMPLE_BYTES * channels * n
    require_memory(cpu, size, f"segmenting {n:,} samples", "pass a shorter stretch")
    most = chunk_budget(cpu) / size
    if backend.threaded:
        most = min(most, 2e4 / (channels * n), count / thread_count())
    label = "segmenting" if count > max(most, 1) else None
    chunks = map_chunks(
        backend, _choose, [samples], model, plan, size=max(int(most), 1), label=label
    )
    return _joined([part for _, part in chunks])


def _joined(parts: list[Choice]) -> Choice:
    if len(parts) == 1:
        return parts[0]
    ends, shapes, outliers = zip(*parts, strict=True)
    return Choice(padded(ends), padded(shapes), np.concatenate(outliers))


def _choose(backend: Backend, samples: Samples, model: Model, plan: Plan) -> Choice:
    samples = samples.on_host()
    (count, channels, _), lengths = samples.values.shape, samples.lengths
    levels = plan.segments or PATH
    exact = {n: model.is_exact(n, channels, levels, plan.exact) for n in set(lengths.tolist())}
    rough = np.array([not exact[n] for n in lengths.tolist()])
    outliers, working, extras = np.zeros(samples.values.shape, bool), samples, np.zeros((count, 1))
    if not plan.plain:
        logs, cleaned, noise, outliers = evidence.read(samples, model)
        working, extras = _for_proposals(samples._replace(values=cleaned), noise, model)
    if rough.any():
        each = [
            coarse_ends(backend, working.one(i), model, plan.segments, extras[i])
            if rough[i]
            else _exact_ends(Problem(backend, working.one(i), model), plan, extras[i, None])[0]
            for i in range(count)
        ]
        levels = max(map(len, each))
        proposals = padded([ends.take(range(levels), 0, mode="clip")[None] for ends in each])
    else:
        proposals = _exact_ends(Problem(backend, working, model), plan, extras)
    if plan.plain:
        if not rough.any():
            return Choice(proposals[:, 0], np.zeros((count, channels, 1), np.int64), outliers)
        logs = evidence.read_plain(samples, model)

    def settle(cpu: Backend, some: range) -> Choice:
        own = slice(some.start, some.stop)
        rules = Rules(model.min_size, model.max_size, bool(plan.segments), rough[own])
        part = Evidence._make([*(field[own] for field in logs[:-1]), plan.plain])
        *_, (ends, shapes) = progress_of(
            select(part, lengths[own], rules, proposals[own]), "choosing"
        )
        return Choice(ends, shapes, outliers[own])

    size = -(-count // thread_count())
    parts = map_chunks(cpu_backend(), settle, [range(count)], size=size, local=True)
    return _joined([part for _, part in parts])


def _for_proposals(cleaned: Samples, noise: np.ndarray, model: Model) -> tuple[Samples, np.ndarray]:
    """The samples with prices for white noise, and the path's extra prices."""
    scales, lengths = np.ones(noise.shape), cleaned.lengths
    for i, n in enumerate(lengths if noise.shape[1] > 1 else ()):
        scales[i] = np.maximum(evidence.channel_scales(cleaned.values[i, :, :n]), noise[i])
    prices = known_prices(noise, lengths)
    # Each channel has a variance of 1, so no break can gain more than n over its scale squared.
    lowest = 2 * min(model.penalty, 1.0) * ((prices / scales) ** 2).sum(axis=1)
    highest = np.maximum(0.5 * lengths * (scales**-2).sum(axis=1), 4 * lowest)
    factors = np.power.outer(highest / lowest, np.arange(PATH) / (PATH - 1))
    return cleaned._replace(scales=scales, prices=prices), np.sqrt(lowest[:, None] * (factors - 1))


def _exact_ends(problem: Problem, plan: Plan, extras: np.ndarray) -> np.ndarray:
    """Partitions (B, L, p), each filled up with its last end."""
    if plan.segments:
        return to_host(problem.fit(plan.segments)[0].ends)[:, None].copy()
    ends = to_host(problem.free_ends(extras))
    return np.maximum.accumulate(ends[..., : np.count_nonzero(ends, axis=2).max()], axis=2)
