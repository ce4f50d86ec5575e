"""What passes between the steps of reading: cells as a format holds them, before anything is guessed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from kume.algorithms.arrays import Longs
from kume.algorithms.specs.table import ColumnType

type Arrow = Any  # an array of pyarrow's, whole or in chunks
type Place = Callable[[int], str]  # says where a row is in the user's terms, such as "line 7"


class Cells(NamedTuple):
    """One column. A cell is text, or a typed number, or a typed list, or empty; a typed cell is never parsed.

    A typed date is given as ISO text, and a boolean as `true` or `false`, since those can be read in only one way.
    """

    text: Arrow | None = None  # strings; null or "" where the cell is typed or empty
    numbers: np.ndarray | None = None  # doubles, and NaN elsewhere; or, with two dimensions, a whole vector column
    lists: Arrow | None = None
    type: ColumnType | None = None  # if the format says
    is_index: bool = False  # row labels that a program saved beside the data

    def take(self, rows: Longs) -> Cells:
        """`rows` ascend."""
        run = slice(rows[0], rows[-1] + 1) if len(rows) and rows[-1] - rows[0] == len(rows) - 1 else None

        def part(values: Any) -> Any:
            return None if values is None else values[run] if run else values.take(rows)

        return self._replace(text=part(self.text), numbers=part(self.numbers), lists=part(self.lists))

    def as_text(self) -> Arrow:
        """Every cell as people would see it, and "" for an empty one."""
        if self.numbers is None:
            assert self.text is not None
            return self.text.fill_null("") if self.text.null_count else self.text
        written = [""] * len(self.numbers) if self.text is None else self.text.to_pylist()
        pairs = zip(self.numbers.tolist(), written, strict=True)
        return pa.array([text or "" if each != each else repr(each).removesuffix(".0") for each, text in pairs], "str")


@dataclass
class Sheet:
    """A grid from text or a workbook, somewhere in which there is a table."""

    columns: list[Cells]
    lines: Longs  # on which each row starts, from 1
    widths: Longs  # the cells that each row has, empty ones too
    read_as: dict[str, Any]
    warnings: list[str] = field(default_factory=list)


def by_row(row: int) -> str:
    return f"row {row}"


@dataclass
class Frame:
    """A table whose rows and names are known, and whose columns have yet to be typed."""

    names: list[str]  # from `column_names`
    columns: list[Cells]
    rows: int
    read_as: dict[str, Any]
    place: Place = by_row
    warnings: list[str] = field(default_factory=list)
    is_bare: bool = False  # plain rows of values, as in an array: nothing in them is an id, a note or a stand-in
    is_finite: bool = False  # every cell is known to be a finite number


def column_names(given: Sequence[str]) -> list[str]:
    """Names the unnamed by position, and numbers repeats."""
    names: dict[str, None] = {}
    copies: dict[str, int] = {}
    for position, text in enumerate(given, 1):
        name = stem = " ".join(text.split()) or f"column_{position}"
        while name in names:
            copies[stem] = copies.get(stem, 1) + 1
            name = f"{stem}_{copies[stem]}"
        names[name] = None
    return list(names)
