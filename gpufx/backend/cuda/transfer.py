"""Moves arrays between the host and a GPU.

One thread touches fresh pages, or fills a pinned buffer, far more slowly than the bus can carry
them. So large arrays go in pieces, on several threads, through CuPy's pool of pinned memory.
"""

import numpy as np

from gpufx.backend.scheduler import for_chunks
from gpufx.backend.selection import cpu_backend
from gpufx.inputs.arrays import Array

_PIECE_BYTES = 4 << 20  # a thread pins this much
_LARGE = 4 * _PIECE_BYTES


def download(array: Array) -> np.ndarray:
    import cupy

    if array.nbytes < _LARGE:
        return array.get()
    host = np.empty(array.shape, array.dtype)
    with array.device:
        _move(host, cupy.ascontiguousarray(array), to_device=False)
    return host


def upload(host: np.ndarray) -> Array:
    """To the current device, in C order."""
    import cupy

    if host.nbytes < _LARGE or not (host.flags.c_contiguous and host.dtype.isnative):
        return cupy.asarray(host, order="C")
    array = cupy.empty(host.shape, host.dtype)
    _move(host, array, to_device=True)
    return array


def _move(host: np.ndarray, array: Array, to_device: bool) -> None:
    import cupy
    import cupyx

    host, array, size = host.reshape(-1), array.reshape(-1), _PIECE_BYTES // host.itemsize
    cupy.cuda.get_current_stream().synchronize()  # the threads have streams of their own

    def move(piece: range) -> None:
        some, stream = slice(piece.start, piece.stop), cupy.cuda.Stream.ptds
        with cupy.cuda.Device(array.device.id):
            pinned = cupyx.empty_pinned(size, host.dtype)[: len(piece)]
            if to_device:
                pinned[:] = host[some]
                array[some].set(pinned, stream)
                stream.synchronize()
            else:
                array[some].get(stream, out=pinned)
                host[some] = pinned

    for_chunks(cpu_backend(), move, range(host.size), size=size)
