"""The cost of a segment's residuals as noise: -2 ln likelihood, plus the price of the law.

The law is an autoregression with its own variance, whose innovations may have heavy tails or may
drift in size. docs/segmentation.md gives the reasons.
"""

import math

from gpufx.backend.cpu.jit import routine, summing_routine
from gpufx.inputs.arrays import Array

_HIGHEST_ORDER = 8
_SAMPLES_AN_ORDER = 5
# What a coefficient gains from chance alone, twice over. All segments share one full price, as the
# noise is mostly the same on both sides of a break.
_OVERFIT = 2.0
# An autoregression can mimic steps and trends, so two terms favour curves that leave white noise.
# The first is paid by each sample that correlation makes redundant: more finds smaller steps, and
# splits slow wander. The second weighs the variance that the curve leaves to the autoregression.
_REDUNDANCY = 0.07
_UNEXPLAINED = 12.0
_TAILS = 4.0  # Student's degrees of freedom
_TAIL_CONSTANT = (
    math.log(_TAILS / 2) - 1 + 2 * (math.lgamma(_TAILS / 2) - math.lgamma(_TAILS / 2 + 0.5))
)
_PARTS = 8  # of a segment, whose variances show a drift


@summing_routine
def dot(left: Array, right: Array) -> float:
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@routine
def noise_cost(
    forward: Array,
    backward: Array,
    runs: Array,
    free: int,
    floor: float,
    price: float,
    share: float,
) -> float:
    """`forward` holds the residuals, which have `free` degrees of freedom; both arrays are spent.

    The process starts afresh at each of the `runs`. `floor` is added to every variance, `price` is
    that of a parameter, and `share` is the segment's part of the series.
    """
    m, energy, law = len(forward), dot(forward, forward), _OVERFIT + price * share
    white = math.log(energy / free + floor)
    gaussian = free * white
    best = gaussian - max(_tail_gain(forward, backward, floor) - law, 0.0)
    for k in range(m):
        backward[k] = forward[k]
    # Burg's recursion. The first samples of a run have only a lower order's prediction.
    both, heads, head_count, volume, independent = 2 * energy, 0.0, 0, 0.0, 1.0
    order = misses = 0
    while order < min(_HIGHEST_ORDER, free // _SAMPLES_AN_ORDER) and misses < 2:
        order, product = order + 1, 0.0
        for run in range(len(runs) - 1):
            start, end = runs[run], runs[run + 1]
            if end - start >= order:
                head, tail = forward[start + order - 1], backward[end - order]
                heads, head_count = heads + head * head, head_count + 1
                both -= head * head + tail * tail
                product += dot(forward[start + order : end], backward[start : end - order])
        if not both > 1e-3 * floor:
            break
        reflection = min(max(2 * product / both, -1 + 1e-9), 1 - 1e-9)
        energy = both = 0.0
        for run in range(len(runs) - 1):
            start, end = runs[run], runs[run + 1]
            if end - start > order:
                f, b = _reflect(
                    forward[start + order : end], backward[start : end - order], reflection
                )
                energy, both = energy + f, both + f + b
        heads *= 1 - reflection * reflection
        volume -= head_count * math.log(1 - reflection * reflection)
        independent *= (1 - reflection) / (1 + reflection)
        innovation = math.log((energy + heads) / free + floor)
        cost = (
            free * innovation + volume + order * law + _UNEXPLAINED * share * (white - innovation)
        )
        cost += _REDUNDANCY * m * (1 - math.sqrt(min(independent, 1.0)))
        misses = 0 if cost < gaussian else misses + 1
        gaussian = min(gaussian, cost)
    innovations = forward[min(order, runs[1]) : _drop_heads(forward, runs, order)]
    gain = _drift_gain(innovations, backward, floor)
    if gaussian < free * white:
        gain = max(gain, _tail_gain(innovations, backward, floor))
    return min(best, gaussian - max(gain - law, 0.0))


@routine
def _drop_heads(errors: Array, runs: Array, order: int) -> int:
    """Close up over the later runs' first samples, which had no full prediction; give the count."""
    count = runs[1]
    for run in range(1, len(runs) - 1):
        for k in range(runs[run] + order, runs[run + 1]):
            errors[count] = errors[k]
            count += 1
    return count


@summing_routine
def _reflect(forward: Array, backward: Array, reflection: float) -> tuple[float, float]:
    forward_energy = backward_energy = 0.0
    for k in range(len(forward)):
        f, b = forward[k] - reflection * backward[k], backward[k] - reflection * forward[k]
        forward[k], backward[k] = f, b
        forward_energy, backward_energy = forward_energy + f * f, backward_energy + b * b
    return forward_energy, backward_energy


@routine
def _drift_gain(errors: Array, variances: Array, floor: float) -> float:
    """How much better a variance fits whose logarithm is a line in time."""
    size, steady = len(errors) // _PARTS, 0.0
    if size < 4:
        return 0.0
    for part in range(_PARTS):
        some = errors[part * size : (part + 1) * size]
        variances[part] = dot(some, some) / size + floor
        steady += variances[part]
    slope, least, middle = 0.0, steady, 0.5 * (_PARTS - 1)
    for _ in range(4):  # Newton's steps
        ratio, weight = math.exp(slope), math.exp(-slope * middle)
        total = first = second = 0.0
        for part in range(_PARTS):
            x, term, weight = part - middle, variances[part] * weight, weight * ratio
            total, first, second = total + term, first + x * term, second + x * x * term
        least = min(least, total)
        slope -= min(max(first * total / (second * total - first * first + 1e-300), -0.5), 0.5)
    return size * _PARTS * math.log(steady / least)


@summing_routine
def _tail_gain(errors: Array, squares: Array, floor: float) -> float:
    """How much better Student's law fits than Gauss's."""
    m, variance, fourth = len(errors), 0.0, 0.0
    for k in range(m):
        squares[k] = errors[k] * errors[k] + floor
        variance, fourth = variance + squares[k], fourth + squares[k] * squares[k]
    if m < 16 or fourth * m < 3.5 * variance * variance:
        return 0.0
    variance /= m
    scale = 0.5 * variance
    for _ in range(4):  # expectation and maximisation
        total = weights = 0.0
        for k in range(m):
            weight = 1.0 / (_TAILS * scale + squares[k])
            total, weights = total + squares[k] * weight, weights + weight
        scale = total / weights
    logarithms, product, per_scale = 0.0, 1.0, 1.0 / (_TAILS * scale)
    for k in range(m):
        product *= 1.0 + squares[k] * per_scale
        if product > 1e200:
            logarithms, product = logarithms + math.log(product), 1.0
    logarithms += math.log(product)
    return m * (math.log(variance / scale) - _TAIL_CONSTANT) - (_TAILS + 1) * logarithms
