"""Whether classes differ by amplitude or by frequency modulation, read from scale searches."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufx.inputs.arrays import to_host
from gpufx.wavelet.search import ScaleSearch

if TYPE_CHECKING:
    import pandas as pd

_CONSISTENT = 2 / 3  # of the settings
_LEVEL = 0.01  # the most that chance may give a verdict
_DEPENDENCE = 1.5  # cases that count as one, since neighbours are right or wrong together
_MEANINGS = {
    "FM": "the classes differ by frequency modulation",
    "AM": "the classes differ by amplitude modulation",
    "mixed": "neither amplitude nor frequency modulation alone stands out",
    "none": "no range of scales separates the classes better than chance",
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
    verdict : "FM", "AM", "mixed", or "none" if no error is lower than a search of noise would find.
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

    def __str__(self) -> str:
        lines = [f"{self.verdict}: {_MEANINGS[self.verdict]}."]
        for name, term in ("FM", "cwpv"), ("AM", "cwed"):
            low, high = self.periods[name]
            band = f"period {low:.3g}" if low == high else f"periods {low:.3g} to {high:.3g}"
            where = f", best at {band}" * (self.verdict != "none")
            lines.append(f"  {name} alone ({term.upper()}): error {self.errors[term]:.3f}{where}")
        lines.append(f"  Both (CWS): error {self.errors['cws']:.3f}; chance {self.chance:.3f}")
        return "\n".join(lines)


def report_of(
    rows: list[dict[str, Any]], chance: float, count: int, scales: int, dt: float
) -> ModulationReport:
    """From the summaries of searches over `count` series, with so many `scales` in all."""
    import pandas as pd

    table = pd.DataFrame(rows)
    errors = {term: float(table[f"{term}_error"].mean()) for term in ("cws", "cwpv", "cwed")}
    # Ranges overlap, so a term has about as many separate tries as scales; both have their pairs.
    tries = {"cwpv": 2 * scales, "cwed": 2 * scales, "cws": scales**2}
    real = {
        term: tries[term] * _chance_of(table[f"{term}_error"].min(), chance, count) <= _LEVEL
        for term in tries
    }
    verdict, periods = "mixed" if any(real.values()) else "none", {}
    for name, term, other in ("FM", "cwpv", "cwed"), ("AM", "cwed", "cwpv"):
        wins = (table[f"{term}_error"] < table[f"{other}_error"]).mean()
        leads = wins >= _CONSISTENT - 1e-9 and errors[term] < (errors["cws"] + errors[other]) / 2
        verdict = name if leads and real[term] else verdict
        low, high = table[f"{term}_peak_periods"][table[f"{term}_peak_error"].idxmin()]
        periods[name] = low * dt, high * dt
    return ModulationReport(verdict, errors, periods, chance, table)


def _chance_of(error: float, chance: float, count: int) -> float:
    """That one try errs so little: the binomial tail, for a count that need not be whole."""
    from scipy.special import betainc

    cases = count / _DEPENDENCE
    return (
        float(betainc(cases * (1 - error), cases * error + 1, 1 - chance)) if error < chance else 1
    )
