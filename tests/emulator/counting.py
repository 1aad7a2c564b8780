"""Counts what a call asks of the device beside arithmetic: launches, waits and bytes."""

import sys
from contextlib import contextmanager
from dataclasses import dataclass

import array_api_strict
import pytest
from array_api_strict._array_object import Array

from gpufx.inputs import arrays

_VIEWS = {
    *("__getitem__", "reshape", "permute_dims", "moveaxis", "broadcast_to", "expand_dims"),
    *("squeeze", "flip", "real", "imag", "T", "mT", "_normalize_two_args", "broadcast_arrays"),
}
_IN_PLACE = [f"__i{name}__" for name in ("add", "sub", "mul", "truediv", "pow", "and", "or")]


@dataclass
class Counts:
    launches: int = 0  # kernels, and array operations that give more than a view
    waits: int = 0
    uploaded: int = 0  # bytes
    downloaded: int = 0


@contextmanager
def counting(gpu, kernels=True):
    """Count on an emulated `gpu`. Without `kernels` they are skipped, and results mean nothing."""
    counts, patch = Counts(), pytest.MonkeyPatch()

    def before(owner, name, note, bind=lambda function: function):
        plain = getattr(owner, name)

        def noted(*arguments, **named):
            note(*arguments, **named)
            return plain(*arguments, **named)

        patch.setattr(owner, name, bind(noted))

    def launched(*_, **__):
        counts.launches += 1

    def made(values, device):
        caller = sys._getframe(2).f_code.co_name
        if caller in ("empty", "empty_like", "asarray", "_promote_scalar"):
            return
        viewed = caller in _VIEWS and not values.flags.owndata
        counts.launches += not viewed

    def read(array, *_, **__):
        counts.waits += 1
        counts.downloaded += array._array.nbytes

    def uploaded(array):
        if not isinstance(array, Array):
            counts.uploaded += arrays.to_host(array).nbytes
            counts.launches += 1
        elif not array._array.flags.c_contiguous:
            counts.launches += 1

    before(Array, "_new", made, staticmethod)
    before(gpu.runtime, "asarray", uploaded)
    for name in "__setitem__", *_IN_PLACE:
        before(Array, name, launched)
    for name in "__bool__", "__int__", "__float__", "__index__", "__dlpack__":
        before(Array, name, read)
    if kernels:
        before(gpu, "launch", launched)
    else:
        patch.setattr(gpu, "launch", launched)
        patch.setattr(array_api_strict, "empty", array_api_strict.zeros)
    try:
        yield counts
    finally:
        patch.undo()
