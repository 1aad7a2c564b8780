"""All that needs a real GPU, offline from a bare checkout: ./run gpu [STEP ...]."""

import subprocess
import sys

from gpufx.backend import cuda

EVERY_KERNEL = """
import gpufx, tests.test_kernels
gpufx.set_config(backend="cuda")
tests.test_kernels.run_every_kernel()
"""
# CuPy's memory pool would hide an overrun inside its own large blocks.
UNPOOLED = "import cupy; cupy.cuda.set_allocator(None)"
STEPS = {
    "tests": [
        [sys.executable, "-m", "pytest", "-q", "-n", "8", "-k", "cuda or billion or cuml or torch"]
    ],
    "sanitizer": [
        [
            "compute-sanitizer",
            f"--tool={tool}",
            "--error-exitcode=1",
            sys.executable,
            "-c",
            UNPOOLED + EVERY_KERNEL,
        ]
        for tool in ("memcheck", "racecheck", "synccheck")
    ],
    "targets": [[sys.executable, "-m", "bench.gpu_targets"]],
    "bench": [[sys.executable, "-m", "bench.gpu"]],
}


def main(steps):
    if not set(steps) <= set(STEPS):
        sys.exit(f"usage: ./run gpu [{' '.join(STEPS)}]")
    try:
        print(cuda.backend_for(None).runtime.description, flush=True)
    except cuda.CudaUnavailableError as error:
        sys.exit(str(error))
    failed = [
        step for step in steps or STEPS for command in STEPS[step] if subprocess.call(command)
    ]
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
