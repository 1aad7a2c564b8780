"""The DTW window of the least leave-one-out error."""

import numpy as np

from gpufx.backend import Backend
from gpufx.backend.limits import chunk_size, require_memory
from gpufx.backend.scheduler import map_rows
from gpufx.distances.metrics import Warping
from gpufx.distances.pairwise import all_distances, on
from gpufx.distances.warping import warped_distances, window_samples
from gpufx.inputs.arrays import Array, to_host
from gpufx.inputs.collection import Collection

_FIRST_PARTNERS = 8


def learn_window(backend: Backend, series: Collection, labels: np.ndarray) -> int:
    """The narrowest of the best windows among 0%, 1%, ... 100% of the length, in samples.

    A narrower window never lowers a distance. So, going from wide to narrow, old distances are
    lower bounds, and only pairs that look nearest need computing again.
    """
    count, n = len(labels), series.longest
    require_memory(backend, 40 * count**2, f"learning a window on {count:,} series", "set window")
    bounds = np.array(to_host(all_distances(backend, Warping(), series)))
    np.fill_diagonal(bounds, np.inf)
    exact_at = np.full(bounds.shape, n, dtype=np.int32)
    columns, everyone = on(backend, series), np.arange(count)
    best, fewest = n, count
    for window in sorted(
        {window_samples(percent / 100, n) for percent in range(101)}, reverse=True
    ):
        nearest, each = bounds.argmin(axis=1), _FIRST_PARTNERS
        while (stale := np.flatnonzero(exact_at[everyone, nearest] != window)).size and count > 1:
            each = min(each, count - 1)
            open_bounds = np.where(exact_at[stale] == window, np.inf, bounds[stale])
            open_bounds[np.arange(len(stale)), nearest[stale]] = -1
            partners = np.argpartition(open_bounds, each - 1, axis=1)[:, :each]
            size = chunk_size(backend, len(stale), 8 * n, each * Warping(window).pair_operations(n))
            rows = [backend.asarray(stale), backend.asarray(partners)]
            (found,) = map_rows(backend, _to_partners, rows, columns, window, size=size)
            for pairs in (stale[:, None], partners), (partners, stale[:, None]):
                bounds[pairs], exact_at[pairs] = to_host(found), window
            np.fill_diagonal(bounds, np.inf)
            nearest, each = bounds.argmin(axis=1), 2 * each
        if (errors := np.count_nonzero(labels[nearest] != labels)) <= fewest:
            best, fewest = window, int(errors)
    return best


def _to_partners(
    backend: Backend, chosen: Array, partners: Array, columns: tuple[Array, Array], window: int
) -> tuple[Array]:
    values, lengths = (backend.xp.take(array, chosen, axis=0) for array in columns)
    return (warped_distances(backend, (values, lengths), columns, window, partners),)
