"""Runs plain NumPy work on a collection on the host's threads, whichever backend is in use."""

from collections.abc import Callable
from typing import Any

from gpufx.backend.scheduler import map_chunks
from gpufx.backend.selection import cpu_backend
from gpufx.inputs.arrays import to_host
from gpufx.inputs.collection import Collection

_PART_SAMPLES = 2**18  # their temporaries stay in cache; fixed, so that sums round alike anywhere


def map_parts(function: Callable[[Collection], Any], series: Collection, n: int) -> list[Any]:
    """`function` of each run of the cases, where it brings a series to `n` samples."""
    if not isinstance(series.cases, list):
        series = Collection(to_host(series.cases), series.lengths)
    count, size = len(series.lengths), max(_PART_SAMPLES // (series.channels * n), 1)
    if count <= size:  # spares loading the backend
        return [function(series)]
    parts = map_chunks(
        cpu_backend(),
        lambda _, rows: function(series.part(rows)),
        [range(count)],
        size=size,
        local=True,
    )
    return [part for _, part in parts]
