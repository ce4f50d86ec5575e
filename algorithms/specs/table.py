"""A dataset as the numerics see it."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from kume.algorithms.specs.recipe import Kind

ColumnType = Literal["number", "category", "datetime", "text", "vector"]
SPARE_CATEGORY = "a category; name it in features to use it"


class Column(NamedTuple):
    """Numbers, with NaN where one is missing; or a block of them, one row a vector; or codes into `levels`. Codes −1,
    −2 and so on are missing values, as spelled in `marks`."""

    values: np.ndarray
    levels: list[str] | None = None
    marks: Sequence[str] = ("",)
    times: np.ndarray | None = None  # of the levels, in days since 1970; NaN if day and month cannot be told apart

    def as_categories(self) -> Column:
        if self.levels is not None:
            return self
        levels, codes = np.unique(self.values, return_inverse=True)
        names = [repr(level).removesuffix(".0") for level in levels[~np.isnan(levels)].tolist()]
        return Column(np.where(self.missing(), -1, codes).astype(np.int32), names)

    def missing(self) -> np.ndarray:
        gaps: np.ndarray = np.isnan(self.values) if self.levels is None else self.values < 0
        return gaps if gaps.ndim == 1 else np.asarray(gaps.any(axis=1))


class ColumnInfo(BaseModel):
    name: str
    type: ColumnType
    missing: int
    feature: bool
    reason: str | None = None
    dimensions: int | None = None  # of a vector


Table = dict[str, Column]


class Dataset(NamedTuple):
    """What is known of a table without reading it, and the way to read some of its columns."""

    kind: Kind
    rows: int
    columns: list[ColumnInfo]
    read: Callable[[Sequence[str]], Table]
    truth: str | None = None  # the column that jobs score against, unless they name another
    warnings: Sequence[str] = ()


def block_of(columns: Sequence[Column]) -> np.ndarray | None:
    """The block of doubles that these are views of, if they are all of its columns in order."""
    block = columns[0].values.base
    if not isinstance(block, np.ndarray) or block.shape != (len(columns[0].values), len(columns)):
        return None
    starts = [column.values.ctypes.data - block.ctypes.data for column in columns if column.values.base is block]
    is_whole = block.flags.c_contiguous and block.dtype == np.float64 and starts == list(range(0, 8 * len(columns), 8))
    return block if is_whole else None
