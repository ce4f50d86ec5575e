"""Decides whether a column holds numbers, and refuses one that mixes them with text."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from algorithms.specs.errors import InvalidInput
from algorithms.specs.table import Column

_MISSING = {"", "na", "n/a", "nan", "?"}


def as_number(cell: Any) -> float | None:
    """NaN for a missing value, and None for text."""
    if cell is None or str(cell).strip().lower() in _MISSING:
        return math.nan
    try:
        return None if "_" in str(cell) else float(str(cell))
    except ValueError:
        return None


def column_of(cells: Sequence[Any], place: Callable[[int], str]) -> Column:
    numbers = [as_number(cell) for cell in cells]
    texts = [row for row, number in enumerate(numbers) if number is None]
    if not texts:
        return finite_column(np.array(numbers, np.float64), place)
    if sum(number is not None and not math.isnan(number) for number in numbers) >= len(texts):
        raise InvalidInput(
            f"{place(texts[0])}: {cells[texts[0]]!r} is text among numbers; correct it or leave it empty", "data"
        )
    levels: dict[str, int] = {}
    codes = [
        -1 if number != number else levels.setdefault(str(cell).strip(), len(levels))
        for cell, number in zip(cells, numbers, strict=True)
    ]
    return Column(np.array(codes, np.int32), list(levels))


def finite_column(values: np.ndarray, place: Callable[[int], str]) -> Column:
    if (infinite := np.isinf(values)).any():
        raise InvalidInput(f"{place(int(infinite.argmax()))} is infinite; correct it or leave it empty", "data")
    return Column(values)
