"""A column of text by its distinct cells, so that a guess can rest on all of it."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kume.algorithms.arrays import Flags, Floats, Ints, Longs
from kume.tables.cells import Cells, Frame
from kume.tables.spelling import Spellings, spellings_of


class Census(NamedTuple):
    frame: Frame
    name: str
    typed: Floats | None  # the numbers of the rows that hold no text
    codes: Ints  # each row's cell
    counts: Longs
    spelled: Spellings

    def count(self, chosen: Flags) -> int:
        return int(self.counts[chosen].sum())

    def has(self, cell: str) -> bool:
        return bool(self.spelled.cells.index(cell).as_py() >= 0)

    def at(self, chosen: Flags) -> str:
        """Names the first row that holds one of the chosen cells."""
        row = int(chosen[self.codes].argmax())
        return f"{self.frame.place(row)}, column {self.name!r}: {self.spelled.cells[self.codes[row]].as_py()[:60]!r}"

    def warn(self, chosen: Flags, remark: str) -> None:
        self.frame.warnings.append(f"At {self.at(chosen)} {remark}.")


def take_censuses(columns: Mapping[str, Cells], missing: Collection[str], frame: Frame) -> list[Census]:
    """All columns' cells are spelled out together, since a table may have thousands of short ones."""
    texts = (pa.chunked_array(each.text).cast(pa.large_string()).fill_null("") for each in columns.values())
    if not (encoded := [text.dictionary_encode().combine_chunks() for text in texts]):
        return []
    spelled, censuses, start = spellings_of(pa.concat_arrays([each.dictionary for each in encoded]), missing), [], 0
    for (name, cells), each in zip(columns.items(), encoded, strict=True):
        codes, own = each.indices.to_numpy(), spelled.part(start, start := start + len(each.dictionary))
        censuses.append(Census(frame, name, cells.numbers, codes, np.bincount(codes), own))
    return censuses


def are_few(strays: int, present: int) -> bool:
    return strays <= max(2, present // 10) and 2 * strays <= present
