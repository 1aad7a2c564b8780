"""The thesis's count: the knee of the summed error curves."""

import numpy as np

from gpufx._config import config_context
from gpufx.backend.limits import memory_limit
from gpufx.backend.selection import cpu_backend
from gpufx.inputs.arrays import Array, to_host
from gpufx.structure.model import check_model
from gpufx.structure.samples import complete
from gpufx.structure.search.fits import Fits
from gpufx.structure.search.problem import Problem

KNEE_COUNTS = 128


def knee(curve: np.ndarray) -> int:
    """The index at which the second of two straight segments through `curve` starts."""
    if len(curve) < 2:
        return 0
    model = check_model("straight", len(curve))
    scaled = curve / (np.abs(curve).max() or 1.0)
    with config_context(client=None, progress=False):
        problem = Problem(cpu_backend(), complete(scaled[None, None]), model)
        return int(problem.fit(2)[0].ends[0, 0])


def knee_counts(problem: Problem, max_segments: int | None) -> range:
    """The counts whose errors the rule looks at."""
    n = int(problem.lengths.max())
    counts = problem.model.possible_counts(n, max_segments)
    top = min(n // 2 + 1, max_segments or counts[0] + KNEE_COUNTS - 1)
    return range(counts[0], max(min(top, counts[-1]), counts[0]) + 1)


def count_at_knee(curves: Array, counts: range) -> int:
    """Apply the rule to error curves (B, Q); a series too short for a count adds 0."""
    curves = to_host(curves)[:, counts[0] - 1 : counts[-1]]
    return counts[knee(np.where(np.isfinite(curves), curves, 0.0).sum(axis=0))]


def fit_at_knee(problem: Problem, max_segments: int | None) -> tuple[Fits, Array]:
    """The fits, and the error curves."""
    counts, backend = knee_counts(problem, max_segments), problem.backend
    # Keeping the choices of every count saves a second pass, where memory is plentiful.
    size = (
        4 * len(problem.lengths) * (problem.samples.values.shape[2] + backend.lanes) * counts.stop
    )
    keep = size < min(memory_limit(backend) / 8, 2**28) and not problem.charged
    curves, *choices = problem.error_curves(counts[-1], keep)
    count = count_at_knee(curves, counts)
    return problem.fit_chosen(choices[0], count) if keep else problem.fit(count)[0], curves
