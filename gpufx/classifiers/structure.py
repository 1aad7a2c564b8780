"""Structural features into a tree, a forest or any other classifier."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, export_text
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from gpufx._parameters import check_choice
from gpufx.backend import Backend, export_like, place
from gpufx.backend.scheduler import thread_count
from gpufx.classifiers.base import SeriesClassifier
from gpufx.classifiers.trust import cross_validated_trust, tempered, trust_in
from gpufx.features.base import whole_or_unfitted
from gpufx.features.structure import StructureFeatures
from gpufx.inputs.arrays import Array, to_host
from gpufx.inputs.collection import Collection

_TREES = 300


def pruned_tree(classes: int, random_state: Any = None) -> DecisionTreeClassifier:
    """A Gini tree that weighs classes equally, and keeps splits worth 1% of a class."""
    return DecisionTreeClassifier(
        class_weight="balanced", ccp_alpha=0.01 / classes, random_state=random_state
    )


class StructureClassifier(SeriesClassifier):
    """Classifies series by their `StructureFeatures`. Series may have any length.

    Parameters
    ----------
    estimator : "forest", "tree", "cuml" or a classifier
        A random forest, a pruned tree whose `rules` can be read, cuML's forest on the GPU, or a
        classifier of your own. The first three weigh all classes equally.
    shape, n_segments, min_size, max_size, max_segments, fixed_sequence, channel_names
        As in `StructureFeatures`.
    random_state : int, RandomState or None

    Attributes
    ----------
    features_ : the fitted `StructureFeatures`.
    estimator_ : the fitted classifier. Ours and cuML's see (features - `center_`) / `scale_`.

    Examples
    --------
    >>> X = [[0, 0, 5, 5], [1, 1, 6, 6], [5, 5, 0, 0], [6, 6, 1, 1]]
    >>> model = gpufx.StructureClassifier("tree", "constant", 2).fit(X, ["up"] * 2 + ["down"] * 2)
    >>> model.predict([[0, 0, 0, 7, 7]])
    array(['up'], dtype='<U4')
    """

    _takes_any_length = True
    _on_cuml = False  # which takes only float32 features and int32 labels

    def __init__(
        self,
        estimator: Any = "forest",
        shape: str | Sequence[str] = "composite",
        n_segments: int | str = "knee",
        *,
        min_size: int = 1,
        max_size: int | None = None,
        max_segments: int | None = None,
        fixed_sequence: bool = False,
        channel_names: Sequence[str] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.shape = shape
        self.n_segments = n_segments
        self.min_size = min_size
        self.max_size = max_size
        self.max_segments = max_segments
        self.fixed_sequence = fixed_sequence
        self.channel_names = channel_names
        self.random_state = random_state

    @whole_or_unfitted
    def fit(self, X: Any, y: Any) -> Self:
        """Learn the features, then the classifier."""
        series, codes = self._training_set(X, y)
        estimator, built_in = self._new_estimator(), isinstance(self.estimator, str)
        self._on_cuml = _is_cuml(estimator)
        features = StructureFeatures()
        features.set_params(**{name: getattr(self, name) for name in features.get_params()})
        features._fit_collection(series)
        with place(X, series.source, features._work(series)) as placement:
            backend, xp = placement.backend, placement.backend.xp
            table = features._learn(backend, series, extract=True)
            # Trees compare in float32 with an absolute tolerance, so units and offsets must go.
            center = xp.mean(table, axis=0)
            scale = to_host(xp.max(xp.abs(table - center), axis=0))
            self.center_, self.scale_ = to_host(center), np.where(scale > 0, scale, 1.0)
            targets = codes.astype(np.int32) if self._prepares_input() else self.classes_[codes]
            table = self._for_estimator(estimator, backend, table)
            estimator.fit(table, targets)
        self._calibration = {"trust": self._trust(estimator, table, codes)}
        if isinstance(estimator, RandomForestClassifier) and built_in:
            estimator.set_params(n_jobs=None)  # its threads would add up probabilities in any order
        self.features_, self.estimator_ = features, estimator
        return self

    def predict(self, X: Any) -> Array:
        """The labels of a collection."""
        found = self._ask("predict", X)
        return self._labels(
            X, found if self._prepares_input() else np.searchsorted(self.classes_, found)
        )

    @available_if(
        lambda self: isinstance(self.estimator, str) or hasattr(self.estimator, "predict_proba")
    )
    def predict_proba(self, X: Any) -> Array:
        """(cases, classes). Our tree and forest are calibrated on cases that they had not seen."""
        return export_like(X, tempered(self._ask("predict_proba", X), self._calibration["trust"]))

    @available_if(
        lambda self: isinstance(self.estimator, str) or hasattr(self.estimator, "decision_function")
    )
    def decision_function(self, X: Any) -> Array:
        """Your estimator's own, or our trees' plain shares: for two classes, the second's lead."""
        if isinstance(self.estimator, str):
            return self._decisions(X, self._ask("predict_proba", X))
        return export_like(X, self._ask("decision_function", X))

    def rules(self, decimals: int = 3) -> str:
        """The tree as text, with the features' names and thresholds in their own units."""
        check_is_fitted(self)
        if not isinstance(self.estimator_, DecisionTreeClassifier):
            raise ValueError(f"rules need estimator='tree', got {self.estimator!r}")
        tree = copy.deepcopy(self.estimator_)
        if isinstance(self.estimator, str):
            used = np.maximum(tree.tree_.feature, 0)
            tree.tree_.threshold[:] = tree.tree_.threshold * self.scale_[used] + self.center_[used]
        return export_text(
            tree,
            feature_names=self.features_.get_feature_names_out(),
            class_names=[str(label) for label in self.classes_],
            max_depth=tree.get_depth(),
            decimals=decimals,
        )

    def _stored_attributes(self) -> dict[str, Any]:
        state = super()._stored_attributes()
        if _is_cuml(state.get("estimator_")):  # so that it opens without a GPU
            state["estimator_"] = state["estimator_"].as_sklearn()
            if _is_cuml(state["estimator"]):
                state["estimator"] = clone(state["estimator_"])
        return state

    def _new_estimator(self) -> Any:
        if hasattr(self.estimator, "fit"):
            return clone(self.estimator)
        seed = int(check_random_state(self.random_state).randint(2**31))
        if check_choice("estimator", self.estimator, ("forest", "tree", "cuml")) == "tree":
            return pruned_tree(len(self.classes_), seed)
        # Most slots are 0 in any one series, so a split needs more to choose from than usual.
        shared = {
            "n_estimators": _TREES,
            "max_features": 0.3,
            "class_weight": "balanced",
            "random_state": seed,
        }
        if self.estimator == "forest":
            return RandomForestClassifier(
                **shared,
                criterion="entropy",
                oob_score=len(self.classes_) > 1,
                n_jobs=thread_count(),
            )
        try:
            from cuml.ensemble import RandomForestClassifier as CumlForest
        except ImportError as error:
            raise ImportError(
                "estimator='cuml' needs cuML and an NVIDIA GPU: run `pip install cuml-cu13`, or "
                "use environment.yml with conda. estimator='forest' runs anywhere."
            ) from error
        return CumlForest(**shared, split_criterion="entropy", output_type="numpy")

    def _trust(self, estimator: Any, table: np.ndarray, codes: np.ndarray) -> float:
        """From cases that the trees had not seen. The features are learned without labels."""

        def shares(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            return clone(estimator).fit(table[train], codes[train]).predict_proba(table[test])

        if not isinstance(self.estimator, str) or self._on_cuml or len(self.classes_) == 1:
            return 1.0
        if self.estimator == "forest":
            return trust_in(vars(estimator).pop("oob_decision_function_"), codes)
        return cross_validated_trust(codes, len(self.classes_), shares)

    def _prepares_input(self) -> bool:
        """Whether the estimator sees scaled features, and positions in ``classes_`` as labels."""
        return isinstance(self.estimator, str) or self._on_cuml

    def _for_estimator(self, estimator: Any, backend: Backend, table: Array) -> Array:
        if self._prepares_input():
            table = (table - backend.asarray(self.center_)) / backend.asarray(self.scale_)
            table = backend.xp.astype(backend.xp.clip(table, -1e30, 1e30), backend.xp.float32)
        return table if _is_cuml(estimator) else to_host(table)

    def _ask(self, method: str, X: Any) -> np.ndarray:
        series: Collection = self._later_input(X)
        with place(X, series.source, self.features_._work(series)) as placement:
            table = self.features_._extract(placement.backend, series)
            table = self._for_estimator(self.estimator_, placement.backend, table)
            return to_host(getattr(self.estimator_, method)(table))


def _is_cuml(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("cuml.")
