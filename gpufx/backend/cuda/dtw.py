"""Launches dynamic time warping."""

from typing import Any

from gpufx._inputs import Array
from gpufx.backend.cuda.launch import parts

_MAX_BLOCKS = 2048
_SCRATCH_BYTES = 256 << 20


def dtw(
    gpu: Any,
    rows: Array,
    row_lengths: Array,
    columns: Array,
    column_lengths: Array,
    partners: Array,
    window: int,
    out: Array,
) -> None:
    kernel = "dtw_float32" if rows.dtype == gpu.xp.float32 else "dtw_float64"
    (count, each), width, threads = out.shape, columns.shape[2], gpu.block("dtw", kernel)[0]
    room = max(_SCRATCH_BYTES // (8 * threads * width), 1)
    blocks = min(parts(count * each, threads), _MAX_BLOCKS, room)
    gpu.launch(
        "dtw",
        blocks,
        kernel=kernel,
        rows=rows,
        row_lengths=row_lengths,
        columns=columns,
        column_lengths=column_lengths,
        partners=partners,
        partner_stride=each if partners.shape[0] > 1 else 0,
        count=count,
        each=each,
        channels=rows.shape[1],
        height=rows.shape[2],
        width=width,
        window=window,
        threads=blocks * threads,
        scratch=gpu.xp.empty((width + 1, blocks * threads), dtype=rows.dtype, device=gpu.device),
        out=out,
    )
