"""Launches the kernels that bound costs and mark the segments worth fitting."""

from gpufx.backend.cuda.launch import Launcher, parts
from gpufx.backend.protocol import Totals
from gpufx.inputs.arrays import Array


def lower_bounds(
    gpu: Launcher, cost: Array, first: int, known: Array, sources: Array, out: Array
) -> None:
    count, groups, rows, _ = cost.shape
    blocks = count * groups * parts(rows, gpu.block("bounds", "lower_bounds")[1])
    band = {"cost": cost, "first": first, "groups": groups, "rows": rows}
    tables = {"known": known, "stride": known.shape[1], "sources": sources, "out": out}
    gpu.launch("bounds", blocks, kernel="lower_bounds", **band, **tables)


def mark_wanted(gpu: Launcher, cost: Array, first: int, totals: Totals, wanted: Array) -> None:
    (count, groups, rows, _), (_, levels, stride) = cost.shape, totals.after.shape
    below = not totals.prices.shape[1]
    band = {"cost": cost, "first": first, "groups": groups, "rows": rows, "wanted": wanted}
    tables = {**totals._asdict(), "levels": levels, "stride": stride, "below": below}
    gpu.launch("bounds", count if below else count * levels, kernel="mark_wanted", **band, **tables)
