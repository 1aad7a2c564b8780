"""What the estimators share: taking collections, and remembering their shape."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from gpufx._joblib import carry_settings
from gpufx.inputs.arrays import Array
from gpufx.inputs.collection import Collection, as_collection, is_one_series
from gpufx.storage import state

Fit = TypeVar("Fit", bound=Callable[..., Any])


def whole_or_unfitted(fit: Fit) -> Fit:
    """A fit that fails leaves nothing of itself, or of an earlier fit, to predict with."""

    @wraps(fit)
    def guarded(self: "SeriesEstimator", *args: Any, **kwargs: Any) -> Any:
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            for name in [name for name in vars(self) if name.endswith("_")]:
                delattr(self, name)
            raise

    return cast(Fit, guarded)


class SeriesEstimator(BaseEstimator):
    """After a fit: ``n_channels_``, ``n_features_in_`` (the longest length) and ``unequal_``."""

    _takes_any_length = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        carry_settings(cls)

    def __reduce_ex__(self, protocol: Any) -> Any:
        name = state.public_name(type(self))  # a user's subclass has none
        if name is None:
            return super().__reduce_ex__(protocol)
        return state.blank, (name,), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return state.pack(self._stored_attributes())

    def __setstate__(self, stored: dict[str, Any]) -> None:
        self.__dict__.update(state.unpack(type(self), stored))

    def _stored_attributes(self) -> dict[str, Any]:
        return dict(vars(self))

    def _fit_input(self, X: Any) -> Collection:
        series = _as_cases(X)
        validate_data(self, X, skip_check_array=True, ensure_2d=False)
        self._fit_collection(series)
        return series

    def _fit_collection(self, series: Collection) -> None:
        self.n_channels_, self.n_features_in_ = series.channels, series.longest
        self.unequal_ = series.unequal

    def _later_input(self, X: Any) -> Collection:
        check_is_fitted(self)
        series, name = _as_cases(X), type(self).__name__
        if series.channels != self.n_channels_:
            raise ValueError(
                f"X has {series.channels} channels, but {name} was fitted on {self.n_channels_}"
            )
        other = series.lengths[series.lengths != self.n_features_in_]
        if other.size and not (self._takes_any_length or self.unequal_):
            raise ValueError(
                f"X has {other[0]} features, but {name} is expecting {self.n_features_in_} "
                "features as input: series must have the length of those it was fitted on"
            )
        if not other.size:
            validate_data(self, X, skip_check_array=True, ensure_2d=False, reset=False)
        return series

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class SeriesTransformer(TransformerMixin, SeriesEstimator):
    channel_names: Sequence[str] | None
    _dtype: type = np.float64

    def transform(self, X: Any) -> Array:
        """The features (cases, features) of a collection; a Dask array stays lazy."""
        if type(X).__module__.startswith("dask.array"):
            check_is_fitted(self)
            return _lazily(self, X)
        return self._transform(X, self._later_input(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A readable name for each feature. `input_features` would name samples, and is unused."""
        check_is_fitted(self)
        names = [
            prefix + name
            for channel, prefix in enumerate(self._channel_prefixes())
            for name in self._channel_features(channel)
        ]
        return np.array(names, dtype=object)

    def _fit_collection(self, series: Collection) -> None:
        super()._fit_collection(series)
        self._channel_prefixes()

    def _channel_prefixes(self) -> list[str]:
        labels = channel_labels(self.channel_names, self.n_channels_)
        if self.channel_names is not None:
            return [f"{name}, " for name in labels]
        return [f"channel {number}, " for number in labels] if len(labels) > 1 else [""]

    def _channel_features(self, channel: int) -> list[str]:
        raise NotImplementedError

    def _transform(self, X: Any, series: Collection) -> Array:
        raise NotImplementedError


def channel_labels(names: Sequence[str] | None, count: int) -> list[Any]:
    """The user's names, else the channels' numbers."""
    if names is None:
        return list(range(count))
    if isinstance(names, str) or len(names) != count or len(set(names)) != count:
        raise ValueError(f"channel_names must be {count} different names, got {names!r}")
    return list(names)


def _as_cases(X: Any) -> Collection:
    series = as_collection(X)
    if len(series.lengths) == 1 and is_one_series(X):
        raise ValueError(
            "X must be a collection of series, got one series. Reshape your data with X[None]"
        )
    return series


def _lazily(transformer: SeriesTransformer, X: Any) -> Any:
    from gpufx.backend.cluster import in_dask_task

    def block(values: Array) -> Array:
        if not values.shape[0]:
            return np.empty((0, width), transformer._dtype, like=values)
        with in_dask_task():
            return transformer._transform(values, transformer._later_input(values))

    X = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
    width = len(transformer.get_feature_names_out())
    meta: np.ndarray = np.empty((0, 0), transformer._dtype)
    return X.map_blocks(
        block, chunks=(X.chunks[0], (width,)), drop_axis=list(range(2, X.ndim)), meta=meta
    )
