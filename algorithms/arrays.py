"""The arrays that the numerics pass around."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]

_CACHE_LINE = 64


def aligned(shape: tuple[int, ...], dtype: Any = np.float64, fill: float | None = None) -> NDArray[Any]:
    """An array that starts on a cache line. In numpy's own, every wide vector straddles two, and costs double."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + _CACHE_LINE, np.uint8)
    array = np.ndarray(shape, dtype, room, -room.__array_interface__["data"][0] % _CACHE_LINE)
    if fill is not None:
        array.fill(fill)
    return array


def copy_weight(weights: Floats | None) -> float:
    """What one copy weighs: 1, or the least weight if that is lower, so that every row is at least one copy."""
    return 1.0 if weights is None else min(1.0, float(weights.min()))
