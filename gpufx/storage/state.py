"""An estimator's state as versioned, plain data, which pickles and model files both carry.

Records are stored under the names here, so their classes may move. A change to a record's fields,
or to an estimator's attributes, needs a new FORMAT and a migration.
"""

import dataclasses
from functools import cache
from importlib import import_module
from typing import Any

import gpufx

FORMAT = 1
_FORMAT_KEY, _RECORD_KEY = "gpufx format", "gpufx record"
_RECORDS = {
    "profile": "profiles.definition.Profile",
    "family": "profiles.definition.Family",
    "window": "profiles.definition.Window",
    "wavelet": "profiles.definition.Wavelet",
    "measure": "profiles.definition.Measure",
    "standard": "profiles.extraction.Standard",
    "stretches": "profiles.stretches.Stretches",
    "relations": "profiles.relations.Relations",
    "embedding": "shapewave.embedding.Embedding",
    "scaling": "shapewave.embedding.Scaling",
    "cases": "shapewave.model.Cases",
    "model": "shapewave.model.Model",
    "jury": "wavelet.voting.Jury",
    "euclidean": "distances.metrics.Metric",
    "fft": "distances.metrics.FourierAmplitudes",
    "dtw": "distances.metrics.Warping",
    "cwpv": "distances.metrics.PhaseVariance",
    "cwed": "distances.metrics.AmplitudeDistance",
    "cws": "distances.metrics.Similarity",
    "cwpv1": "distances.metrics.Cwpv1",
    "cwpv2": "distances.metrics.Cwpv2",
    "cwpv2-half": "distances.metrics.Cwpv2Half",
}
_NAMES = {f"gpufx.{path}": name for name, path in _RECORDS.items()}


class NewerFormatError(ValueError):
    def __init__(self, found: Any) -> None:
        super().__init__(
            f"the model is stored in format {found}, and gpufx {gpufx.__version__} reads up to "
            f"format {FORMAT}; upgrade gpufx"
        )


def public_name(kind: type) -> str | None:
    """The name of one of gpufx's own classes."""
    name = kind.__name__
    return name if name in gpufx.__all__ and getattr(gpufx, name) is kind else None


def blank(name: str) -> Any:
    """An estimator that awaits its state. Pickles call this, so it keeps its name and place."""
    kind = getattr(gpufx, name)
    if not (isinstance(kind, type) and hasattr(kind, "_stored_attributes")):
        raise ValueError(f"{name!r} is no estimator")
    return object.__new__(kind)


def pack(attributes: dict[str, Any]) -> dict[str, Any]:
    return {_FORMAT_KEY: FORMAT, "attributes": _plain(attributes)}


def unpack(kind: type, stored: dict[str, Any]) -> dict[str, Any]:
    """The attributes of an estimator of this `kind`."""
    if _FORMAT_KEY not in stored:
        from gpufx.storage.migration import from_first_release

        return from_first_release(kind, dict(stored))
    if stored[_FORMAT_KEY] > FORMAT:
        raise NewerFormatError(stored[_FORMAT_KEY])
    return _rebuilt(stored["attributes"])


def _plain(value: Any) -> Any:
    kind = type(value)
    if kind in (list, tuple):
        return kind(map(_plain, value))
    if kind is dict:
        return {key: _plain(item) for key, item in value.items()}
    if name := _NAMES.get(f"{kind.__module__}.{kind.__name__}"):
        fields = getattr(kind, "_fields", None) or [f.name for f in dataclasses.fields(kind)]
        return {_RECORD_KEY: name} | {field: _plain(getattr(value, field)) for field in fields}
    return value


def _rebuilt(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_rebuilt, value))
    if type(value) is not dict:
        return value
    fields = {key: _rebuilt(item) for key, item in value.items()}
    return _record(fields.pop(_RECORD_KEY))(**fields) if _RECORD_KEY in fields else fields


@cache
def _record(name: str) -> type:
    module, _, kind = _RECORDS[name].rpartition(".")
    return getattr(import_module(f"gpufx.{module}"), kind)
