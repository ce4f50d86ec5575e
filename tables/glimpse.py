"""A close look at some rows of a sheet, for finding where its table starts and ends."""

import numpy as np
import pyarrow as pa

from kume.algorithms.arrays import Longs
from kume.tables.cells import Sheet
from kume.tables.options import ReadOptions
from kume.tables.spelling import missing_marks, spellings_of

_MOST_COLUMNS = 200
_PLACEHOLDERS = "none", "unknown", "missing", "tbd", "nil", "n.d.", ".", "..", "...", "*", "--"


class Glimpse:
    """Of rows that are not blank. The `body` is those of them that surely belong to the table."""

    def __init__(self, sheet: Sheet, rows: Longs, body: slice, options: ReadOptions) -> None:
        columns = [column.take(rows).as_text().to_pylist() for column in sheet.columns[:_MOST_COLUMNS]]
        flat = pa.array([cell for row in zip(*columns, strict=True) for cell in row], pa.string())
        spelled, shape = spellings_of(flat, (*missing_marks(options), *_PLACEHOLDERS)), (len(rows), len(columns))
        self.cells = np.array(spelled.cells.to_pylist(), np.dtypes.StringDType()).reshape(shape)
        self.numbers = np.fmin(spelled.as_point, spelled.as_comma).reshape(shape)
        self.numbers[~(np.abs(self.numbers) < 1e100)] = np.nan  # so that sums and differences stay finite
        self.is_filled = self.cells != ""
        self.is_value = (spelled.is_number() | spelled.is_date).reshape(shape)
        self.is_word = ~self.is_value & ~spelled.is_missing.reshape(shape)
        self.valued = self.is_value[body].sum(axis=0) >= np.maximum(1, self.is_word[body].sum(axis=0))  # of columns
        self.body, self.lines, self.filled = body, sheet.lines[rows], self.is_filled.sum(axis=1)
        self.surplus = sheet.widths[rows] - np.quantile(
            sheet.widths[rows][body], 0.5, method="higher"
        )  # cells beyond the usual number
        self.blocks = np.cumsum(np.diff(rows, prepend=rows[0]) > 1)  # blank rows part them

    def towers(self, row: int, others: slice) -> bool:
        """Whether most of a row's numbers exceed all those of the other rows, as totals do."""
        own, rest = np.abs(self.numbers[row, self.valued]), np.abs(self.numbers[others, self.valued])
        return len(rest) > 2 and bool(2 * np.sum(own > np.fmax.reduce(rest)) >= max(1, np.sum(own >= 0)))
