"""The recommended classifier: both profiles into a kernel ridge."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from gpufx._parameters import check_integer
from gpufx.backend import Backend, Work, export_like, place
from gpufx.backend.limits import chunk_size, require_memory
from gpufx.backend.scheduler import map_chunks
from gpufx.classifiers.base import SeriesClassifier
from gpufx.features.base import channel_labels
from gpufx.inputs.arrays import Array, to_host
from gpufx.inputs.collection import Collection
from gpufx.profiles import kernel_model, shapes, wavelets
from gpufx.profiles.explanation import Evidence, explain
from gpufx.profiles.extraction import (
    Standard,
    extract,
    profile_work,
    side_by_side,
)
from gpufx.profiles.kernel_model import Ridge, Scaling, learn_scaling

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_VIEWS = (shapes.responses, wavelets.responses)
_MAX_FEATURES = 40_000  # over all channels
_LENGTH_SHARE = 0.05  # of all features, for which the length counts
_EXAMPLES = 40  # of each class, kept for `explain`


class _Embedding(NamedTuple):
    """From series to coordinates."""

    standard: Standard
    channels: tuple[Scaling, ...]
    length: Scaling


class ShapeWaveClassifier(SeriesClassifier):
    """Classifies series by their `ShapeProfile` and `WaveletProfile`, and says what separates them.

    It takes several channels, unequal lengths, raw units and unbalanced classes.

    Parameters
    ----------
    max_landmarks : int
        The most training series that the model keeps, which bounds its memory and time. The others
        still take part in the fit.
    channel_names : sequence of str, optional
    random_state : int, RandomState or None
        Draws the landmarks when there are more series than that.

    Examples
    --------
    >>> X, y = gpufx.datasets.make_cylinder_bell_funnel(90, random_state=0)
    >>> gpufx.ShapeWaveClassifier().fit(X[:45], y[:45]).score(X[45:], y[45:]) > 0.95
    True
    """

    def __init__(
        self,
        max_landmarks: int = 2000,
        *,
        channel_names: Sequence[str] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.max_landmarks = max_landmarks
        self.channel_names = channel_names
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Weigh the features, and fit the ridge."""
        series, codes = self._training_set(X, y)
        self._channels = channel_labels(self.channel_names, series.channels)
        most = max(check_integer("max_landmarks", self.max_landmarks), len(self.classes_))
        chosen = _even_sample(codes, most, check_random_state(self.random_state))
        standard = Standard.of(series)
        with place(X, series.source, _work(series, standard.length)) as placement:
            backend = placement.backend
            what = f"a model of {len(chosen):,} landmarks"
            size = len(chosen) * (10 * _MAX_FEATURES + 64 * len(chosen))
            require_memory(backend, size, what, "lower max_landmarks")
            points = self._learn_embedding(backend, standard, series.take(chosen), codes[chosen])
            norms = kernel_model.squared_norms(backend, points)
            distances = kernel_model.mutual_distances(backend, points, norms)
            self.landmarks_, self._norms, self._width = (
                to_host(points),
                to_host(norms),
                distances.mean() or 1.0,
            )
            ridge = Ridge(np.exp(-distances / self._width), codes[chosen], len(self.classes_))
            if len(chosen) < len(codes):
                for rows, kernel in self._kernels(backend, series):
                    ridge.observe(kernel, codes[rows])
                ridge.refit()
        self.weights_ = ridge.weights * ridge.sharpness
        return self

    def predict(self, X: Any) -> Array:
        """The labels of a collection."""
        return self._labels(X, self._scores(X).argmax(axis=1))

    def predict_proba(self, X: Any) -> Array:
        """(cases, classes), scaled by leave-one-out on the training set."""
        return export_like(X, kernel_model.softmax(self._scores(X)))

    def explain(
        self, top: int = 10, *, plot: bool = False, ax: "Axes | None" = None
    ) -> "pd.DataFrame":
        """The features that separate the training classes best, without near repeats.

        With `plot` or `ax`, the first few are drawn on typical series of the classes.

        Returns
        -------
        pandas.DataFrame
            The ``feature``, its ``channel``, and its ``score``: the share of its variance that lies
            between classes, from the ``lowest`` class to the ``highest``. ``shape`` (or
            "oscillation"), ``size`` (a length or a period), ``start`` and ``end`` describe the
            difference of the two classes' means where that is plain, else the feature itself.
        """
        check_is_fitted(self)
        _, channels, length = self._embedding
        evidence = Evidence(
            self.landmarks_,
            self._codes,
            (*channels, length),
            self._examples,
            self._example_codes,
            _VIEWS,
        )
        table = explain(evidence, check_integer("top", top), self.classes_, self._channels)
        if plot or ax is not None:
            from gpufx.plot.classes import plot_explanation

            standard = self._embedding.standard
            examples = self._examples * standard.unit + standard.center
            plot_explanation(
                table, examples, self.classes_[self._example_codes], self._channels, ax
            )
        return table

    def _learn_embedding(
        self, backend: Backend, standard: Standard, series: Collection, codes: np.ndarray
    ) -> Array:
        values, scalings, blocks = (
            standard.apply(backend, series.resampled(standard.length)),
            [],
            [],
        )
        for channel in range(series.channels):
            table = extract(backend, values[:, channel, :], _VIEWS)
            scalings.append(
                learn_scaling(backend, table, codes, max(_MAX_FEATURES // series.channels, 1))
            )
            blocks.append(_on(backend, scalings[-1]).apply(backend, table))
            del table
        lengths = backend.asarray(series.lengths[:, None].astype(np.float32))
        length = learn_scaling(backend, lengths, codes, 1)
        boost = np.float32(_LENGTH_SHARE * sum(block.shape[1] for block in blocks)) ** 0.5
        boosted = length._replace(weight=length.weight * boost)
        self._embedding = _Embedding(standard, tuple(scalings), boosted)
        examples = np.concatenate(
            [np.flatnonzero(codes == c)[:_EXAMPLES] for c in np.unique(codes)]
        )
        self._codes, self._examples, self._example_codes = (
            codes,
            to_host(values)[examples],
            codes[examples],
        )
        return backend.xp.concat([*blocks, _on(backend, boosted).apply(backend, lengths)], axis=1)

    def _kernels(self, backend: Backend, series: Collection) -> Any:
        """Chunks of rows, each with its kernel against the landmarks."""
        standard, channels, length = self._embedding
        embedding = _Embedding(
            standard, tuple(_on(backend, s) for s in channels), _on(backend, length)
        )
        count, (landmarks, width) = len(series.lengths), self.landmarks_.shape
        size = 16 * width + 32 * (landmarks + series.channels * standard.length)
        work = _work(series, standard.length).operations / count + landmarks * width
        for rows, distances in map_chunks(
            backend,
            _distances,
            [*map(backend.asarray, (series.resampled(standard.length), series.lengths))],
            embedding,
            *map(backend.asarray, (self.landmarks_, self._norms)),
            size=chunk_size(
                backend,
                count,
                size,
                work,
                multiple=max(side_by_side(backend, count, standard.length), min(count // 4, 128)),
            ),
            label="classifying",
        ):
            yield rows, np.exp(to_host(distances) / -self._width)

    def _scores(self, X: Any) -> np.ndarray:
        series = self._later_input(X)
        with place(X, series.source, _work(series, self._embedding.standard.length)) as placement:
            kernels = self._kernels(placement.backend, series)
            return np.concatenate(
                [np.einsum("nm,mc->nc", kernel, self.weights_) for _, kernel in kernels]
            )


def _on(backend: Backend, scaling: Scaling) -> Scaling:
    return Scaling(*map(backend.asarray, scaling))


def _work(series: Collection, length: int) -> Work:
    return profile_work(len(series.lengths) * series.channels, length, len(_VIEWS))


def _even_sample(codes: np.ndarray, most: int, rng: np.random.RandomState) -> np.ndarray:
    """Up to `most` indices, taking classes in turn, so that rare ones are kept whole."""
    turn = np.empty(len(codes), dtype=np.int64)
    for code in np.unique(codes):
        turn[codes == code] = rng.permutation(np.count_nonzero(codes == code))
    return np.sort(np.argsort(turn, kind="stable")[:most])


def _distances(
    backend: Backend,
    values: Array,
    lengths: Array,
    embedding: _Embedding,
    landmarks: Array,
    norms: Array,
) -> Array:
    xp, values = backend.xp, embedding.standard.apply(backend, values)
    blocks = [
        scaling.apply(backend, extract(backend, values[:, channel, :], _VIEWS))
        for channel, scaling in enumerate(embedding.channels)
    ]
    blocks.append(embedding.length.apply(backend, xp.astype(lengths[:, None], xp.float32)))
    return kernel_model.squared_distances(backend, xp.concat(blocks, axis=1), landmarks, norms)
