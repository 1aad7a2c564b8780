"""The shape and wavelet profiles as transformers."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from gpufx.backend import place
from gpufx.backend.limits import require_memory
from gpufx.features.base import SeriesTransformer, whole_or_unfitted
from gpufx.inputs.arrays import Array
from gpufx.inputs.collection import Collection
from gpufx.profiles.catalogue import catalogue, names
from gpufx.profiles.definition import full_profile
from gpufx.profiles.extraction import Standard, extract, profile_work


class _Profile(SeriesTransformer):
    _left_out: ClassVar[dict[str, Any]]  # of the full profile
    _dtype = np.float32

    def __init__(self, *, channel_names: Sequence[str] | None = None) -> None:
        self.channel_names = channel_names

    @whole_or_unfitted
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the length, and each channel's mean and deviation."""
        self.length_, self.center_, self.unit_ = Standard.of(self._fit_input(X))
        self.profile_ = full_profile(self.length_)._replace(**self._left_out)
        return self

    def _transform(self, X: Any, series: Collection) -> Array:
        rows = len(series.lengths) * series.channels
        with place(X, series.source, profile_work(self.profile_, rows)) as placement:
            backend, xp = placement.backend, placement.backend.xp
            size = 4 * rows * len(catalogue(self.profile_).group)
            require_memory(
                backend, size, f"the profiles of {rows:,} series", "pass fewer at a time"
            )
            values = Standard(
                self.length_, *map(backend.asarray, (self.center_, self.unit_))
            ).apply(backend.asarray(series.resampled(self.length_)))
            table = extract(backend, xp.reshape(values, (rows, -1)), self.profile_)
            table = xp.reshape(table, (len(series.lengths), -1))
            if self.unequal_:
                lengths = backend.asarray(series.lengths[:, None].astype(np.float32))
                table = xp.concat([table, lengths], axis=1)
            return placement.export(table)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A readable name for each feature."""
        found = super().get_feature_names_out()
        return np.append(found, "length") if self.unequal_ else found

    def _channel_features(self, channel: int) -> list[str]:
        return names(self.profile_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class ShapeProfile(_Profile):
    """How well, how strongly and how often each shape fits windows of up to 14 lengths.

    Features are float32, in training deviations from the training mean. Series of unequal length
    are resampled to the median, and their length becomes a feature.

    Parameters
    ----------
    channel_names : sequence of str, optional

    Attributes
    ----------
    length_ : int
    center_, unit_ : (channels, 1) the training mean and deviation.
    profile_ : the definition of the features, which a stored transformer keeps.

    Examples
    --------
    >>> X, _ = gpufx.datasets.make_cylinder_bell_funnel(6, random_state=0)
    >>> gpufx.ShapeProfile().fit(X).get_feature_names_out()[1]
    'mean fit of straight rise over 4, part 1 of 3'
    """

    _left_out: ClassVar = {"wavelets": ()}


class WaveletProfile(_Profile):
    """The amplitude, extremes, asymmetry and steadiness of oscillations, at two periods an octave.

    Parameters, attributes and units are those of `ShapeProfile`.

    Examples
    --------
    >>> X, _ = gpufx.datasets.make_cylinder_bell_funnel(6, random_state=0)
    >>> gpufx.WaveletProfile().fit(X).get_feature_names_out()[0]
    'mean amplitude of pulse at period 2.5'
    """

    _left_out: ClassVar = {"windows": ()}
