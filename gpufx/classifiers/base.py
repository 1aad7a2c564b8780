"""What the classifiers share: labels go in and come back as the user gave them."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from gpufx.backend import export_like
from gpufx.classifiers.trust import cross_validated_trust, tempered
from gpufx.features.base import SeriesEstimator
from gpufx.inputs.arrays import Array, to_host
from gpufx.inputs.classes import encode_labels
from gpufx.inputs.collection import Collection


class SeriesClassifier(ClassifierMixin, SeriesEstimator):
    def _training_set(self, X: Any, y: Any) -> tuple[Collection, np.ndarray]:
        """The checked series, and each one's position in ``classes_``."""
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        series, y = self._fit_input(X), column_or_1d(to_host(y), warn=True)
        classes, codes = encode_labels(y, len(series.lengths))
        check_classification_targets(classes[:2] if classes.dtype.kind != "f" else y)
        self.classes_ = classes
        return series, codes

    def _labels(self, X: Any, codes: Array) -> Array:
        """Labels for positions in ``classes_``; in the library of `X` if that can hold them."""
        labels = self.classes_[to_host(codes).astype(np.intp)]
        if labels.dtype.kind not in "biuf":
            return labels
        # JAX narrows numbers to 32 bits.
        fits = np.array_equal(to_host(export_like(X, self.classes_)), self.classes_)
        return export_like(X, labels) if fits else labels

    def _decisions(self, X: Any, scores: np.ndarray) -> Array:
        """Scores (cases, classes) as scikit-learn wants them: one column for two classes."""
        return export_like(X, scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of `X` that is classified as `y`."""
        from sklearn.metrics import accuracy_score

        return float(
            accuracy_score(to_host(y), to_host(self.predict(X)), sample_weight=sample_weight)
        )


class VotingClassifier(SeriesClassifier):
    """Keeps its training series, and so can find out later how far its votes hold."""

    series_: np.ndarray
    codes_: np.ndarray
    _calibration: dict[str, float]  # filled by the first call for probabilities

    def predict(self, X: Any) -> Array:
        """The labels of a collection."""
        return self._labels(X, self._shares(X).argmax(axis=1))

    def predict_proba(self, X: Any) -> Array:
        """(cases, classes): shares of the vote, drawn towards equal odds as far as they mislead.

        The first call finds how far, by fitting again on parts of the training set.
        """
        shares = self._shares(X)
        if not self._calibration:
            trust = cross_validated_trust(self.codes_, len(self.classes_), self._held_out_shares)
            self._calibration["trust"] = trust
        return export_like(X, tempered(shares, self._calibration["trust"]))

    def decision_function(self, X: Any) -> Array:
        """(cases, classes) plain shares of the vote; for two, the second's lead (cases,)."""
        return self._decisions(X, self._shares(X))

    def _held_out_shares(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        # Folds that the user gave were for the whole set.
        parameters = self.get_params() | ({"cv": None} if hasattr(self, "cv") else {})
        other = type(self)(**parameters).fit(self._kept(train), self.codes_[train])
        other.unequal_ = True  # the training part may happen to have one length
        return other._shares(self._kept(test))

    def _kept(self, rows: np.ndarray) -> Any:
        return self.series_[rows]

    def _shares(self, X: Any) -> np.ndarray:
        raise NotImplementedError
