"""The nearest-neighbour classifier, for every metric."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from gpufx.backend import place
from gpufx.classifiers.base import VotingClassifier
from gpufx.distances.learned_window import learn_window
from gpufx.distances.metrics import Warping, make_metric
from gpufx.distances.pairwise import distance_work, nearest
from gpufx.distances.warping import window_samples
from gpufx.features.base import whole_or_unfitted
from gpufx.inputs.arrays import to_host
from gpufx.inputs.classes import first_copies
from gpufx.inputs.collection import Collection
from gpufx.wavelet.terms import amplitude_unit


class NearestNeighborClassifier(VotingClassifier):
    """Gives each series the label of its nearest training series; the first among equals.

    Parameters
    ----------
    metric : str
        As in `pairwise_distances`. "dtw" takes unequal lengths as they are, and the others
        resample them. The wavelet terms measure each channel in its training deviation.
    window : None, int, float or "learned"
        For "dtw": no limit, samples, a share of the length, or the best by leave-one-out.
    metric_params : dict, optional
        Further options of the metric, as in `pairwise_distances`.

    Attributes
    ----------
    window_ : int or None, in samples.

    Examples
    --------
    >>> X, y = [[0, 9, 0, 0], [3, 3, 3, 3]], ["peak", "flat"]
    >>> model = gpufx.NearestNeighborClassifier().fit(X, y)
    >>> model.predict([[0, 0, 9, 0]])
    array(['peak'], dtype='<U4')
    """

    def __init__(
        self,
        metric: str = "dtw",
        window: int | float | str | None = None,
        metric_params: dict[str, Any] | None = None,
    ) -> None:
        self.metric = metric
        self.window = window
        self.metric_params = metric_params

    @whole_or_unfitted
    def fit(self, X: Any, y: Any) -> Self:
        """Keep the training series, and learn the window if asked."""
        options = ({} if self.window is None else {"window": self.window}) | (
            self.metric_params or {}
        )
        metric = make_metric(self.metric, options)
        series, codes = self._training_set(X, y)
        self.window_ = None
        if isinstance(metric, Warping) and metric.window is not None:
            if isinstance(metric.window, str) and metric.window == "learned":
                with place(X, series.source, distance_work(Warping(), series, series)) as placement:
                    self.window_ = learn_window(placement.backend, series, codes)
            else:
                self.window_ = window_samples(metric.window, series.longest)
            metric = replace(metric, window=self.window_)
        metric.check(series.longest)
        self.metric_ = metric
        series = self._comparable(series)
        values, lengths = to_host(series.values), series.lengths
        self.unit_ = amplitude_unit(values) if metric.has_amplitudes else np.ones((1, 1))
        # Later copies could win only through rounding.
        copies = first_copies(np.c_[values.reshape(len(values), -1), lengths])
        kept = np.arange(len(values)) if copies is None else np.unique(copies)
        self.series_, self.lengths_, self.codes_ = (
            values[kept] / self.unit_,
            lengths[kept],
            codes[kept],
        )
        self._calibration = {}
        return self

    def _kept(self, rows: np.ndarray) -> Any:
        return [self.series_[row, :, : self.lengths_[row]] for row in rows]

    def _shares(self, X: Any) -> np.ndarray:
        return np.equal.outer(self._nearest_codes(X), range(len(self.classes_))).astype(np.float64)

    def _comparable(self, series: Collection) -> Collection:
        if self.metric_.warps:
            return series
        return Collection.of(series.resampled(self.n_features_in_))

    def _nearest_codes(self, X: Any) -> np.ndarray:
        queries, training = (
            self._comparable(self._later_input(X)),
            Collection(self.series_, self.lengths_),
        )
        codes = np.empty(len(queries.lengths), self.codes_.dtype)
        with place(X, queries.source, distance_work(self.metric_, queries, training)) as placement:
            backend = placement.backend
            for rows, some in queries.groups():
                values = backend.asarray(some.values) / backend.asarray(self.unit_)
                found = nearest(backend, self.metric_, Collection(values, some.lengths), training)
                codes[rows] = self.codes_[to_host(found)]
        return codes
