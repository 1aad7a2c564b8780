"""What the wavelet results share: their axes, and the labels of their input."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from gpufx.inputs.arrays import Array, namespace, to_host
from gpufx.inputs.layout import Layout
from gpufx.wavelet.filter_bank import FilterBank
from gpufx.wavelet.mothers import Morlet

if TYPE_CHECKING:
    import xarray as xr


class Labels(NamedTuple):
    layout: Layout = Layout()
    along_time: Any = None  # the input's index
    unit: str | None = None
    by_frequency: bool = False  # whether the user thinks in frequencies, not periods
    step: int = 1  # samples that one column stands for


@dataclass(frozen=True, eq=False)
class WaveletResult:
    _bank: FilterBank = field(repr=False)
    scales: Array = field(repr=False)
    periods: Array = field(repr=False)
    coi: Array = field(repr=False)
    _labels: Labels = field(default=Labels(), repr=False, kw_only=True)
    _maps: ClassVar[tuple[str, ...]]  # the attributes by period and time

    @property
    def frequencies(self) -> Array:
        """(S,) cycles in one `unit`: hertz, if that is seconds."""
        return 1 / self.periods

    @property
    def unit(self) -> str | None:
        """That of periods and lags, such as "days"; None if it is that of your own numbers."""
        return self._labels.unit

    @property
    def times(self) -> Any:
        """Where each column starts: the input's index, else multiples of `dt`."""
        index, step = self._labels.along_time, self._labels.step
        return np.arange(0, self._bank.n, step) * self._bank.dt if index is None else index[::step]

    @property
    def names(self) -> Any:
        """The names of a labelled input's series, else None."""
        return self._labels.layout.names

    def to_xarray(self) -> "xr.Dataset":
        """The maps by series, period and time, with the input's coordinates. It needs xarray."""
        import xarray as xr

        layout, unit = self._labels.layout, {"units": self.unit} if self.unit else {}
        maps = {name: to_host(getattr(self, name)) for name in self._maps}
        count = next(iter(maps.values())).ndim - 2
        *leading, time = layout.dims or ("time",)
        coords = dict(layout.coords or {})
        if len(leading) != count:
            leading = ["series" if k == 0 else f"series_{k}" for k in range(count)]
            coords = {} if layout.names is None else {leading[-1]: np.asarray(layout.names)}
        times = self.times
        coords |= {
            time: times.rename(time) if hasattr(times, "rename") else times,
            "period": ("period", to_host(self.periods), unit),
            "frequency": ("period", to_host(self.frequencies)),
            "scale": ("period", to_host(self.scales)),
            "coi": (time, to_host(self.coi), unit),
        }
        return xr.Dataset(
            {name: ((*leading, "period", time), values) for name, values in maps.items()},
            coords,
            {} if layout.name is None else {"name": layout.name},
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        bank = state["_bank"]
        if isinstance(bank.wavelet, int | float):  # release 0.1.0 stored omega0 there
            state = state | {"_bank": bank._replace(wavelet=Morlet(bank.wavelet))}
        vars(self).update(state)


def angle(real: Array, imaginary: Array) -> Array:
    return namespace(real).atan2(imaginary + 0.0, real)  # adding 0 turns -pi into pi
