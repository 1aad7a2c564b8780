"""Stands in for CuPy: the real kernels compiled by g++, on arrays that refuse host copies."""

import ctypes
import hashlib
import os
import re
import subprocess
import tempfile
import threading
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import array_api_strict
import numpy as np

HEADER = Path(__file__).with_name("cuda_on_cpu.h")
BUILD = Path(__file__).parents[2] / "build" / "emulator"
FLAGS = ["-std=c++17", "-O2", "-shared", "-fPIC", "-fno-strict-aliasing", "-fno-gnu-unique"]
if "libasan" in os.environ.get("LD_PRELOAD", ""):
    FLAGS += ["-fsanitize=address", "--param=asan-stack=0", "-g"]
_LOCK = threading.Lock()  # a library has one set of fibers


class EmulatedRuntime:
    xp = array_api_strict
    device = array_api_strict.Device("device1")
    fft = array_api_strict.fft
    memory = 8 << 30
    float64_ratio = 2
    description = "emulator"

    def __init__(self, edit=lambda source: source):
        self.edit = edit

    def current_device(self):
        return self.device

    def activate(self):
        return nullcontext()

    def asarray(self, array):
        host = array._array if hasattr(array, "_array") else np.array(array)
        return self.xp.asarray(np.require(host, requirements="CW"), device=self.device)

    def view(self, array, dtype):
        return self.xp.asarray(array._array.view(dtype._np_dtype), device=self.device)

    def layout(self, array):
        return array._array.dtype, array.device == self.device and array._array.flags.c_contiguous

    def compile(self, source, kernel):
        entry = getattr(_library(self.edit(source)), f"emulate_{kernel}")
        entry.restype = ctypes.c_bool

        def launch(grid, block, arguments):
            arrays = [a._array for a in arguments if hasattr(a, "_array")]
            values = [
                np.array(a._array.ctypes.data if hasattr(a, "_array") else a) for a in arguments
            ]
            pointers = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
            # Both thread orders start from the same memory, and must leave the same bytes in it.
            before, after = [array.copy() for array in arrays], []
            for reverse in False, True:
                for array, original in zip(arrays, before, strict=True):
                    array[...] = original
                with _LOCK:
                    finished = entry(pointers, *grid, *block, reverse)
                assert finished, f"{kernel} diverged at a barrier"
                after.append([array.tobytes() for array in arrays])
            assert after[0] == after[1], f"{kernel} depends on the order of its threads"

        return launch


@cache
def _library(source):
    kernels = re.findall(r"^KERNEL\((\w+)", source, flags=re.MULTILINE)
    text = "\n".join([HEADER.read_text(), source, *(f"EMULATE({name})" for name in kernels)])
    path = BUILD / f"{hashlib.sha256(repr((text, FLAGS)).encode()).hexdigest()[:20]}.so"
    if not path.exists():
        BUILD.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            built = Path(folder) / path.name
            command = ["g++", *FLAGS, "-x", "c++", "-", "-o", built]
            environment = {**os.environ, "LD_PRELOAD": ""}
            subprocess.run(command, input=text, text=True, check=True, env=environment)
            built.replace(path)
    return ctypes.CDLL(str(path))
