"""A close look at some rows of a sheet, for finding where its table starts and ends."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kume.algorithms.arrays import Flags, Floats, Longs
from kume.tables.cells import Sheet
from kume.tables.options import ReadOptions
from kume.tables.spelling import missing_marks, spellings_of

_MOST_COLUMNS = 200
_PLACEHOLDERS = "none", "unknown", "missing", "tbd", "nil", "n.d.", ".", "..", "...", "*", "--"


class Glimpse(NamedTuple):
    """Each has a row for each row looked at."""

    cells: np.ndarray
    is_value: Flags  # a number, a date or a list
    is_word: Flags  # anything else that is not a mark for nothing
    numbers: Floats

    @property
    def is_filled(self) -> Flags:
        return np.asarray(self.cells != "")

    def value_columns(self, rows: slice) -> Flags:
        return np.asarray(self.is_value[rows].sum(axis=0) >= np.maximum(1, self.is_word[rows].sum(axis=0)))


def glimpse(sheet: Sheet, rows: Longs, options: ReadOptions) -> Glimpse:
    columns = [column.take(rows).as_text().to_pylist() for column in sheet.columns[:_MOST_COLUMNS]]
    marks = *missing_marks(options), *_PLACEHOLDERS
    spelled = spellings_of(pa.array([cell for column in columns for cell in column], pa.string()), marks)
    cells = np.array(spelled.cells.to_pylist(), np.dtypes.StringDType())
    is_list = np.strings.startswith(cells, "[") & np.strings.endswith(cells, "]") & (np.strings.str_len(cells) > 12)
    is_value, numbers = spelled.is_number() | spelled.is_date | is_list, np.fmin(spelled.as_point, spelled.as_comma)
    parts = cells, is_value, ~is_value & ~spelled.is_missing, numbers
    return Glimpse._make(part.reshape(len(columns), len(rows)).T for part in parts)
