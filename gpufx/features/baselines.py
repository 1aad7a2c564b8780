"""The thesis's statistical extractors. They are cheap, and run on the host."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gpufx._parameters import check_choice, check_integer
from gpufx.backend import export_like
from gpufx.backend.host import map_parts
from gpufx.features.base import SeriesTransformer, whole_or_unfitted
from gpufx.inputs.arrays import Array, as_series, to_host
from gpufx.inputs.collection import Collection
from gpufx.structure.choice.knee import knee


class IdentityFeatures(SeriesTransformer):
    """The samples themselves, brought to one length.

    Parameters
    ----------
    length : {"pad", "truncate"}
        Learn the longest or the shortest training length. Later series are padded with zeros or
        cut to it.
    channel_names : sequence of str, optional

    Attributes
    ----------
    length_ : int

    Examples
    --------
    >>> gpufx.IdentityFeatures().fit_transform([[1, 2, 3], [4, 5]])
    array([[1., 2., 3.],
           [4., 5., 0.]])
    """

    _takes_any_length = True

    def __init__(self, length: str = "pad", *, channel_names: Sequence[str] | None = None) -> None:
        self.length = length
        self.channel_names = channel_names

    @whole_or_unfitted
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the length, and which components to keep."""
        padded = check_choice("length", self.length, ("pad", "truncate")) == "pad"
        series = self._fit_input(X)
        self._learn(series, int(series.lengths.max() if padded else series.lengths.min()))
        return self

    def inverse_transform(self, X: Any) -> Array:
        """The series that features stand for: (cases, length_), or (cases, channels, length_)."""
        check_is_fitted(self)
        features, width = to_host(as_series(X)), len(self.get_feature_names_out())
        if features.ndim != 2 or features.shape[1] != width:
            raise ValueError(f"X must be (cases, {width}) features, got {features.shape}")
        series = self._decode(features)
        return export_like(X, series[:, 0] if self.n_channels_ == 1 else series)

    def _transform(self, X: Any, series: Collection) -> Array:
        return export_like(X, series.padded(self.length_).reshape(len(series.lengths), -1))

    def _learn(self, series: Collection, length: int) -> None:
        self.length_ = length

    def _decode(self, features: np.ndarray) -> np.ndarray:
        return features.reshape(len(features), self.n_channels_, -1).copy()

    def _channel_features(self, channel: int) -> list[str]:
        return [f"sample {k + 1}" for k in range(self.length_)]


class _RankedFeatures(IdentityFeatures):
    """Keeps the components of an orthogonal transform that are largest in the training set."""

    def __init__(
        self,
        n_components: int | str = "knee",
        length: str = "pad",
        *,
        channel_names: Sequence[str] | None = None,
    ) -> None:
        super().__init__(length, channel_names=channel_names)
        self.n_components = n_components

    def _learn(self, series: Collection, length: int) -> None:
        self.length_ = 1 << (
            (length - 1).bit_length() if self.length == "pad" else length.bit_length() - 1
        )
        weights = self._energy_weights()
        if isinstance(self.n_components, str):
            check_choice("n_components", self.n_components, ("knee",))
        elif check_integer("n_components", self.n_components) > len(weights):
            raise ValueError(
                f"n_components={self.n_components} is above the {len(weights)} components of "
                f"series brought to {self.length_} samples"
            )
        self.components_ = []
        for largest, sums, squares in np.stack(self._map(self._moments, series), axis=2):
            # Rounded, so that equal magnitudes keep their order at any scale of the data.
            shares = largest / (largest.max() or 1.0)
            order = np.argsort(-(sums * shares).sum(axis=0).round(12), kind="stable")
            energies = weights * (squares * shares**2).sum(axis=0)
            dropped = np.cumsum(energies[order][:0:-1])[::-1]
            count = (
                knee(np.r_[dropped, 0]) + 1 if self.n_components == "knee" else self.n_components
            )
            self.components_.append(order[: int(count)])

    def _transform(self, X: Any, series: Collection) -> Array:
        return export_like(X, np.concatenate(self._map(self._encode, series)))

    def _map(self, function: Callable[[np.ndarray], np.ndarray], series: Collection) -> list[Any]:
        series.require_room(self.length_, "padded")
        return map_parts(lambda part: function(part.padded(self.length_)), series, self.length_)

    def _moments(self, values: np.ndarray) -> np.ndarray:
        """(channels, 3, components): the largest magnitude; and in that unit, sums and squares."""
        sizes = np.abs(self._analyse(values))
        largest = sizes.max(axis=(0, 2))[:, None]
        sizes /= np.where(largest > 0, largest, 1.0)
        moments = largest, sizes.sum(axis=0), (sizes**2).sum(axis=0)
        return np.stack(np.broadcast_arrays(*moments), axis=1)

    def _encode(self, values: np.ndarray) -> np.ndarray:
        components = self._analyse(values) * self._feature_factors()
        kept = np.hstack([components[:, c, chosen] for c, chosen in enumerate(self.components_)])
        return np.ascontiguousarray(kept).view(np.float64)

    def _decode(self, features: np.ndarray) -> np.ndarray:
        blank = self._analyse(np.zeros((len(features), self.n_channels_, self.length_)))
        channels = np.repeat(range(self.n_channels_), [len(c) for c in self.components_])
        blank[:, channels, np.concatenate(self.components_)] = np.ascontiguousarray(features).view(
            blank.dtype
        )
        return self._synthesise(blank / self._feature_factors())

    def _energy_weights(self) -> np.ndarray:
        """What each component's squared magnitude adds to the error when it is dropped."""
        return np.ones(self.length_)

    def _feature_factors(self) -> np.ndarray:
        return np.ones(1)

    def _analyse(self, values: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _synthesise(self, components: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class FourierFeatures(_RankedFeatures):
    """The pair (a, b) of a cos + b sin for the frequencies that are largest in the training set.

    Parameters
    ----------
    n_components : int or "knee"
        How many frequencies to keep; "knee" stops at the knee of the reconstruction error.
    length : {"pad", "truncate"}
        As in `IdentityFeatures`, then rounded up or down to a power of two.
    channel_names : sequence of str, optional

    Attributes
    ----------
    length_ : int
    components_ : for each channel, the kept frequencies in cycles a series, largest first.

    Examples
    --------
    >>> gpufx.FourierFeatures(2).fit_transform([[1, 2, 3, 6, 12, 24, 5, 5, 5, 5]]).round(4)
    array([[ 4.25  ,  0.    , -2.4617,  5.7673]])
    """

    def _energy_weights(self) -> np.ndarray:
        return np.where(2 * np.arange(self.length_ // 2 + 1) % self.length_, 2, 1) / self.length_

    def _feature_factors(self) -> np.ndarray:
        return self._energy_weights()

    def _analyse(self, values: np.ndarray) -> np.ndarray:
        return np.fft.rfft(values).conj() + 0j  # adding 0 turns -0 into 0

    def _synthesise(self, components: np.ndarray) -> np.ndarray:
        return np.fft.irfft(components.conj(), self.length_)

    def _channel_features(self, channel: int) -> list[str]:
        return [
            f"frequency {j} {part}" for j in self.components_[channel] for part in ("cos", "sin")
        ]


class WaveletFeatures(_RankedFeatures):
    """The periodic Daubechies-4 coefficients that are largest in the training set.

    Parameters and attributes are those of `FourierFeatures`. Components count from coarse to
    fine, starting with the two smooth coefficients.

    Examples
    --------
    >>> gpufx.WaveletFeatures(2).fit_transform([[1, 2, 3, 6, 12, 24, 5, 5, 5, 5]]).round(1)
    array([[22.9, 17. ]])
    """

    def _analyse(self, values: np.ndarray) -> np.ndarray:
        import pywt

        details = []
        while values.shape[-1] > 2:  # the roll aligns PyWavelets' filters with the thesis's
            values, detail = pywt.dwt(np.roll(values, -1, axis=-1), "db2", "periodization")
            details.append(detail)
        return np.concatenate([values, *details[::-1]], axis=-1)

    def _synthesise(self, components: np.ndarray) -> np.ndarray:
        import pywt

        values = components[..., :2]
        while (size := values.shape[-1]) < self.length_:
            detail = components[..., size : 2 * size]
            values = np.roll(pywt.idwt(values, detail, "db2", "periodization"), 1, axis=-1)
        return values

    def _channel_features(self, channel: int) -> list[str]:
        levels = [(int(j), 1 << max(int(j).bit_length() - 1, 0)) for j in self.components_[channel]]
        return [
            f"smooth {j + 1}" if j < 2 else f"detail {j - size + 1} of {size}" for j, size in levels
        ]
