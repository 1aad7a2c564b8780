"""Comparing two classifiers, as Pienaar's thesis does."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import wilcoxon
from sklearn.base import clone
from sklearn.model_selection import check_cv, cross_val_score

from gpufx.inputs.arrays import to_host


@dataclass(frozen=True, eq=False)
class Comparison:
    """Scores of two classifiers on the same folds, and Wilcoxon's two-sided signed-rank test."""

    first: np.ndarray
    second: np.ndarray
    statistic: float
    pvalue: float

    @classmethod
    def of_scores(cls, first: Any, second: Any) -> "Comparison":
        """Compare paired scores from anywhere, such as one for each data set."""
        first, second = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
        if first.ndim != 1 or first.shape != second.shape or not np.isfinite(first + second).all():
            raise ValueError("first and second must be equally many finite scores")
        differences = np.round(first - second, 12)  # equal shares must tie despite rounding
        if not differences.any():
            return cls(first, second, 0.0, 1.0)
        result = wilcoxon(differences)
        return cls(first, second, float(result.statistic), float(result.pvalue))


class Gains(NamedTuple):
    """The first classifier's accuracy over the second's: a point of the sharpshooter plot."""

    expected: float  # by cross-validation on the training set
    actual: float  # on the test set


def compare_classifiers(
    first: Any, second: Any, X: Any, y: Any, cv: Any = 10, *, scoring: str = "accuracy"
) -> Comparison:
    """Score two classifiers on the same folds, and test whether they differ.

    Parameters
    ----------
    first, second : classifiers
    X, y : a collection, and its labels (cases,)
    cv : a number of stratified folds, or a scikit-learn splitter
    scoring : the name of a scikit-learn scorer

    Returns
    -------
    Comparison

    Examples
    --------
    >>> X, y = gpufx.datasets.make_cylinder_bell_funnel(60, random_state=0)
    >>> dtw, fft = map(gpufx.NearestNeighborClassifier, ["dtw", "fft"])
    >>> gpufx.compare_classifiers(dtw, fft, X, y).pvalue < 0.05
    True
    """
    y = to_host(y)
    splits = list(check_cv(cv, y, classifier=True).split(np.zeros((len(y), 1)), y))
    return Comparison.of_scores(
        *(
            cross_val_score(c, X, y, cv=splits, scoring=scoring, error_score="raise")
            for c in (first, second)
        )
    )


def sharpshooter_gains(
    first: Any, second: Any, X_train: Any, y_train: Any, X_test: Any, y_test: Any, cv: Any = 10
) -> Gains:
    """Whether the training set foretells which of two classifiers wins on the test set.

    Parameters
    ----------
    first, second : classifiers
    X_train, y_train, X_test, y_test : two collections, each with its labels (cases,)
    cv : as in `compare_classifiers`, on the training set

    Returns
    -------
    Gains

    Examples
    --------
    >>> X, y = gpufx.datasets.make_cylinder_bell_funnel(90, random_state=0)
    >>> dtw, fft = map(gpufx.NearestNeighborClassifier, ["dtw", "fft"])
    >>> min(gpufx.sharpshooter_gains(dtw, fft, X[:45], y[:45], X[45:], y[45:], cv=5)) > 1
    True
    """
    folds = compare_classifiers(first, second, X_train, y_train, cv)
    tested = [clone(c).fit(X_train, y_train).score(X_test, y_test) for c in (first, second)]
    return Gains(_ratio(folds.first.mean(), folds.second.mean()), _ratio(*tested))


def _ratio(first: float, second: float) -> float:
    return float(first / second) if second else np.inf if first else 1.0
