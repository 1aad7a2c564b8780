"""Whether classes differ by amplitude or by frequency modulation, read from scale searches."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufx.inputs.arrays import to_host
from gpufx.wavelet.search import ScaleSearch

if TYPE_CHECKING:
    import pandas as pd

_CONSISTENT = 2 / 3  # of the settings
_MEANINGS = {
    "FM": "the classes differ by frequency modulation",
    "AM": "the classes differ by amplitude modulation",
    "mixed": "neither amplitude nor frequency modulation alone stands out",
}


def summarise(search: ScaleSearch, omega0: float, voices: int, chance: float) -> dict[str, Any]:
    """One row of the report's table. Periods are (shortest, longest), in samples."""
    periods, ranges = to_host(search.periods), to_host(search.ranges)

    def span(indices: Any) -> tuple[float, float]:
        return float(periods[indices[0]]), float(periods[indices[1] - 1])

    row: dict[str, Any] = {"omega0": omega0, "voices": voices, "cws_error": search.best.error}
    for term, cell, within in (
        ("cwpv", search.best_cwpv, search.best.cwpv_range),
        ("cwed", search.best_cwed, search.best.cwed_range),
    ):
        alone = cell.cwpv_range or cell.cwed_range
        # The best range is the widest of its equals, so single scales say more about where.
        single = to_host(getattr(search, term))[ranges[:, 1] - ranges[:, 0] == 1]
        row |= {
            f"{term}_error": cell.error,
            f"{term}_range": alone,
            f"{term}_periods": span(alone),
            f"{term}_peak_error": float(single.min()),
            f"{term}_peak_periods": span(_valley(single, chance)),
            f"cws_{term}_range": within,
            f"cws_{term}_periods": span(within),
        }
    return row


def _valley(errors: np.ndarray, chance: float) -> tuple[int, int]:
    """The run of scales around the best that lose at most a fifth of its gain over chance."""
    best = int(errors.argmin())
    poor = np.flatnonzero(errors > errors[best] + max(chance - errors[best], 0) / 5)
    return int(poor[poor < best].max(initial=-1)) + 1, int(
        poor[poor > best].min(initial=len(errors))
    )


@dataclass(frozen=True, eq=False)
class ModulationReport:
    """What separates the classes, by cross-validation on the training set.

    Attributes
    ----------
    verdict : "FM", "AM" or "mixed".
    errors : the least error of "cws", "cwpv" and "cwed", as a mean over the settings.
    periods : for "FM" and "AM", the band whose scales each separate the classes best on their own.
    chance : the error of always answering the commonest class.
    table : one row for each central frequency and number of voices. Its periods are in samples.
    """

    verdict: str
    errors: dict[str, float]
    periods: dict[str, tuple[float, float]]
    chance: float
    table: "pd.DataFrame" = field(repr=False)

    @classmethod
    def from_rows(cls, rows: list[dict[str, Any]], chance: float, dt: float) -> "ModulationReport":
        import pandas as pd

        table = pd.DataFrame(rows)
        errors = {term: float(table[f"{term}_error"].mean()) for term in ("cws", "cwpv", "cwed")}
        verdict, periods = "mixed", {}
        for name, term, other in ("FM", "cwpv", "cwed"), ("AM", "cwed", "cwpv"):
            wins = (table[f"{term}_error"] < table[f"{other}_error"]).mean()
            if wins >= _CONSISTENT - 1e-9 and errors[term] < (errors["cws"] + errors[other]) / 2:
                verdict = name
            low, high = table[f"{term}_peak_periods"][table[f"{term}_peak_error"].idxmin()]
            periods[name] = low * dt, high * dt
        return cls(verdict, errors, periods, chance, table)

    def __str__(self) -> str:
        lines = [f"{self.verdict}: {_MEANINGS[self.verdict]}."]
        for name, term in ("FM", "cwpv"), ("AM", "cwed"):
            low, high = self.periods[name]
            band = f"period {low:.3g}" if low == high else f"periods {low:.3g} to {high:.3g}"
            lines.append(
                f"  {name} alone ({term.upper()}): error {self.errors[term]:.3f}, best at {band}"
            )
        lines.append(f"  Both (CWS): error {self.errors['cws']:.3f}; chance {self.chance:.3f}")
        return "\n".join(lines)
