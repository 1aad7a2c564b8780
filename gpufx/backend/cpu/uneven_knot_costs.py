"""Triangle and trapezoid costs at uneven times.

No two segments share a knot's coefficients here, so the exact formula is dear. A cheap bound rules
out most knots first. With N = <y, g> and D = <g, g> for the centred regressor g, a knot explains
N^2 / D. Across a cell of width h, N strays from its chord by at most h / 4 times the absolute
deviations inside, and D falls below its chord by at most h^2 / 4 times a step's squared norm. What
is left is convex, so a cell can beat the best only if the test fails at one of its two edges.
"""

from typing import Any

import numpy as np

from gpufx.backend.constants import EXACT_FIT, FAINT_KNOT, PARALLEL, TRAPEZOIDAL, TRIANGULAR
from gpufx.backend.cpu.jit import helper, loop
from gpufx.backend.cpu.shape_math import between_knots, residual
from gpufx.backend.cpu.simd import (
    DOUBLES,
    any_lane,
    empty_aligned,
    greatest_lane,
    lane,
    lane_bits,
    load,
    lowest_bit,
    maximum,
    minimum,
    peek,
    splat,
    store,
    where,
)
from gpufx.backend.protocol import Band, Spacing
from gpufx.inputs.arrays import Array

# Sums over the samples that a knot has passed, with the hinge h = the knot's lead over a sample:
# of w y h, w h, w, w y; for trapezoids also of w h^2, w y^2, the next cell's absolute deviations,
# and the next sample's position. Triangles keep the knot's time and its widest step instead.
_PRODUCT, _HINGE, _MASS, _TOTAL, _NORM, _SQUARES, _ROUGHNESS, _NEXT, _FIELDS = range(9)
_TIME, _WIDEST = _NORM, _SQUARES


def uneven_knot_costs(band: Band, spacing: Spacing, shape: int, sizes: range) -> None:
    function = _triangles if shape == TRIANGULAR else _trapezoids
    function(band, spacing.times, spacing.weights, sizes.start, sizes.stop)


@helper
def _to_beat(sst: Any, charge: float, least: Any) -> Any:
    """A little less than a knot must explain to lower the cost."""
    return where(sst < np.inf, maximum(sst * (1 - 1e-9) + charge - least, 0.0), np.inf)


@helper
def _get(table: Array, entry: int, field: int) -> Any:
    return load(table, (entry * _FIELDS + field) * DOUBLES)


@loop
def _triangles(band: Band, times: Array, weights: Array, shortest: int, stop: int) -> None:
    series, lengths, charges, first, _, cost, ssts, means, tilts, _ = band
    count, groups, _, _ = cost.shape
    table = empty_aligned(stop * _FIELDS * DOUBLES)
    for b in range(count):
        charge = charges[b, TRIANGULAR]
        for g in range(min(groups, (lengths[b] - first - shortest) // DOUBLES + 1)):
            start, last_best = first + g * DOUBLES, 0
            origin, began = load(series, (b, start)), load(times, (b, start))
            product = hinge = mass = total = span = time = time_squares = splat(0.0)
            for row in range(min(stop - 1, lengths[b] - start)):
                w, at = load(weights, (b, start + row)), (b, g, row, 0)
                before, span = span, load(times, (b, start + row)) - began
                product, hinge = product + total * (span - before), hinge + mass * (span - before)
                mass, total = mass + w, total + w * (load(series, (b, start + row)) - origin)
                time, time_squares = time + w * span, time_squares + w * span * span
                widest = maximum(span - before, load(times, (b, start + row + 1)) - began - span)
                for field, value in enumerate((product, hinge, mass, total, span, widest * widest)):
                    store(table, (row * _FIELDS + field) * DOUBLES, value)
                if row + 1 < shortest:
                    continue
                share, sst, least = 1.0 / maximum(mass, 1e-300), load(ssts, at), load(cost, at)
                spread = (time_squares - time * time * share) * 0.25
                faint = maximum(span * span * FAINT_KNOT, time_squares * 1e-13)
                mean, half_tilt = load(means, at) - origin, load(tilts, at) * 0.5
                segment = (mean, half_tilt, time * share, spread, share, faint)
                best, sag = _to_beat(sst, charge, least), mass * (1.0 / 16)
                best = _triangle_at(table, last_best, segment, best) if row else best
                for h in range(row):
                    explains, norm, _ = _triangle_terms(table, h, segment)
                    if any_lane(
                        best * (norm - sag * _get(table, h, _WIDEST)) < explains * explains
                    ):
                        better = _triangle_at(table, max(h - 1, 0), segment, best)
                        better = _triangle_at(table, h, segment, better)
                        if any_lane(best < better):
                            best, last_best = better, h
                # The last knot has only the cell before it.
                best = _triangle_at(table, row - 1, segment, best) if row else splat(0.0)
                store(cost, at, minimum(residual(sst, best, EXACT_FIT) + charge, least))


@helper
def _triangle_terms(table: Array, h: int, segment: Any) -> tuple[Any, Any, Any]:
    """N and D for the regressor abs(t - t_h) / 2, and a term that its overlap shares."""
    mean, half_tilt, mean_time, spread, share, _ = segment
    hinge = _get(table, h, _HINGE)
    lead = _get(table, h, _TIME) - mean_time - hinge * share
    return _get(table, h, _PRODUCT) + half_tilt - mean * hinge, hinge * lead + spread, lead


@helper
def _triangle_at(table: Array, h: int, segment: Any, best: Any) -> Any:
    """Raise `best` to what an apex from sample h up to the next explains."""
    mean, _, _, _, share, faint = segment
    product, norm, lead = _triangle_terms(table, h, segment)
    mass, hinge = _get(table, h, _MASS), _get(table, h, _HINGE)
    slope, step_norm = _get(table, h, _TOTAL) - mean * mass, mass - mass * mass * share
    overlap = (mass * (lead - hinge * share) + hinge) * 0.5
    p, q, determinant = between_knots(product, slope, norm, overlap, step_norm)
    width = _get(table, h + 1, _TIME) - _get(table, h, _TIME)
    between = (splat(0.0) < p * q) & (p * q < width * q * q) & (mass * 1e-12 < step_norm)
    between = between & (norm * step_norm * PARALLEL < determinant)
    explained = where(between, product * q + slope * p, product * product)
    explained = explained / where(between, determinant, norm)
    return maximum(where(faint < norm, explained, 0.0), best)


@helper
def _cell_edges(deepest: float) -> Array:
    """Depths from a segment's ends. Wider cells mean fewer bounds, but more samples to walk."""
    edges = [0.0]
    while edges[-1] <= deepest:
        edges.append(edges[-1] + max(min(max(edges[-1] / 3, 1.0), 4.0), edges[-1] / 64))
    return np.array(edges)


@loop
def _profile(
    y: Array, t: Array, w: Array, anchor: int, stop: int, edges: Array, table: Array, at: int
) -> None:
    """Fill one lane of `table`, from `at`, with the sums from `anchor` towards `stop`."""
    product = hinge = mass = total = norm = squares = 0.0
    k, step = anchor, 1 if stop > anchor else -1
    for cell in range(len(edges)):
        entry = at + cell * _FIELDS * DOUBLES
        for field, value in enumerate((product, hinge, mass, total, norm, squares, 0.0, float(k))):
            table[np.uintp(entry + field * DOUBLES)] = value
        if cell + 1 == len(edges):
            break
        edge, entered, mass_before, total_before = edges[cell + 1], k, mass, total
        width = edge - edges[cell]
        product, norm = product + total * width, norm + width * (2.0 * hinge + mass * width)
        hinge += mass * width
        while k != stop and abs(peek(t, k) - t[anchor]) < edge:
            lead, value, weight = (
                edge - abs(peek(t, k) - t[anchor]),
                peek(y, k) - y[anchor],
                peek(w, k),
            )
            product, hinge = product + weight * value * lead, hinge + weight * lead
            mass, total, norm = mass + weight, total + weight * value, norm + weight * lead * lead
            squares, k = squares + weight * value * value, k + step
        centre, roughness = (
            y[anchor] + (total - total_before) / max(mass - mass_before, 1e-300),
            0.0,
        )
        while entered != k:
            roughness, entered = (
                roughness + peek(w, entered) * abs(peek(y, entered) - centre),
                entered + step,
            )
        table[np.uintp(entry + _ROUGHNESS * DOUBLES)] = roughness


@loop
def _trapezoids(band: Band, times: Array, weights: Array, shortest: int, stop: int) -> None:
    """Lanes are starts that share an end, and so the sums of their right slopes."""
    series, lengths, charges, first, _, cost, ssts, means, _, _ = band
    count, groups, _, _ = cost.shape
    lanes = np.empty((4, DOUBLES))
    for b in range(count):
        n, charge, y, t, w = lengths[b], charges[b, TRAPEZOIDAL], series[b], times[b], weights[b]
        starts, deepest = min(groups * DOUBLES, n - first - shortest + 1), 0.0
        if starts <= 0:
            continue
        for start in range(first, first + starts):
            deepest = max(deepest, 0.5 * (t[min(start + stop - 1, n) - 1] - t[start]))
        edges, used = _cell_edges(deepest), (starts - 1) // DOUBLES + 1
        size = len(edges) * _FIELDS * DOUBLES
        lefts, right = empty_aligned(used * size), empty_aligned(size)
        terms, masses = empty_aligned(2 * len(edges) * DOUBLES), np.zeros(used * DOUBLES)
        for i in range(used * DOUBLES):
            _profile(
                y, t, w, min(first + i, n - 1), n, edges, lefts, i // DOUBLES * size + i % DOUBLES
            )
        for last in range(first, min(first + starts + stop - 2, n)):
            low, high = max(last + 2 - stop - first, 0), min(last + 2 - shortest - first, starts)
            for i in range(low, min(last + 1 - first, starts)):
                masses[i] += w[last]
            if high <= low:
                continue
            depth = np.searchsorted(edges, 0.5 * (t[last] - t[first + low]), "right") + 1
            _profile(y, t, w, last, first - 1, edges[:depth], right, 0)
            for g in range(low // DOUBLES, (high - 1) // DOUBLES + 1):
                start, left = first + g * DOUBLES, lefts[g * size :]
                own = range(max(low - g * DOUBLES, 0), min(high - g * DOUBLES, DOUBLES))
                store(lanes, (0, 0), np.inf)
                store(lanes, (1, 0), 0.0)
                for i in own:
                    at = (b, g, np.uintp(last - start - i), i)
                    lanes[0, i], lanes[1, i], lanes[2, i] = ssts[at], means[at], cost[at]
                sst, mean, least = load(lanes, (0, 0)), load(lanes, (1, 0)), load(lanes, (2, 0))
                store(lanes, (3, 0), _to_beat(sst, charge, least))
                half = where(sst < np.inf, (t[last] - load(t, start)) * 0.5, 0.0)
                mass = maximum(load(masses, g * DOUBLES), 1e-300)
                _best_trapezoids(
                    y, t, w, start, last, left, right, edges, terms, half, mean, mass, lanes
                )
                fit = residual(sst, load(lanes, (3, 0)), EXACT_FIT) + charge
                store(lanes, (2, 0), minimum(fit, least))
                for i in own:
                    cost[b, g, np.uintp(last - start - i), i] = lanes[2, i]


@helper
def _best_trapezoids(
    y: Array, t: Array, w: Array, start: int, last: int, left: Array, right: Array, edges: Array,
    terms: Array, half: Any, mean: Any, mass: Any, lanes: Array,
) -> None:  # fmt: skip
    """Raise ``lanes[3]`` to what the best trapezoids from `start` on up to `last` explain."""
    left_mean, right_mean, share = mean - load(y, start), mean - y[last], 1.0 / mass
    best, deepest, faint = load(lanes, (3, 0)), greatest_lane(half), half * half * (4 * FAINT_KNOT)
    cells = 0
    store(terms, 0, 0.0)
    store(terms, DOUBLES, 0.0)
    while peek(edges, cells) < deepest:
        cells += 1
        left_hinge, right_hinge = _get(left, cells, _HINGE), _at(right, cells, _HINGE)
        product = _get(left, cells, _PRODUCT) + _at(right, cells, _PRODUCT)
        product = product - left_mean * left_hinge - right_mean * right_hinge
        hinge, squares = (
            left_hinge + right_hinge,
            _get(left, cells, _NORM) + _at(right, cells, _NORM),
        )
        norm = squares - hinge * hinge * share
        store(terms, 2 * cells * DOUBLES, product)
        store(terms, (2 * cells + 1) * DOUBLES, norm)
        real = (peek(edges, cells) <= half) & (maximum(faint, squares * 1e-12) < norm)
        best = maximum(where(real, product * product / norm, 0.0), best)
    store(lanes, (3, 0), best)
    left_slope = right_slope = passed = splat(0.0)
    for cell in range(cells):
        left_mass, right_mass = _get(left, cell + 1, _MASS), _at(right, cell + 1, _MASS)
        left_total, right_total = _get(left, cell + 1, _TOTAL), _at(right, cell + 1, _TOTAL)
        old_left, old_right, old_passed = left_slope, right_slope, passed
        left_slope, right_slope = (
            left_total - left_mean * left_mass,
            right_total - right_mean * right_mass,
        )
        width, passed = peek(edges, cell + 1) - peek(edges, cell), left_mass + right_mass
        stray = _get(left, cell, _ROUGHNESS) + _at(right, cell, _ROUGHNESS)
        stray = (stray + _abs(left_slope - old_left) + _abs(right_slope - old_right)) * (
            0.25 * width
        )
        sag = minimum(passed, mass * 0.25) * (0.25 * width * width)
        product, norm = load(terms, 2 * cell * DOUBLES), load(terms, (2 * cell + 1) * DOUBLES)
        near, far = _abs(product) + stray, _abs(load(terms, (2 * cell + 2) * DOUBLES)) + stray
        far_norm = load(terms, (2 * cell + 3) * DOUBLES)
        hopeful = (best * (norm - sag) < near * near) | (best * (far_norm - sag) < far * far)
        hopeful = hopeful & (peek(edges, cell) < half)
        if not any_lane(hopeful):
            continue
        # Nor can a shallow trapezoid explain much more than the squares on its slopes.
        outer = _get(left, cell + 1, _SQUARES) - left_mean * (left_total + left_slope)
        outer = outer + _at(right, cell + 1, _SQUARES) - right_mean * (right_total + right_slope)
        bits = lane_bits(hopeful & (best * (1.0 - passed * share) <= outer))
        hinge = _get(left, cell, _HINGE) + _at(right, cell, _HINGE)
        while bits:
            i = lowest_bit(bits)
            bits &= bits - 1
            ahead, behind = int(lane(_get(left, cell, _NEXT), i)), int(_at(right, cell, _NEXT))
            state = (
                lane(product, i),
                lane(old_left + old_right, i),
                lane(norm, i),
                lane(hinge, i),
                lane(old_passed, i),
            )
            segment = (peek(t, start + i), t[last], lane(mean, i), lane(share, i), lane(faint, i))
            limit = min(peek(edges, cell + 1), lane(half, i))
            lanes[3, i] = _walk(
                y, t, w, ahead, behind, peek(edges, cell), limit, state, segment, lanes[3, i]
            )


@helper
def _at(table: Array, entry: int, field: int) -> float:
    return peek(table, (entry * _FIELDS + field) * DOUBLES)


@helper
def _abs(x: Any) -> Any:
    return maximum(x, 0.0 - x)


@helper
def _walk(
    y: Array, t: Array, w: Array, ahead: int, behind: int, knot: float, limit: float,
    state: Any, segment: Any, best: float,
) -> float:  # fmt: skip
    """Move one trapezoid's knot up to `limit`, past the samples at both of its ends."""
    (product, slope, norm, hinge, passed), (began, ended, mean, share, faint) = state, segment
    while True:
        left, right = peek(t, ahead) - began, ended - peek(t, behind)
        reached = min(min(left, right), limit)
        width, rest = reached - knot, 1.0 - passed * share
        if width > 0 and rest > 1e-12:
            overlap, step_norm = hinge * rest, passed * rest
            p, q, determinant = between_knots(product, slope, norm, overlap, step_norm)
            explained = product * q + slope * p
            between = (p * q > 0) & (p * q < width * q * q) & (explained > best * determinant)
            if between & (determinant > PARALLEL * norm * step_norm) & (norm > faint):
                best = explained / determinant
            product, norm = (
                product + slope * width,
                norm + width * (2 * overlap + step_norm * width),
            )
            hinge, knot = hinge + passed * width, reached
            if (product * product > best * norm) & (norm > faint):
                best = product * product / norm
        if reached >= limit:
            return best
        k = ahead if left <= right else behind
        ahead, behind = ahead + (left <= right), behind - (left > right)
        passed, slope = passed + peek(w, k), slope + peek(w, k) * (peek(y, k) - mean)
