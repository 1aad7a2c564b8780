"""The one way to a kernel. CuPy checks no argument, so each is checked here."""

import operator
from collections.abc import Callable
from typing import Any

from gpufx.backend.cuda.sources import signature, source

WARP = 32
_MAX_BLOCKS = 2**31 - 1


def parts(count: int, size: int) -> int:
    return -(-count // size)


class Launcher:
    def __init__(self, runtime: Any) -> None:
        self.runtime = runtime
        self._kernels: dict[str, Callable[..., None]] = {}

    def block(self, stem: str, kernel: str | None = None) -> tuple[int, int]:
        """The block shape that a kernel declares."""
        return signature(stem, kernel or stem)[0]

    def launch(self, stem: str, blocks: int, /, *, kernel: str | None = None, **named: Any) -> None:
        """Run a kernel of `stem`.cu on a row of `blocks`, with its arguments given by name."""
        kernel = kernel or stem
        block, parameters = signature(stem, kernel)
        if mismatch := set(named) ^ {parameter.name for parameter in parameters}:
            raise TypeError(f"kernel {kernel}: missing or unknown arguments {sorted(mismatch)}")
        if not 0 < blocks <= _MAX_BLOCKS:
            raise ValueError(f"kernel {kernel}: cannot launch {blocks} blocks")
        arguments = []
        for name, dtype, is_array in parameters:
            value = named[name]
            if not is_array:
                value = dtype.type(operator.index(value) if dtype.kind == "i" else value)
            elif self.runtime.layout(value) != (dtype, True):
                raise TypeError(f"kernel {kernel}: {name} must be C-ordered {dtype} on the device")
            arguments.append(value)
        if kernel not in self._kernels:
            self._kernels[kernel] = self.runtime.compile(source(stem), kernel)
        self._kernels[kernel]((blocks,), block, tuple(arguments))
