"""Reads the CUDA sources, and the signatures that launches are checked against."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpufx.backend import constants

COMPILE_OPTIONS = ("--std=c++17",)
_TYPES = {"double": "f8", "float": "f4", "int": "i4", "Index": "i8", "Complex": "c16"}


class Parameter(NamedTuple):
    name: str
    dtype: np.dtype
    is_array: bool


def kernel_folder() -> Path:
    """``gpufx/kernels`` once installed; in a checkout the folder lies beside the package."""
    package = Path(__file__).parents[2]
    return package / "kernels" if (package / "kernels").is_dir() else package.parent / "kernels"


@cache
def source(stem: str) -> str:
    """A .cu file with its headers inlined, as CuPy's cache ignores them, and the constants."""
    values = {name: value for name, value in vars(constants).items() if name.isupper()}
    macros = "".join(f"#define {name} {value!r}\n" for name, value in values.items())
    return macros + _inline(f"{stem}.cu")


@cache
def signature(stem: str, kernel: str) -> tuple[tuple[int, int], list[Parameter]]:
    """The block shape and the parameters that ``KERNEL(name, x, y)(...)`` declares."""
    found = re.search(rf"KERNEL\({kernel}, (\d+), (\d+)\)\s*\(([^)]*)\)", source(stem))
    if found is None:
        raise LookupError(f"{stem}.cu has no kernel {kernel}")
    parameters = []
    for declaration in found[3].split(","):
        kind, *_, name = re.findall(r"\w+", declaration.replace("const ", ""))
        parameters.append(Parameter(name, np.dtype(_TYPES[kind]), "*" in declaration))
    return (int(found[1]), int(found[2])), parameters


def _inline(name: str) -> str:
    text = (kernel_folder() / name).read_text(encoding="utf-8")
    return re.sub(r'^#include "(.+)"$', lambda match: _inline(match[1]), text, flags=re.MULTILINE)
