"""Class labels, folds and repeated series of a training set. All of it stays on the host."""

from typing import Any

import numpy as np

from gpufx.inputs.arrays import Array, to_host


def encode_labels(y: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each series' position among them."""
    labels = to_host(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.shape != (count,):
        raise ValueError(f"y must hold one label for each of {count} series, got {labels.shape}")
    try:
        missing = np.flatnonzero(
            ~np.isfinite(labels) if labels.dtype.kind == "f" else labels != labels
        )
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise ValueError(f"y has missing labels, or labels of mixed types: {error}") from error
    if missing.size:
        raise ValueError(f"y has {labels[missing[0]]} in place of a label for series {missing[0]}")
    return classes, codes.astype(np.int64)


def fold_numbers(cv: Any, labels: np.ndarray, groups: Any = None) -> np.ndarray:
    """The test fold of each series. Its candidates are the series of all other folds."""
    count = len(labels)
    if count < 2:
        raise ValueError(f"cross-validation needs at least 2 series, got n_samples={count}")
    if cv is None:
        if groups is not None:
            raise ValueError("groups needs a cv that uses them, such as LeaveOneGroupOut()")
        return np.arange(count)
    from sklearn.model_selection import check_cv

    folds = np.full(count, -1)
    rule = "cv must have test folds that partition the series, and train on all the others"
    splits = check_cv(cv, labels, classifier=True).split(np.zeros((count, 1)), labels, groups)
    for fold, split in enumerate(splits):
        train, test = (np.arange(count)[part] for part in split)
        if np.any(folds[test] >= 0):
            raise ValueError(f"{rule}; fold {fold} tests a series again")
        if not len(train) or not np.array_equal(np.sort(np.r_[train, test]), np.arange(count)):
            raise ValueError(f"{rule}; fold {fold} trains on {len(train)} and tests {len(test)}")
        folds[test] = fold
    if folds.min() < 0:
        raise ValueError(f"{rule}; series {folds.argmin()} is in none")
    return folds


def first_copies(series: Array) -> np.ndarray | None:
    """For each series the lowest index of an equal one; None if all differ."""
    seen: dict[bytes, int] = {}
    copies = [seen.setdefault((row + 0.0).tobytes(), i) for i, row in enumerate(to_host(series))]
    return None if len(seen) == len(copies) else np.array(copies, dtype=np.int64)
