"""Launches the kernels that fill a band of costs."""

from typing import Any

from gpufx.backend.constants import KNOT_SIZES
from gpufx.backend.cuda.launch import Launcher, parts
from gpufx.backend.protocol import Band, Spacing
from gpufx.backend.rate_grid import RateGrid

_SINUSOID_GROUPS = 8  # of starts, for each start-up of a sliding sum


def _arguments(band: Band) -> dict[str, Any]:
    _, groups, rows, _ = band.cost.shape
    return {
        "series": band.series,
        "stride": band.series.shape[1],
        "lengths": band.lengths,
        "charges": band.charges,
        "first": band.first,
        "groups": groups,
        "rows": rows,
        "cost": band.cost,
        "ssts": band.sst,
        "means": band.mean,
    }


def _wanted(band: Band) -> dict[str, Any]:
    return {"wanted": band.wanted, "all_wanted": band.wanted.shape[2] == 0}


def line_costs(gpu: Launcher, band: Band) -> None:
    count, groups, _, _ = band.cost.shape
    gpu.launch(
        "line_costs",
        count * parts(groups, gpu.block("line_costs")[1]),
        **_arguments(band),
        tilts=band.tilt,
        min_size=band.min_size,
        keep_moments=band.sst.shape[2] > 0,
    )


def sinusoid_costs(gpu: Launcher, band: Band) -> None:
    count, groups, rows, lanes = band.cost.shape
    blocks = count * parts(groups, _SINUSOID_GROUPS) * parts(rows, lanes)
    gpu.launch("sinusoid_costs", blocks, **_arguments(band), span=_SINUSOID_GROUPS)


def knot_costs(gpu: Launcher, band: Band, shape: int, sizes: range) -> None:
    count, groups, _, _ = band.cost.shape
    gpu.launch(
        "knot_costs",
        count * parts(groups, gpu.block("knot_costs")[1]) * parts(len(sizes), KNOT_SIZES),
        **_arguments(band),
        **_wanted(band),
        tilts=band.tilt,
        shape=shape,
        shortest=sizes.start,
        stop=sizes.stop,
    )


def exponential_costs(
    gpu: Launcher, band: Band, grid: RateGrid, exact_fit: float, longest: int
) -> None:
    count, groups, _, _ = band.cost.shape
    octaves = max(longest - 2, 0).bit_length() + 1
    gpu.launch(
        "exponential_costs",
        count * parts(groups, gpu.block("exponential_costs")[1]) * octaves,
        **_arguments(band),
        **_wanted(band),
        **grid._asdict(),
        longest=longest,
        octaves=octaves,
        exact_fit=exact_fit,
    )


def _launch_uneven(
    gpu: Launcher, stem: str, band: Band, spacing: Spacing, each: int = 1, **named: Any
) -> None:
    """Run `each` blocks for every group of starts."""
    count, groups, _, _ = band.cost.shape
    arguments = {**_arguments(band), "times": spacing.times, "weights": spacing.weights, **named}
    gpu.launch(stem, count * groups * each, **arguments)


def uneven_line_costs(gpu: Launcher, band: Band, spacing: Spacing) -> None:
    named = {"min_size": band.min_size, "keep_moments": band.sst.shape[2] > 0}
    _launch_uneven(gpu, "uneven_line_costs", band, spacing, **named)


def uneven_sinusoid_costs(gpu: Launcher, band: Band, spacing: Spacing) -> None:
    _launch_uneven(gpu, "uneven_sinusoid_costs", band, spacing, waves=spacing.tables.waves)


def uneven_knot_costs(
    gpu: Launcher, band: Band, spacing: Spacing, shape: int, sizes: range
) -> None:
    stem, named = "uneven_knot_costs", {"shape": shape, "shortest": sizes.start, "stop": sizes.stop}
    _launch_uneven(gpu, stem, band, spacing, parts(len(sizes), gpu.block(stem)[1]), **named)


def uneven_exponential_costs(
    gpu: Launcher, band: Band, spacing: Spacing, exact_fit: float, longest: int
) -> None:
    rates, reach, stencil, _ = spacing.tables
    named = {"rates": rates, "reach": reach, "stencil": stencil, "exact_fit": exact_fit}
    _launch_uneven(gpu, "uneven_exponential_costs", band, spacing, longest=longest, **named)
