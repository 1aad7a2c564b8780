"""Compiles a kernel as CuPy would, but without a GPU."""

from cuda.bindings import nvrtc

from gpufx.backend.cuda import sources

CUPY_FLAGS = ["-ftz=true", "--device-as-default-execution-space"]


def compile_kernel(stem, target, *more_flags):
    """The machine code, empty on failure, and the compiler's messages."""
    flags = [*sources.COMPILE_OPTIONS, *CUPY_FLAGS, f"--gpu-architecture=sm_{target}", *more_flags]
    _, program = nvrtc.nvrtcCreateProgram(sources.source(stem).encode(), b"kernel.cu", 0, [], [])
    nvrtc.nvrtcCompileProgram(program, len(flags), [flag.encode() for flag in flags])
    log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, log)
    cubin = b" " * (nvrtc.nvrtcGetCUBINSize(program)[1] or 0)
    if cubin:
        nvrtc.nvrtcGetCUBIN(program, cubin)
    return cubin, log.decode().strip("\0 \n")
