"""Segments series one by one: proposals from the searches, and the choice among them.

The searches run on the backend. The choice is sequential and linear in the data, so it runs on the
host's threads, which also gives every backend the same answer.
"""

from typing import NamedTuple

import numpy as np

from gpufx._inputs import to_host
from gpufx.backend import Backend
from gpufx.backend.limits import chunk_budget, require_memory
from gpufx.backend.scheduler import map_chunks, progress_of, thread_count
from gpufx.backend.selection import cpu_backend
from gpufx.structure.choice import evidence
from gpufx.structure.choice.score import Evidence, scratch_for
from gpufx.structure.choice.selection import Rules, best_shapes, select
from gpufx.structure.choice.white_noise import known_prices
from gpufx.structure.model import Model
from gpufx.structure.samples import Samples, padded
from gpufx.structure.search.coarse import coarse_ends
from gpufx.structure.search.problem import Problem

PATH = 8  # penalties, from the price for white noise up to one that allows no break
_SAMPLE_BYTES = 330


class Plan(NamedTuple):
    count: int | None  # None: as many segments as pay their price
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
    count, channels, _ = samples.values.shape
    logs: list[Evidence] = []
    outliers, working, extras = np.zeros(samples.values.shape, bool), samples, np.zeros((count, 1))
    if plan.plain:
        logs = [evidence.read_plain(samples.one(i), model) for i in range(count)]
    else:
        logs, working, extras = _screen(samples, model, outliers)
    exact = np.array(
        [model.is_exact(n, channels, plan.count or PATH, plan.exact) for n in samples.lengths]
    )
    if exact.all():
        proposals = _exact_ends(Problem(backend, working, model), plan, extras)
    else:
        proposals = [
            _exact_ends(Problem(backend, working.one(i), model), plan, extras[i : i + 1])[0]
            if exact[i]
            else coarse_ends(backend, working.one(i), model, plan.count, extras[i])
            for i in range(count)
        ]

    def settle(_: Backend, some: range) -> list[Choice]:
        return [
            _settle(logs[i], proposals[i], model, plan, exact[i], outliers[i : i + 1]) for i in some
        ]

    size = -(-count // thread_count())
    parts = map_chunks(cpu_backend(), settle, [range(count)], size=size, local=True)
    return _joined([choice for _, part in parts for choice in part])


def _screen(
    samples: Samples, model: Model, outliers: np.ndarray
) -> tuple[list[Evidence], Samples, np.ndarray]:
    """The evidence, the cleaned samples with prices for white noise, and the path's extra prices."""
    count, channels, _ = samples.values.shape
    logs, cleaned = [], np.zeros(samples.values.shape)
    noise, scales = np.ones((2, count, channels))
    for i, n in enumerate(samples.lengths):
        log, cleaned[i, :, :n], noise[i], outliers[i, :, :n] = evidence.read(samples.one(i), model)
        logs.append(log)
        if channels > 1:
            scales[i] = evidence.channel_scales(cleaned[i, :, :n])
    prices = known_prices(noise, samples.lengths)
    # Each channel has a variance of 1, so no break can gain more than n over its scale squared.
    lowest = 2 * min(model.penalty, 1.0) * ((prices / scales) ** 2).sum(axis=1, keepdims=True)
    highest = np.maximum(
        0.5 * samples.lengths[:, None] * (scales**-2).sum(axis=1, keepdims=True), 4 * lowest
    )
    extras = np.sqrt(lowest * ((highest / lowest) ** (np.arange(PATH) / (PATH - 1)) - 1))
    return logs, samples._replace(values=cleaned, scales=scales, prices=prices), extras


def _exact_ends(problem: Problem, plan: Plan, extras: np.ndarray) -> list[np.ndarray]:
    if plan.count:
        return list(to_host(problem.fit(plan.count)[0].ends)[:, None])
    return list(to_host(problem.free_ends(extras)))


def _settle(
    log: Evidence,
    proposals: np.ndarray,
    model: Model,
    plan: Plan,
    exact: bool,
    outliers: np.ndarray,
) -> Choice:
    if exact and (plan.plain or plan.count):
        ends = proposals[0, proposals[0] > 0]
    else:
        rules = Rules(model.min_size, model.max_size, not exact, bool(plan.count))
        *_, ends = progress_of(select(log, rules, proposals), "choosing")
    shapes = np.zeros((1, len(log.charges), len(ends)), np.int64)
    if not plan.plain:
        best_shapes(log, scratch_for(len(log.times)), ends, shapes[0])
    return Choice(ends[None], shapes, outliers)
