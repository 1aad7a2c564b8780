"""What columns are commonly called."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


COUNTERS = _words("id index row no nr record rec recnum scan seq line unnamed") | {""}
CODES = _words("id site station code serial device sensor channel")
CASE_NAMES = COUNTERS | _words("case sample specimen subject patient participant trial name file")
LABELS = _words("label labels class target y category")
CLOCKS = _words("time timestamp datetime date zeit datum fecha")
# These may name a signal too, so they count as time only if the values keep one direction.
TIMES = CLOCKS | _words(
    "t ts epoch elapsed sample step frame s ms sec second seconds minute minutes hour hours "
    "day days week month quarter year years yr"
)
CALENDAR = {
    **dict.fromkeys(_words("year yr yy yyyy jahr"), "year"),
    **dict.fromkeys(_words("month mon mo mm monat"), "month"),
    **dict.fromkeys(_words("day dy dd tag"), "day"),
    **dict.fromkeys(_words("hour hr hh"), "hour"),
    **dict.fromkeys(_words("minute mn"), "minute"),
    **{name: name for name in ("quarter", "doy", "second")},
}
UNITS = _words(
    "s ms us ns sec second seconds min h m mm cm km ft in v mv volt volts a ma amp ampere n kn pa "
    "hpa kpa mbar bar psi c k f degc degf deg hz g kg w kw kwh ppm rpm db ts rn avg smp tot max "
    "utc yr mo dy hr mn"
)
MONTHS = tuple("jan feb mar apr may jun jul aug sep oct nov dec".split())  # noqa: SIM905


def key_word(name: str) -> str:
    """The first word of a column's name, in lower case."""
    return "".join(re.findall(r"[^\W\d_]+", name.lower())[:1])


def is_named(name: str, words: frozenset[str]) -> bool:
    """Whether the name starts or ends with one of the words. A numbered one names a sample."""
    parts = re.findall(r"[^\W\d_]+", name.lower()) or [""]
    numbered = name[-1:].isdigit() and parts[0] != "unnamed"
    return not numbered and (parts[0] in words or parts[-1] in words)
