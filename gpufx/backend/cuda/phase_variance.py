"""Launches the kernels that take phases and compare them."""

from gpufx.backend.cuda.launch import Launcher, parts
from gpufx.inputs.arrays import Array

_TILE = 64  # TILE in phase_variance.cu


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
        parts(row_count, _TILE) * parts(column_count, _TILE) * scales,
        rows=rows,
        columns=columns,
        out=out,
        row_count=row_count,
        column_count=column_count,
        scales=scales,
        n=rows.shape[2],
    )
