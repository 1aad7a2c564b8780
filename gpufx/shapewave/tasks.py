"""What differs between learning classes and learning numbers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from gpufx.shapewave.calibration import class_factors, target_factors


@dataclass(frozen=True, eq=False)
class _Task:
    labels: np.ndarray  # (cases,) positions among the classes, or (cases, targets)
    weights: np.ndarray | None = None

    def of_rows(self, rows: np.ndarray, weights: np.ndarray) -> Self:
        return replace(self, labels=self.labels[rows], weights=weights / weights.mean())


@dataclass(frozen=True, eq=False, kw_only=True)
class Classes(_Task):
    """The experts learn at the landmarks' shares of the classes; the bias moves to the user's."""

    class_weights: np.ndarray  # (classes,)
    penalties: ClassVar = np.array([0.003])  # choosing among more gained nothing
    floor: ClassVar = 0.0

    @property
    def strata(self) -> np.ndarray:
        return self.labels

    @cached_property
    def targets(self) -> np.ndarray:
        classes = len(self.class_weights)
        return (self.labels[:, None] == np.arange(classes)) - 1 / classes

    def case_weights(self, landmarks: np.ndarray) -> np.ndarray:
        totals, counts = self._totals(landmarks)
        weights = self.weights * (counts / totals)[self.labels]
        return weights / weights.mean()

    def join(
        self, scores: np.ndarray, rows: np.ndarray, weights: np.ndarray, landmarks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The experts' factors (E, P) and the bias, from held-out `scores` (E, P, rows, T)."""
        totals, counts = self._totals(landmarks)
        factors, prior = class_factors(scores[:, 0], self.labels[rows], weights, np.log(counts))
        wanted = np.maximum(totals * self.class_weights, 1e-300)
        bias = np.log(wanted) + (prior - 1) * np.log(counts)
        return factors[:, None], bias - bias.max()

    def in_units(self, duals: np.ndarray) -> np.ndarray:
        return duals

    def _totals(self, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each class's weight in all, and its landmarks. Neither is 0, for the logarithms."""
        classes = len(self.class_weights)
        totals = np.bincount(self.labels, self.weights, classes)
        counts = np.bincount(self.labels[landmarks], minlength=classes)
        return np.maximum(totals, 1e-300), np.maximum(counts, 1)


@dataclass(frozen=True, eq=False)
class Numbers(_Task):
    penalties: ClassVar = np.array([0.003, 0.1, 1.0])  # from clean targets to noisy ones
    # A feature that does not follow a target in a straight line may still tell of it.
    floor: ClassVar = 2.0

    @cached_property
    def _units(self) -> tuple[np.ndarray, np.ndarray]:
        mean = np.average(self.labels, axis=0, weights=self.weights)
        spread = np.sqrt(np.average((self.labels - mean) ** 2, axis=0, weights=self.weights))
        return mean, np.where(spread > 0, spread, 1.0)

    @cached_property
    def targets(self) -> np.ndarray:
        return (self.labels - self._units[0]) / self._units[1]

    @cached_property
    def strata(self) -> np.ndarray:
        """Tenths of the first target, or fewer so that each has five cases."""
        count = len(self.labels)
        ranks = np.argsort(np.argsort(self.labels[:, 0], kind="stable"))
        return ranks * min(max(count // 5, 1), 10) // count

    def case_weights(self, landmarks: np.ndarray) -> np.ndarray:
        assert self.weights is not None
        return self.weights

    def join(
        self, scores: np.ndarray, rows: np.ndarray, weights: np.ndarray, landmarks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return target_factors(scores, self.targets[rows], weights), self._units[0]

    def in_units(self, duals: np.ndarray) -> np.ndarray:
        return duals * self._units[1]


Task = Classes | Numbers
