"""Pienaar's nearest-neighbour classifier on the cross-wavelet similarity."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from gpufx._parameters import check_choice, check_integer, check_number
from gpufx.backend import Backend, Work, place
from gpufx.classifiers.base import VotingClassifier
from gpufx.features.base import whole_or_unfitted
from gpufx.inputs.arrays import to_host
from gpufx.inputs.classes import first_copies, fold_numbers
from gpufx.wavelet import terms, voting
from gpufx.wavelet.modulation import ModulationReport, report_of, summarise
from gpufx.wavelet.mothers import Morlet
from gpufx.wavelet.search import (
    ScaleSearch,
    count_errors,
    require_search_memory,
    search_operations,
    widest_of_best,
)
from gpufx.wavelet.signature import KINDS, as_kind, check_kind, signature
from gpufx.wavelet.voting import NO_SCALES, Jury

_WEIGHT_POWER = 4  # so that the settings which suit a problem outvote the others


class _Searched(NamedTuple):
    omega0: float
    voices: int
    kind: str
    by_offset: dict[float, ScaleSearch]


class CWSClassifier(VotingClassifier):
    """Nearest neighbours by cross-wavelet similarity, on scales searched in the training set.

    Parameters
    ----------
    omega0, voices : number or sequence
        The central frequencies and the scales an octave to search.
    selection : {"vote", "best"}
        A vote of `n_cells` good cells from each search, weighted by their accuracy^4; or the
        thesis's single best cell.
    term : {"cws", "cwpv", "cwed"}
        The product, or the phase or the amplitude term alone.
    cwpv_range, cwed_range : (start, end), optional
        Hold a term to these half-open scale indices.
    kind, offset : one value or a sequence, optional
        As in `scale_search`. A vote takes both kinds and the offsets 2 and 0; "best" the first.
    cv
        As in `scale_search`.
    n_cells : int
    random_state : int, RandomState or None

    Attributes
    ----------
    cells_ : list of dict, the voters with their settings and cross-validation errors.

    Examples
    --------
    >>> X, y = gpufx.datasets.make_modulated(60, "FM", random_state=0)
    >>> model = gpufx.CWSClassifier().fit(X[:40], y[:40])
    >>> model.score(X[40:], y[40:]) > 0.9, model.characterize().verdict
    (True, 'FM')
    """

    def __init__(
        self,
        omega0: float | Sequence[float] = (math.pi / 2, math.pi, 2 * math.pi, 3 * math.pi),
        voices: int | Sequence[int] = 2,
        *,
        selection: str = "vote",
        term: str = "cws",
        cwpv_range: tuple[int, int] | None = None,
        cwed_range: tuple[int, int] | None = None,
        kind: str | Sequence[str] | None = None,
        offset: float | Sequence[float] | None = None,
        cv: Any = None,
        n_cells: int = 60,
        random_state: Any = 0,
    ) -> None:
        self.omega0 = omega0
        self.voices = voices
        self.selection = selection
        self.term = term
        self.cwpv_range = cwpv_range
        self.cwed_range = cwed_range
        self.kind = kind
        self.offset = offset
        self.cv = cv
        self.n_cells = n_cells
        self.random_state = random_state

    @whole_or_unfitted
    def fit(self, X: Any, y: Any) -> Self:
        """Search the scales. Series of unequal length are resampled to the longest."""
        check_choice("selection", self.selection, ("vote", "best"))
        check_choice("term", self.term, ("cws", "cwpv", "cwed"))
        check_integer("n_cells", self.n_cells)
        collection, codes = self._training_set(X, y)
        folds, rng = fold_numbers(self.cv, codes), check_random_state(self.random_state)
        series = to_host(collection.resampled(collection.longest))
        self.unit_, copies = terms.amplitude_unit(series), first_copies(series)
        series = series / self.unit_
        self._chance, self._rows, chosen = 1 - np.bincount(codes).max() / len(codes), [], []
        each = [search_operations(series.shape, len(scales)) for *_, scales in self._grid()]
        work = Work(len(codes) * sum(each), launches=100 * len(each), single=True)
        with place(X, collection.source, work) as placement:
            for searched in self._search(placement.backend, series, codes, folds, copies):
                if searched.kind == self._kinds()[0]:
                    first = next(iter(searched.by_offset.values()))
                    self._rows.append(
                        summarise(first, searched.omega0, searched.voices, self._chance)
                    )
                chosen.append(self._choose(searched, rng))
        if self.selection == "best":
            cells = [cell for cells in chosen for cell in cells]
            errors, octaves = np.array([[cell["error"], _octaves(cell)] for cell in cells]).T
            chosen = [[cells[widest_of_best(errors, octaves)]]]
        self.cells_ = [cell for cells in chosen for cell in cells]
        self._juries = [self._jury(cells) for cells in chosen]
        kept = slice(None) if copies is None else np.unique(copies)  # later copies never win
        self.series_, self.codes_ = series[kept], codes[kept]
        self._calibration = {}
        return self

    def characterize(self, dt: float = 1.0) -> ModulationReport:
        """Say whether the classes differ by amplitude or frequency, at periods in units of `dt`.

        The verdict is "none" unless the search did better than chance would let it.
        """
        check_is_fitted(self)
        scales = sum(len(scales) for *_, scales in self._grid())
        return report_of(
            self._rows, float(self._chance), len(self.codes_), scales, check_number("dt", dt)
        )

    def _kinds(self) -> list[str]:
        both = self.selection == "vote" and self.term != "cwed"
        return [check_kind(k) for k in _several("kind", self.kind, KINDS[: 1 + both])]

    def _offsets(self) -> tuple[float, ...]:
        both = self.selection == "vote" and self.term == "cws"
        offsets = _several("offset", self.offset, (terms.DEFAULT_OFFSET, 0)[: 1 + both])
        return tuple(check_number("offset", offset, zero=True, below=1e6) for offset in offsets)

    def _grid(self) -> list[tuple[Morlet, int, np.ndarray]]:
        pairs = product(
            map(Morlet, _several("omega0", self.omega0)), _several("voices", self.voices)
        )
        return [(w, v, w.check_scales(self.n_features_in_, v)) for w, v in pairs]

    def _search(
        self,
        backend: Backend,
        series: np.ndarray,
        codes: np.ndarray,
        folds: np.ndarray,
        copies: Any,
    ) -> Iterator[_Searched]:
        offsets, count, values = self._offsets(), len(codes), backend.asarray(series)
        for wavelet, voices, scales in self._grid():
            require_search_memory(backend, count, len(scales))
            axes = terms.all_ranges(len(scales)), scales, scales * wavelet.period
            wrapped = signature(backend, values, scales, wavelet, "wrapped")
            for kind in self._kinds():
                found = count_errors(
                    backend, as_kind(backend, wrapped, kind), codes, folds, copies, offsets
                )
                joint, alone = (to_host(errors) / count for errors in found)
                results = [ScaleSearch(rates, alone[0], alone[1], *axes) for rates in joint]
                yield _Searched(
                    wavelet.parameter, voices, kind, dict(zip(offsets, results, strict=True))
                )

    def _choose(self, searched: _Searched, rng: Any) -> list[dict[str, Any]]:
        used = [term for term in ("cwpv", "cwed") if self.term in (term, "cws")]
        cells = []
        for offset, search in searched.by_offset.items():
            allowed = [self._allowed(f"{term}_range", search) for term in used]
            errors = getattr(search, self.term)[np.ix_(*allowed)]
            if self.selection == "vote":
                picks = voting.draw_good_cells(errors, self.n_cells, rng)
            else:
                widths = np.ix_(*(np.diff(search.ranges[rows])[:, 0] for rows in allowed))
                picks = np.array([widest_of_best(errors, sum(widths))])
            for index in zip(*np.unravel_index(picks, errors.shape), strict=True):
                cell = {"omega0": searched.omega0, "voices": searched.voices, "kind": searched.kind}
                cell |= {"offset": offset, "cwpv_range": None, "cwed_range": None}
                for term, rows, i in zip(used, allowed, index, strict=True):
                    cell[f"{term}_range"] = tuple(search.ranges[rows[i]].tolist())
                # A cell that is never right still has a say, or a vote could have no weight at all.
                error = float(errors[index])
                cells.append(
                    cell | {"error": error, "weight": max(1 - error, 1e-3) ** _WEIGHT_POWER}
                )
        return cells

    def _allowed(self, name: str, search: ScaleSearch) -> np.ndarray:
        if getattr(self, name) is None:
            return np.arange(len(search.ranges))
        given = terms.check_range(name, getattr(self, name), len(search.scales))
        return np.flatnonzero((search.ranges == given).all(axis=1))

    def _jury(self, cells: list[dict[str, Any]]) -> Jury:
        first = cells[0]
        ranges = np.array([[c[f"{t}_range"] or NO_SCALES for t in ("cwpv", "cwed")] for c in cells])
        if self.term == "cws":
            offsets = np.array([[cell["offset"]] * 2 for cell in cells])
        else:
            offsets = (ranges[..., 1] == 0).astype(np.float64)
        weights = np.array([cell["weight"] for cell in cells])
        scales = Morlet(first["omega0"]).check_scales(self.n_features_in_, first["voices"])
        return Jury(first["omega0"], first["kind"], scales, ranges, offsets, weights)

    def _shares(self, X: Any) -> np.ndarray:
        queries = self._later_input(X).resampled(self.n_features_in_)
        each = [voting.operations(jury, self.series_) for jury in self._juries]
        work = Work(queries.shape[0] * sum(each), launches=50 * len(each), single=True)
        with place(X, queries, work) as placement:
            backend = placement.backend
            queries = backend.asarray(queries) / backend.asarray(self.unit_)
            training = backend.asarray(self.series_), self.codes_, len(self.classes_)
            votes = np.sum(
                [voting.count_votes(backend, j, queries, *training) for j in self._juries], axis=0
            )
        return votes / votes.sum(axis=1, keepdims=True)


def _several(name: str, value: Any, default: Sequence[Any] = ()) -> list[Any]:
    values = default if value is None else value if np.ndim(value) else [value]
    if not len(values):
        raise ValueError(f"{name} must have at least one value, got {value!r}")
    return list(dict.fromkeys(values))


def _octaves(cell: dict[str, Any]) -> float:
    spans = [cell[name] or NO_SCALES for name in ("cwpv_range", "cwed_range")]
    return sum(end - start for start, end in spans) / cell["voices"]
