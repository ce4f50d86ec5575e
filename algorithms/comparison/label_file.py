"""Holds the labels of many runs, compressed, in a file that its caller provides."""

import io
from compression import zstd
from typing import IO

import numpy as np

from kume.algorithms.specs.result import DROPPED


class LabelFile:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[str, tuple[int, int, np.dtype]] = {}

    def add(self, run_id: str, labels: np.ndarray) -> None:
        narrow = (labels - DROPPED).astype(np.min_scalar_type(labels.max() - DROPPED))
        start = self._file.seek(0, io.SEEK_END)
        self._places[run_id] = start, self._file.write(zstd.compress(narrow.data, 1)), narrow.dtype

    def read(self, run_id: str) -> np.ndarray:
        start, size, dtype = self._places[run_id]
        self._file.seek(start)
        return np.frombuffer(zstd.decompress(self._file.read(size)), dtype).astype(np.int32) + DROPPED
