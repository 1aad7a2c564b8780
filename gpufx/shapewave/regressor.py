"""Numbers from series, by the classifier's model."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted

from gpufx._parameters import check_choice
from gpufx.backend import export_like
from gpufx.features.base import whole_or_unfitted
from gpufx.inputs.arrays import LARGEST_VALUE, Array, to_host
from gpufx.shapewave.estimator import ShapeWaveEstimator, check_weights
from gpufx.shapewave.tasks import Numbers

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class ShapeWaveRegressor(RegressorMixin, ShapeWaveEstimator):
    """Predicts one or several numbers from series, and says what they depend on.

    Parameters
    ----------
    max_landmarks, channel_names, random_state
        As in `ShapeWaveClassifier`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> heights, X = rng.uniform(0, 9, 90), rng.normal(size=(90, 100))
    >>> X[:, 40:60] += heights[:, None]
    >>> model = gpufx.ShapeWaveRegressor().fit(X[:60], heights[:60])
    >>> model.score(X[60:], heights[60:]) > 0.9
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

    @whole_or_unfitted
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn `y`, (cases,) or (cases, targets). A weight of 2 counts as two copies."""
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        series, names = self._fit_input(X), getattr(y, "columns", None)
        if (y := to_host(y)).dtype.kind in "US":
            raise ValueError("y must hold numbers, got text; ShapeWaveClassifier learns labels")
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        if len(y) != len(series.lengths):
            raise ValueError(
                f"y must have a row for each of {len(series.lengths)} series, got {y.shape}"
            )
        if np.abs(y).max() > LARGEST_VALUE:
            raise ValueError(f"y must lie within ±{LARGEST_VALUE:g}, got {np.abs(y).max():g}")
        self._train(series, Numbers(y.reshape(len(y), -1)), check_weights(sample_weight, len(y)))
        self._target_shape = y.shape[1:]
        self._target_names = [] if names is None else list(map(str, names))
        return self

    def predict(self, X: Any) -> Array:
        """(cases,) or (cases, targets), as `y` was."""
        scores = self._scores(X)
        return export_like(X, scores.reshape(len(scores), *self._target_shape))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the variance of `y` that the predictions explain."""
        from sklearn.metrics import r2_score

        return float(r2_score(to_host(y), to_host(self.predict(X)), sample_weight=sample_weight))

    def explain(
        self, top: int = 10, *, target: int | str = 0, plot: bool = False, ax: "Axes | None" = None
    ) -> "pd.DataFrame":
        """What separates the "low", "middle" and "high" thirds of a target, by position or name.

        The table is that of `ShapeWaveClassifier.explain`, and is empty if nothing beats chance.
        """
        values = self._training_values(target)[1]
        low, high = np.quantile(values, [1 / 3, 2 / 3])
        # Where one value fills a third or more, all its cases stay together.
        lowest = (values <= low) & (values < values.max())
        codes = np.where(lowest, 0, np.where(values >= high, 2, 1))
        return self._explain(codes, np.array(["low", "middle", "high"]), top, plot, ax)

    def explain_prediction(
        self,
        X: Any,
        top: int = 3,
        *,
        target: int | str = 0,
        plot: bool = False,
        ax: "Axes | None" = None,
    ) -> "pd.DataFrame":
        """The stretches that move each prediction away from the other half of the training targets.

        The table is that of `ShapeWaveClassifier.explain_prediction`, with the ``weight`` in the
        target's units.
        """
        from gpufx.shapewave.attribution import why_this_number

        question = partial(why_this_number, *self._training_values(target))
        return self._explain_prediction(X, question, top, plot, ax)

    def _training_values(self, target: int | str) -> tuple[int, np.ndarray]:
        check_is_fitted(self)
        targets = self.model_.cases.targets
        check_choice("target", target, [*range(targets.shape[1]), *self._target_names])
        column = self._target_names.index(target) if isinstance(target, str) else int(target)
        return column, targets[:, column]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
