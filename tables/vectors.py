"""Reads columns whose cells are equally long lists of numbers."""

import numpy as np

from kume.algorithms.specs.table import ColumnType
from kume.tables.cells import Cells, Frame


def vectors_in(cells: Cells, name: str, declared: ColumnType | None, frame: Frame) -> np.ndarray | None:
    """One block, with a row of NaN for a missing vector; or None if the column holds something else."""
    return cells.numbers if cells.numbers is not None and cells.numbers.ndim == 2 else None
