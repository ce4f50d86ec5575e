"""A dataset as the numerics see it."""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

ColumnType = Literal["number", "category", "datetime", "text"]


class Column(NamedTuple):
    """Numbers, with NaN where one is missing; or codes into `levels`, with −1 where one is missing."""

    values: np.ndarray
    levels: list[str] | None = None

    def missing(self) -> np.ndarray:
        gaps: np.ndarray = np.isnan(self.values) if self.levels is None else self.values < 0
        return gaps


class ColumnInfo(BaseModel):
    name: str
    type: ColumnType
    missing: int
    feature: bool
    reason: str | None = None


Table = dict[str, Column]
