"""The .ts and .arff formats of the time-series classification archives."""

import io
import re
from typing import Any

import numpy as np

from gpufx.io import names
from gpufx.io.cases import Cases
from gpufx.io.cells import to_numbers
from gpufx.io.labels import as_labels, as_targets
from gpufx.io.text import FileError

_STAMPED = re.compile(r"\([^(),]*,([^(),]*)\)")


def parse_ts(text: str) -> Cases:
    tags: dict[str, list[str]] = {}
    cases: list[np.ndarray] = []
    labels = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line or line[0] in "#%":
            continue
        if "data" not in tags:
            name, *values = line.split()
            tags[name.lower().removeprefix("@")] = values
            continue
        flags = {name for name, values in tags.items() if values and values[0].lower() == "true"}
        parts = (_STAMPED.sub(r"\1", line) if "timestamps" in flags else line).split(":")
        if flags & {"classlabel", "targetlabel"}:
            labels.append(parts.pop().strip())
            declared = {label.lower() for label in tags.get("classlabel", [])[1:]}
            if not parts or not labels[-1] or (declared and labels[-1].lower() not in declared):
                raise FileError(f"line {number} does not end in a declared label; is it cut short?")
        channels = [part.split(",") for part in parts]
        expected = (
            len(cases[0]) if cases else int(next(iter(tags.get("dimensions", [])), len(parts)))
        )
        if len(channels) != expected:
            raise FileError(f"line {number} has {len(channels)} channels, not {expected}")
        lengths = sorted({len(channel) for channel in channels})
        if "equallength" in flags and tags.get("serieslength"):
            lengths = sorted({*lengths, int(tags["serieslength"][0])})
        if len(lengths) > 1:
            raise FileError(f"line {number} should have one length, but there are {lengths}")
        where = f"line {number}"
        cases.append(to_numbers(np.array(channels, dtype=object), lambda _, where=where: where))  # type: ignore[misc]
    if not labels:
        return Cases(cases, None)
    targets = "classlabel" not in flags
    y = as_targets(labels) if targets else as_labels(labels, tags["classlabel"][1:])
    return Cases(cases, y, None, "the end of each line")


def parse_arff(text: str) -> Cases:
    from scipy.io import arff

    lines = text.splitlines()
    source = io.StringIO("\n".join(line.strip() for line in lines))
    try:
        rows, meta = arff.loadarff(source)
    except (ValueError, IndexError, NotImplementedError, StopIteration, arff.ArffError) as error:
        number = source.getvalue().count("\n", 0, max(source.tell() - 1, 0)) + 1
        cause = "too few values; is it cut short?" if isinstance(error, IndexError) else error
        raise FileError(f"line {number}: {cause}") from None
    nominal = [name for name in meta.names() if meta[name][0] == "nominal"]
    named = [name for name in nominal or meta.names() if names.is_named(name, names.LABELS)]
    label = (named or nominal or meta.names())[-1]
    fields = [name for name in meta.names() if name != label and meta[name][0] == "numeric"]
    fields = [name for name in fields if name.lower() not in names.CASE_NAMES]
    if nested := [name for name in meta.names() if meta[name][0] == "relational"][:1]:
        X: Any = [np.array(cells.tolist(), dtype=np.float64) for cells in rows[nested[0]]]
    else:
        X = np.array(rows[fields].tolist(), dtype=np.float64).reshape(len(rows), 1, len(fields))
    unused = set(meta.names()) - {label, *(nested or fields)}
    y = as_labels(rows[label].astype(str), meta[label][1] or ())
    return Cases(
        X, y, None, f"attribute {label!r}", [f"left out {name!r}" for name in sorted(unused)]
    )
