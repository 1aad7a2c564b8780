"""What the classifier and the regressor share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import check_random_state

from gpufx._parameters import check_integer
from gpufx.features.base import SeriesEstimator, channel_labels
from gpufx.inputs.arrays import to_host
from gpufx.inputs.collection import Collection
from gpufx.shapewave.model import Model
from gpufx.shapewave.tasks import Task
from gpufx.shapewave.training import train

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from gpufx.shapewave.attribution import Question


class ShapeWaveEstimator(SeriesEstimator):
    max_landmarks: int
    channel_names: Sequence[str] | None
    random_state: Any
    model_: Model

    def _train(self, series: Collection, task: Task, weights: np.ndarray, least: int = 1) -> None:
        self._channel_labels()
        most = max(check_integer("max_landmarks", self.max_landmarks), least)
        self.model_ = train(series, task, weights, most, check_random_state(self.random_state))

    def _channel_labels(self) -> list[Any]:
        return channel_labels(self.channel_names, self.n_channels_)

    def _scores(self, X: Any) -> np.ndarray:
        series = self._later_input(X)
        return self.model_.scores(series.resampled(self.model_.standard.length), series.lengths)

    def _explain(
        self, codes: np.ndarray, names: np.ndarray, top: int, plot: bool, ax: "Axes | None"
    ) -> "pd.DataFrame":
        """`codes` has each kept case's position among the `names`, or -1 to leave it out."""
        from gpufx.shapewave.reasons import reasons

        channels, used = self._channel_labels(), codes >= 0
        table = reasons(self.model_, codes, names, channels, check_integer("top", top))
        if plot or ax is not None:
            from gpufx.plot.classes import plot_explanation

            plot_explanation(table, self.model_.series[used], names[codes[used]], channels, ax)
        return table

    def _explain_prediction(
        self, X: Any, question: "Question", top: int, plot: bool, ax: "Axes | None"
    ) -> "pd.DataFrame":
        from gpufx.shapewave.attribution import attribute

        series, model, channels = self._later_input(X), self.model_, self._channel_labels()
        values = to_host(series.resampled(model.standard.length))
        table = attribute(
            model, values, series.lengths, question, channels, check_integer("top", top)
        )
        if plot or ax is not None:
            from gpufx.plot.classes import plot_prediction

            first = table[table["case"] == 0]
            nearest = {row: model.series[model.cases.rows == row][0] for row in first["nearest"][0]}
            plot_prediction(
                first, to_host(series.take(np.array([0])).values)[0], nearest, channels, ax
            )
        return table


def check_weights(sample_weight: Any, count: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(count)
    weights = np.asarray(to_host(sample_weight), np.float64)
    weights = np.full(count, weights) if not weights.ndim else weights
    if weights.shape != (count,):
        raise ValueError(
            f"sample_weight must hold one number for each of {count} series, got {weights.shape}"
        )
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise ValueError(
            f"sample_weight must be finite and >= 0, got {weights[bad[0]]} for series {bad[0]}"
        )
    if not weights.any():
        raise ValueError("sample_weight is zero for every series")
    return weights
