"""A dataset as the numerics see it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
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
    stand_ins: Sequence[float] = ()  # numbers that were read as missing

    def as_categories(self) -> Column:
        if self.levels is not None:
            return self
        levels, codes = np.unique(self.values, return_inverse=True)
        names = [repr(level).removesuffix(".0") for level in levels[~np.isnan(levels)].tolist()]
        return Column(np.where(self.missing(), -1, codes).astype(np.int32), names)

    def as_days(self) -> Column:
        """A column with `times`, as numbers."""
        assert self.times is not None
        return Column(np.append(self.times, np.nan)[np.maximum(self.values, -1)])

    def without(self, stand_ins: Sequence[float]) -> Column:
        """A column of numbers, with these ones missing."""
        if not stand_ins:
            return self
        values = np.where(np.isin(self.values, stand_ins), np.nan, self.values)
        return Column(values, stand_ins=[*self.stand_ins, *stand_ins])

    def width(self) -> int:
        return 1 if self.values.ndim == 1 else int(self.values.shape[1])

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
    stand_ins: list[float] = []  # numbers that were read as missing


Table = dict[str, Column]


class Dataset(NamedTuple):
    """What is known of a table without reading it, and the way to read some of its columns."""

    kind: Kind
    rows: int
    columns: list[ColumnInfo]
    read: Callable[[Sequence[str]], Table]
    truth: str | None = None  # the column that jobs score against, unless they name another
    warnings: Sequence[str] = ()


def dimension_names(features: Iterable[str], dimensions: Mapping[str, int]) -> list[str]:
    """One name for each number in a row: a vector gives `name[0]`, `name[1]` and so on."""
    return [
        each
        for name in features
        for each in ([f"{name}[{place}]" for place in range(dimensions[name])] if name in dimensions else [name])
    ]


def one_by_one(columns: Iterable[Column]) -> list[Column]:
    """With a view of each dimension in place of a vector."""
    return [
        each for column in columns for each in (map(Column, column.values.T) if column.values.ndim == 2 else [column])
    ]


def block_of(columns: Sequence[Column]) -> np.ndarray | None:
    """The block of doubles that these are, if they are one vector, or views of all of a block's columns in order."""
    first = columns[0].values
    if first.ndim == 2:
        is_ready = len(columns) == 1 and first.dtype == np.float64 and first.flags.c_contiguous and first.flags.aligned
        return first if is_ready else None
    block = first.base
    if not isinstance(block, np.ndarray) or block.shape != (len(columns[0].values), len(columns)):
        return None
    starts = [column.values.ctypes.data - block.ctypes.data for column in columns if column.values.base is block]
    is_whole = block.flags.c_contiguous and block.dtype == np.float64 and starts == list(range(0, 8 * len(columns), 8))
    return block if is_whole else None
