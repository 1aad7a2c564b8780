"""Which search and which choice answer a request."""

from typing import NamedTuple

import numpy as np

from gpufx.backend import Work
from gpufx.backend.constants import CONSTANT
from gpufx.backend.selection import cpu_backend
from gpufx.inputs.arrays import Array, to_host
from gpufx.structure.choice import white_noise
from gpufx.structure.choice.automatic import PATH, Choice, Plan, choose
from gpufx.structure.choice.evidence import channel_scales
from gpufx.structure.choice.knee import KNEE_COUNTS, count_at_knee, fit_at_knee, knee_counts
from gpufx.structure.model import Model
from gpufx.structure.samples import Samples, neighbours
from gpufx.structure.search.coarse import coarse_curves
from gpufx.structure.search.fits import Fits
from gpufx.structure.search.levels import level_ends
from gpufx.structure.search.problem import Problem


class Request(NamedTuple):
    n_segments: int | str
    max_segments: int | None = None
    noise: np.ndarray | None = None  # (B, C)
    exact: bool | None = None
    simple_shapes: bool = False

    @property
    def is_free(self) -> bool:
        return self.n_segments in ("auto", "shared")


class Answer(NamedTuple):
    fits: Fits
    exact: bool
    curves: Array | None = None
    outliers: np.ndarray | None = None  # (B, C, n)


def device_work(samples: Samples, model: Model, request: Request) -> Work:
    """The work that a GPU could take over. The searches of a long series are too small for one."""
    count, channels, n = samples.values.shape
    if not _is_exact(samples, model, request) or _only_levels(samples, model, request):
        return Work()
    return model.work(count * channels, n, _levels(request, n))


def solve(problem: Problem, request: Request) -> Answer:
    samples, model = problem.samples, problem.model
    exact = _is_exact(samples, model, request)
    if request.is_free:
        return _solve_free(problem, request, exact)
    problem = with_scales(problem, request.noise)
    if request.simple_shapes:
        problem = _with_prices(problem, request.noise)
    if request.n_segments != "knee":
        return _fit_count(problem, int(request.n_segments), request.exact)
    if exact:
        fits, curves = fit_at_knee(problem, request.max_segments)
        return Answer(fits, exact, curves)
    counts = knee_counts(problem, request.max_segments)
    curves = coarse_curves(problem, counts[-1])
    return _fit_count(problem, count_at_knee(curves, counts), False)


def error_curves(problem: Problem, noise: np.ndarray | None, top: int, exact: bool) -> Array:
    problem = with_scales(problem, noise)
    return problem.error_curves(top)[0] if exact else coarse_curves(problem, top)


def with_scales(problem: Problem, noise: np.ndarray | None) -> Problem:
    """Make the errors of joint channels comparable."""
    samples = problem.samples
    if samples.values.shape[1] == 1:
        return problem
    if noise is None:
        values = to_host(samples.values)
        noise = np.array(
            [channel_scales(v[:, :n]) for v, n in zip(values, samples.lengths, strict=True)]
        )
    return problem.with_samples(scales=noise)


def _with_prices(problem: Problem, noise: np.ndarray | None) -> Problem:
    if noise is None:
        return white_noise.with_estimated_prices(problem)
    return problem.with_samples(prices=white_noise.known_prices(noise, problem.lengths))


def _levels(request: Request, n: int) -> int:
    if request.is_free:
        return PATH
    return min(KNEE_COUNTS, n // 2) if request.n_segments == "knee" else int(request.n_segments)


def _is_exact(samples: Samples, model: Model, request: Request) -> bool:
    _, channels, n = samples.values.shape
    return model.is_exact(n, channels, _levels(request, n), request.exact)


def _only_levels(samples: Samples, model: Model, request: Request) -> bool:
    """Whether the search for level changes applies, which is exact in about linear time."""
    _, channels, n = samples.values.shape
    unbounded = model.min_size == 1 and model.max_size >= n
    known = request.is_free and request.noise is not None
    return known and unbounded and channels == 1 and model.shapes == (CONSTANT,)


def _on_host(problem: Problem) -> Problem:
    return Problem(cpu_backend(), problem.samples.on_host(), problem.model)


def _fit_count(problem: Problem, count: int, wanted: bool | None) -> Answer:
    if _is_exact(problem.samples, problem.model, Request(count, exact=wanted)):
        fits, curves = problem.fit(count)
        return Answer(fits, True, curves)
    problem.require_count(count)
    host = _on_host(problem)
    choice = choose(problem.backend, host.samples, host.model, Plan(count, True, wanted))
    return Answer(host.fit_ends(choice.ends), False)


def _solve_free(problem: Problem, request: Request, exact: bool) -> Answer:
    model, plain, lengths = problem.model, request.noise is not None, problem.lengths
    _, channels, n = problem.samples.values.shape
    model.possible_counts(int(lengths.min()), None)
    possible = model.possible_counts(n, request.max_segments)
    if plain:
        problem = _with_prices(with_scales(problem, request.noise), request.noise)
    host = _on_host(problem)
    if _only_levels(host.samples, model, request):
        unused = np.zeros((len(lengths), 1, 1), np.int64)
        choice, exact = Choice(level_ends(host), unused, unused), True
    else:
        if exact:
            model.require_exact(n, PATH, channels)
        choice = choose(problem.backend, host.samples, model, Plan(None, plain, request.exact))
    counts = np.count_nonzero(choice.ends < lengths[:, None], axis=1) + 1
    count, wrong = possible[-1], counts > possible[-1]
    if request.n_segments == "shared":
        count = white_noise.median_count(problem, counts, possible)
        problem.require_count(count)
        wrong = counts != count
    if wrong.any():
        others = Samples(*(field[wrong] for field in host.samples))
        again = choose(problem.backend, others, model, Plan(count, plain, request.exact))
        exact = exact and _is_exact(others, model, Request(count, exact=request.exact))
        width = int(np.where(wrong, count, counts).max())
        ends = _patched(choice.ends, again.ends, wrong, width)
        choice = Choice(ends, _patched(choice.shapes, again.shapes, wrong, width), choice.outliers)
    if plain:
        return Answer(host.fit_ends(choice.ends), exact)
    return Answer(
        without_outliers(host, choice.outliers).fit_ends(choice.ends, choice.shapes),
        exact,
        None,
        choice.outliers,
    )


def _patched(old: np.ndarray, new: np.ndarray, rows: np.ndarray, width: int) -> np.ndarray:
    old, new = (part.take(np.arange(width), axis=-1, mode="clip") for part in (old, new))
    old[rows] = new
    return old


def without_outliers(problem: Problem, outliers: np.ndarray) -> Problem:
    """Give the outliers no weight; the problem must be on the host."""
    samples = problem.samples
    if not outliers.any():
        return problem
    counted = ~outliers & (samples.weights > 0) if samples.weights.size else ~outliers
    counted &= np.arange(outliers.shape[2]) < samples.lengths[:, None, None]
    times = (
        samples.times
        if samples.times.size
        else np.zeros((len(outliers), 1)) + np.arange(outliers.shape[2])
    )
    values = np.where(
        np.arange(outliers.shape[2]) < samples.lengths[:, None, None],
        neighbours(samples.values, counted),
        0.0,
    )
    return problem.with_samples(values=values, times=times, weights=counted.astype(np.float64))
