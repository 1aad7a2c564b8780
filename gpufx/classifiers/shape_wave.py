"""The recommended classifier."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from gpufx._parameters import check_choice, check_number
from gpufx.backend import export_like
from gpufx.classifiers.base import SeriesClassifier
from gpufx.features.base import whole_or_unfitted
from gpufx.inputs.arrays import Array
from gpufx.shapewave.estimator import ShapeWaveEstimator, check_weights
from gpufx.shapewave.tasks import Classes
from gpufx.storage.migration import FirstEmbedding

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_Embedding = FirstEmbedding  # where the pickles of 0.1.0 look for it


class ShapeWaveClassifier(SeriesClassifier, ShapeWaveEstimator):
    """Classifies series by their shapes and oscillations, and says what separates them.

    It takes several channels, unequal lengths, raw units and unbalanced classes.

    Parameters
    ----------
    max_landmarks : int
        The most training series that the model keeps, which bounds its memory and time. The others
        still take part in the fit.
    class_weight : None, "balanced" or dict
        Multiplies each class's odds. "balanced" makes the classes equally common.
    channel_names : sequence of str, optional
    random_state : int, RandomState or None
        Draws the landmarks, the stretches and the folds.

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
        class_weight: str | dict[Any, float] | None = None,
        channel_names: Sequence[str] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.max_landmarks = max_landmarks
        self.class_weight = class_weight
        self.channel_names = channel_names
        self.random_state = random_state

    @whole_or_unfitted
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the labels `y` (cases,). A weight of 2 counts as two copies of a case."""
        series, codes = self._training_set(X, y)
        weights = check_weights(sample_weight, len(codes))
        task = Classes(codes, class_weights=self._class_weights(np.bincount(codes, weights)))
        self._train(series, task, weights, least=len(self.classes_))
        return self

    def predict(self, X: Any) -> Array:
        """The labels of a collection."""
        return self._labels(X, self._scores(X).argmax(axis=1))

    def predict_proba(self, X: Any) -> Array:
        """(cases, classes), calibrated on training series that each fold of the fit held out."""
        return export_like(X, softmax(self._scores(X), axis=1))

    def decision_function(self, X: Any) -> Array:
        """(cases, classes) logits of the probabilities; for two classes, the log odds (cases,)."""
        return self._decisions(X, self._scores(X))

    def explain(
        self,
        top: int = 10,
        *,
        classes: Sequence[Any] | None = None,
        plot: bool = False,
        ax: "Axes | None" = None,
    ) -> "pd.DataFrame":
        """The features that separate the training classes better than chance, without near repeats.

        Parameters
        ----------
        top : int
            The most rows.
        classes : two or more labels, optional
            Compare only these.
        plot, ax
            Draw the first few rows on typical series of the classes.

        Returns
        -------
        pandas.DataFrame
            The ``feature``, its ``channel`` (or a pair of them), and its ``score``: the share of
            its variance that lies between classes, from the ``lowest`` class to the ``highest``.
            ``shape``, ``size`` (a length or a period), ``start`` and ``end`` describe the
            difference of the two classes' means where that is plain, else the feature itself.
            ``place`` is "fixed" or "anywhere". With no reason the table is empty, and a warning
            says so.
        """
        check_is_fitted(self)
        codes = self.model_.cases.targets
        if classes is not None:
            if isinstance(classes, str) or not np.iterable(classes) or len(set(classes)) < 2:
                raise ValueError(f"classes must be two or more different labels, got {classes!r}")
            known = self.classes_.tolist()
            wanted = [known.index(check_choice("classes", label, known)) for label in classes]
            codes = np.where(np.isin(codes, wanted), codes, -1)
        return self._explain(codes, self.classes_, top, plot, ax)

    def explain_prediction(
        self, X: Any, top: int = 3, *, plot: bool = False, ax: "Axes | None" = None
    ) -> "pd.DataFrame":
        """The stretches of each series that drove its prediction.

        Each stretch is replaced in turn by that of the nearest training series of the runner-up
        class, which costs about as much as a hundred predictions.

        Parameters
        ----------
        X : collection
        top : int
            The most rows for a case.
        plot, ax
            Draw the first case, with its stretches and its nearest training series.

        Returns
        -------
        pandas.DataFrame
            For each ``case``, strongest first: the ``predicted`` label, the ``channel``, ``start``
            and ``end`` of a stretch, the ``shape`` by which it differs from the rivals', its
            ``weight`` (the log odds lost without it), and the ``nearest`` training series' rows.
        """
        from gpufx.shapewave.attribution import why_this_class

        check_is_fitted(self)
        question = partial(why_this_class, self.classes_, self.model_.cases.targets)
        return self._explain_prediction(X, question, top, plot, ax)

    def _class_weights(self, totals: np.ndarray) -> np.ndarray:
        if not isinstance(self.class_weight, dict):
            balanced = check_choice("class_weight", self.class_weight, (None, "balanced"))
            return 1 / np.where(totals > 0, totals, 1) if balanced else np.ones(len(totals))
        known = self.classes_.tolist()
        # A fold of a cross-validation may lack a class, so only a likely slip is refused.
        if (unknown := set(self.class_weight) - set(known)) and set(known) - set(self.class_weight):
            raise ValueError(f"class_weight has {unknown.pop()!r}, but the classes are {known}")
        given = (self.class_weight.get(label, 1) for label in known)
        return np.array([check_number("class_weight", weight, zero=True) for weight in given])
