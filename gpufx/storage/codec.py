"""Turns estimators into JSON and a list of arrays, and back. Only the types here can be made."""

import math
import sys
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseCrossValidator

from gpufx.storage import state, trees

_SEQUENCES: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


def encode(value: Any, arrays: list[np.ndarray], owner: str = "") -> Any:
    """JSON in which each object has one key, its type. It adds to `arrays`."""
    kind = type(value)

    def each(items: Any, owner: str = owner) -> list[Any]:
        return [encode(item, arrays, owner) for item in items]

    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return value if math.isfinite(value) else {"float": repr(value)}
    if kind is list:
        return each(value)
    if kind in _SEQUENCES.values():
        return {kind.__name__: each(value)}
    if kind is range:
        return {"range": [value.start, value.stop, value.step]}
    if kind is dict:
        return {"dict": list(map(each, value.items()))}
    if isinstance(value, np.generic):
        return {"scalar": encode(np.asarray(value), arrays)}
    if isinstance(value, np.ndarray) or hasattr(value, "to_numpy"):
        array = np.asarray(value)
        if array.dtype.hasobject:
            return {"objects": [list(array.shape), each(array.ravel())]}
        arrays.append(array)
        return {"array": len(arrays) - 1}
    if kind is np.random.RandomState:
        return {"random state": each(value.get_state())}
    if kind is trees.Tree:
        return {"tree": each(trees.parts_of(value))}
    if name := state.public_name(kind) if hasattr(kind, "_stored_attributes") else None:
        return {"gpufx": [name, *each([value.__getstate__()], name)]}
    if package := _package_of(kind):
        return {"sklearn": [package, kind.__name__, *each([value.__getstate__()], kind.__name__)]}
    what = f"{kind.__module__}.{kind.__qualname__}"
    raise TypeError(
        f"cannot store {f'{owner}, which holds a' if owner else 'a'} {what}: a model file takes "
        "gpufx's estimators, and those of scikit-learn that are plain data; use pickle for others"
    )


def decode(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, list):
        return [decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    content = decode(content, arrays)
    match kind:
        case "float":
            return float(content)
        case "range":
            return range(*content)
        case "dict":
            return dict(content)
        case "scalar":
            return content[()]
        case "array":
            return arrays[content]
        case "objects":
            return np.fromiter(content[1], object).reshape(content[0])
        case "random state":
            made = np.random.RandomState()
            made.set_state(tuple(content))
            return made
        case "tree":
            return trees.from_parts(*content)
        case "gpufx":
            return _with_state(state.blank(content[0]), content[1])
        case "sklearn":
            return _with_state(object.__new__(_sklearn_class(*content[:2])), content[2])
    return _SEQUENCES[kind](content)


def _package_of(kind: type) -> str | None:
    """The public package of scikit-learn that has this estimator or splitter."""
    root, package, *_ = *kind.__module__.split("."), ""
    public = getattr(sys.modules.get(f"sklearn.{package}"), kind.__name__, None) is kind
    plain = issubclass(kind, BaseEstimator | BaseCrossValidator)
    return package if root == "sklearn" and public and plain else None


def _sklearn_class(package: str, name: str) -> type:
    if package in import_module("sklearn").__all__:
        kind = getattr(import_module(f"sklearn.{package}"), name)
        if isinstance(kind, type) and _package_of(kind):
            return kind
    raise ValueError(f"sklearn.{package}.{name} is no estimator")


def _with_state(made: Any, stored: dict[str, Any]) -> Any:
    getattr(made, "__setstate__", vars(made).update)(stored)
    return made
