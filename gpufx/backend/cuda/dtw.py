"""Launches dynamic time warping."""

from typing import Any

from gpufx.backend.constants import FRONT, FRONT_STRIP
from gpufx.backend.cuda.launch import parts
from gpufx.inputs.arrays import Array

_MAX_BLOCKS = 2048
_SCRATCH_BYTES = 256 << 20
# A cell of a thread that owns a pair, as measured on an H100; the wavefront's two are estimates.
_CELL_SECONDS, _STEP_SECONDS, _FRONTS_AT_ONCE = 14e-9, 2e-7, 200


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
    bits = 32 if rows.dtype == gpu.xp.float32 else 64
    (count, each), (_, channels, height), width = out.shape, rows.shape, columns.shape[2]
    named = {
        "rows": rows,
        "row_lengths": row_lengths,
        "columns": columns,
        "column_lengths": column_lengths,
        "partners": partners,
        "partner_stride": each if partners.shape[0] > 1 else 0,
        "count": count,
        "each": each,
        "channels": channels,
        "height": height,
        "width": width,
        "window": window,
        "out": out,
    }
    if _wavefront_wins(count * each, height, width, window):
        blocks, kernel, shape = count * each, f"wavefront_float{bits}", (count * each, width)
    else:
        kernel = f"dtw_float{bits}"
        threads = gpu.block("dtw", kernel)[0]
        room = max(_SCRATCH_BYTES // (8 * threads * width), 1)
        blocks = min(parts(count * each, threads), _MAX_BLOCKS, room)
        named["threads"], shape = blocks * threads, (width + 1, blocks * threads)
    scratch = gpu.xp.empty(shape, dtype=rows.dtype, device=gpu.device)
    gpu.launch("dtw", blocks, kernel=kernel, scratch=scratch, **named)


def _wavefront_wins(pairs: int, height: int, width: int, window: int) -> bool:
    band = 2 * window + 1 + abs(height - width)
    alone = height * min(band, width) * _CELL_SECONDS
    steps = parts(height, FRONT * FRONT_STRIP) * (min(band + FRONT * FRONT_STRIP, width) + FRONT)
    together = steps * _STEP_SECONDS * max(pairs / _FRONTS_AT_ONCE, 1)
    return alone > max(together, 2e-3) and 8 * pairs * width <= _SCRATCH_BYTES
