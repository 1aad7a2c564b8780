"""Launches the kernels that take phases and compare them."""

from gpufx.backend.constants import PHASE_TILE
from gpufx.backend.cuda.launch import Launcher, parts
from gpufx.inputs.arrays import Array


def polar(gpu: Launcher, coefficients: Array, phases: Array, moduli: Array) -> None:
    count, n = phases.shape
    gpu.launch(
        "polar",
        parts(count, gpu.block("polar")[1]),
        coefficients=coefficients,
        phases=phases,
        moduli=moduli,
        count=count,
        n=n,
    )


def phase_variance(gpu: Launcher, rows: Array, columns: Array, out: Array) -> None:
    row_count, column_count, scales = out.shape
    gpu.launch(
        "phase_variance",
        parts(row_count, PHASE_TILE) * parts(column_count, PHASE_TILE) * scales,
        rows=rows,
        columns=columns,
        out=out,
        row_count=row_count,
        column_count=column_count,
        scales=scales,
        n=rows.shape[2],
    )
