"""Arrays to and from the .npy format, without copying them and without pickle."""

import io

import numpy as np
from numpy.lib import format as npy_format

from kume.store.bundles import Pieces

MOST_HEADER_BYTES = 1024


def encode(array: np.ndarray) -> Pieces:
    array = np.ascontiguousarray(array)
    header = io.BytesIO()
    npy_format.write_array_header_1_0(header, npy_format.header_data_from_array_1_0(array))
    return [header.getvalue(), array.reshape(-1).view(np.uint8).data]


def decode(file: bytearray) -> np.ndarray:
    shape, dtype, offset = read_header(file[:MOST_HEADER_BYTES])
    return np.frombuffer(file, dtype, offset=offset).reshape(shape)


def read_header(start: bytes | bytearray) -> tuple[tuple[int, ...], np.dtype, int]:
    """The array's shape and type, and where its values begin."""
    header = io.BytesIO(start)
    npy_format.read_magic(header)
    shape, _, dtype = npy_format.read_array_header_1_0(header)
    return shape, dtype, header.tell()
