"""Arrays to and from the .npy format, without copying them and without pickle."""

import io

import numpy as np
from numpy.lib import format as npy_format

from kume.store.bundles import Pieces


def encode(array: np.ndarray) -> Pieces:
    array = np.ascontiguousarray(array)
    header = io.BytesIO()
    npy_format.write_array_header_1_0(header, npy_format.header_data_from_array_1_0(array))
    return [header.getvalue(), array.reshape(-1).view(np.uint8).data]


def decode(file: bytearray) -> np.ndarray:
    header = io.BytesIO(file[:1024])
    npy_format.read_magic(header)
    shape, _, dtype = npy_format.read_array_header_1_0(header)
    return np.frombuffer(file, dtype, offset=header.tell()).reshape(shape)
