"""Launches the partition step, the trace of its ends, and the refit of the segments."""

from gpufx.backend.cuda.launch import Launcher, parts
from gpufx.backend.protocol import Band
from gpufx.inputs.arrays import Array


def partition(
    gpu: Launcher,
    band: Band,
    best: Array,
    choice: Array,
    prices: Array,
    levels: range,
    max_size: int,
) -> None:
    count, groups, rows, _ = band.cost.shape
    top = 0 if prices.shape[1] else best.shape[1] - 1
    for level in levels if top else [0]:
        gpu.launch(
            "partition",
            count * groups if top else count * best.shape[1],
            cost=band.cost,
            lengths=band.lengths,
            first=band.first,
            groups=groups,
            rows=rows,
            best=best,
            choice=choice,
            prices=prices,
            stride=best.shape[2],
            levels=best.shape[1],
            top=top,
            level=level,
            max_size=max_size,
        )


def trace_ends(gpu: Launcher, choice: Array, lengths: Array, ends: Array) -> None:
    count, levels, stride = choice.shape
    gpu.launch(
        "partition",
        parts(count, gpu.block("partition", "trace_ends")[0]),
        kernel="trace_ends",
        choice=choice,
        lengths=lengths,
        ends=ends,
        count=count,
        levels=levels,
        stride=stride,
        segments=ends.shape[1],
    )


def refit(
    gpu: Launcher,
    series: Array,
    times: Array,
    weights: Array,
    ends: Array,
    charges: Array,
    shapes: Array,
    fits: Array,
) -> None:
    count, segments = ends.shape
    gpu.launch(
        "refit",
        parts(count * segments, gpu.block("refit")[0]),
        series=series,
        times=times,
        weights=weights,
        timed=times.shape[1] > 0,
        weighted=weights.shape[1] > 0,
        stride=series.shape[1],
        ends=ends,
        charges=charges,
        shapes=shapes,
        fits=fits,
        count=count,
        segments=segments,
    )
