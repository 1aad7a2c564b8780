"""Launches the profiles' kernels, whose threads work alone."""

from typing import Any

from gpufx.backend.constants import TEMPLATE_BLOCK
from gpufx.backend.cuda.launch import Launcher, parts
from gpufx.backend.protocol import Waves, Windows
from gpufx.inputs.arrays import Array


def _launch(gpu: Launcher, stem: str, threads: int, **named: Any) -> None:
    gpu.launch(stem, parts(threads, gpu.block(stem)[0]), **named)


def window_fits(
    gpu: Launcher,
    sources: Array,
    means: Array,
    floor: Array,
    count: int,
    windows: Windows,
    out: Array,
) -> None:
    banks, _, cells, width = out.shape
    _launch(
        gpu,
        "window_fits",
        banks * cells * count,
        sources=sources,
        means=means,
        floors=floor,
        **windows._asdict(),
        out=out,
        bank_count=banks,
        cells=cells,
        n=sources.shape[1],
        count=count,
        width=width,
        tried=windows.templates.shape[1],
    )


def wave_measures(
    gpu: Launcher, coefficients: Array, floor: Array, waves: Waves, out: Array
) -> None:
    (rows, _, cells, width), count = out.shape, coefficients.shape[2] // 2
    _launch(
        gpu,
        "wave_measures",
        rows * count,
        coefficients=coefficients,
        floors=floor,
        **waves._asdict(),
        out=out,
        rows=rows,
        times=coefficients.shape[1],
        count=count,
        width=width,
        cells=cells,
    )


def pool(gpu: Launcher, cells: Array, recipes: Array, out: Array) -> None:
    count, features = out.shape
    _launch(
        gpu,
        "pool",
        count * features,
        cells=cells,
        recipes=recipes,
        out=out,
        count=count,
        width=cells.shape[1],
        features=features,
    )


def squash(gpu: Launcher, table: Array, columns: Array, numbers: Array, out: Array) -> None:
    (count, width), arrays = out.shape, {"table": table, "columns": columns, "numbers": numbers}
    sizes = {"count": count, "features": table.shape[1], "width": width}
    _launch(gpu, "squash", count * width, **arrays, out=out, **sizes)


def stretch_match(
    gpu: Launcher, means: Array, banks: Array, stretches: Array, floor: float, out: Array
) -> None:
    series, channels, bank_count, _, count = out.shape
    _launch(
        gpu,
        "stretch_match",
        series * channels * bank_count * (count // TEMPLATE_BLOCK),
        means=means,
        banks=banks,
        stretches=stretches,
        out=out,
        rows=series * channels,
        channels=channels,
        bank_count=bank_count,
        count=count,
        positions=means.shape[2],
        floor=floor,
    )
