"""Launches the range search."""

from gpufx.backend.constants import RANGE_TILE_COLUMNS, RANGE_TILE_ROWS
from gpufx.backend.cuda.launch import Launcher, parts
from gpufx.inputs.arrays import Array

_BLOCKS_TO_FILL = 2048


def range_search(
    gpu: Launcher, cwpv: Array, cwed: Array, roles: Array, offset: float, joint: Array, alone: Array
) -> None:
    queries, candidates, ranges = cwpv.shape
    tables = {"cwpv": cwpv, "cwed": cwed, "roles": roles}
    sizes = {"queries": queries, "candidates": candidates, "ranges": ranges}
    tiles = parts(ranges, RANGE_TILE_ROWS) * parts(ranges, RANGE_TILE_COLUMNS)
    # A block keeps its counts in registers over its share of the queries.
    shares = min(queries, parts(_BLOCKS_TO_FILL, tiles))
    gpu.launch(
        "range_search", tiles * shares, **tables, **sizes, shares=shares, offset=offset, joint=joint
    )
    blocks = queries * parts(2 * ranges, gpu.block("range_search", "term_search")[0])
    gpu.launch("range_search", blocks, kernel="term_search", **tables, **sizes, alone=alone)
