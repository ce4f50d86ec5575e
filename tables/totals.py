"""Tells the totals and notes at the end of a table from its last rows of data."""

import re

import numpy as np
import pyarrow as pa

from kume.algorithms.arrays import Floats, Longs
from kume.algorithms.specs.errors import InvalidInput
from kume.tables.cells import Cells, Sheet
from kume.tables.glimpse import glimpse
from kume.tables.options import ReadOptions
from kume.tables.spelling import MISSING_MARKS, plain_numbers, spellings_of

_TOTAL = r"((grand|genel|sub|overall)[ -]?)?(total[es]?|sum|summe|(ins)?gesamt|toplam|totaal|razem|итого|合计|合計)"
_STATISTIC = r"mean|average|avg|median|min(imum)?|max(imum)?|count|sd|st(d|dev)|mittelwert|moyenne|ortalama"
_LABEL = re.compile(rf"({_TOTAL}|{_STATISTIC})\b.{{0,30}}", re.IGNORECASE)
_NOTE = re.compile(r"[^\w\s].*|.*:.*|(\S+\s+){4}.*|(source|quelle|note|kaynak)s?\b.*", re.IGNORECASE | re.DOTALL)
_LAST_ROWS, _MOST_CHECKED = 60, 8


def count_footer(sheet: Sheet, rows: Longs, options: ReadOptions) -> int:
    """`rows` are the places in the sheet of the table's rows, footer and all."""
    places = rows[-_LAST_ROWS:]
    end = glimpse(sheet, places, options)
    body = slice(len(places) // 2 + 1)
    valued, filled = end.value_columns(body), end.is_filled.sum(axis=1)
    usual, blocks = np.median(filled[body]), np.cumsum(np.diff(places, prepend=places[0]) > 1)

    def is_note(row: int) -> bool:
        """A few words and no values, set apart from the table or written as a note is."""
        first = int(end.is_filled[row].argmax())
        is_apart = blocks[row] > blocks[body][-1] or sheet.widths[places[row]] == 1 or valued[first]
        is_sparse = 2 * filled[row] <= usual and not end.is_value[row, valued].any()
        return bool(is_sparse and end.is_word[row, first] and (is_apart or _NOTE.fullmatch(end.cells[row, first])))

    def label(row: int) -> str:
        """The word for totals, if the row has no other, and the rows above do not use it as a value."""
        words = end.cells[row][end.is_word[row]].tolist()
        return words[0] if len(words) == 1 and _LABEL.fullmatch(words[0]) and words[0] not in end.cells[:row] else ""

    def towers(row: int) -> bool:
        own, above = np.abs(end.numbers[row, valued]), np.abs(end.numbers[:row, valued])
        return row > 2 and 2 * np.sum(own > np.fmax.reduce(above)) >= max(1, np.sum(own >= 0))

    first = len(places)
    while first > 1 and (is_note(first - 1) or label(first - 1) or towers(first - 1)):
        first -= 1
    for count, row in enumerate(range(len(places) - 1, first - 1, -1)):
        if is_note(row):
            continue
        stop = len(rows) - count
        columns = np.flatnonzero(valued & ~np.isnan(end.numbers[row]))[:_MOST_CHECKED]
        readings = [_readings(sheet.columns[column].take(rows[:stop])) for column in columns]
        # Above it may lie only data, or other totals too.
        held = [
            any(
                _sums_up(values[:above], values[-1], bool(label(row)))
                for values in each
                for above in (stop - 1, stop - 1 - row + first)
            )
            for each in readings
        ]
        is_lone_sum = len(held) == 1 and (stop < 7 or end.is_word[row].sum() > 1)
        if not (2 * sum(held) >= max(1, len(held)) if label(row) else held and all(held) and not is_lone_sum):
            if towers(row) and re.fullmatch(rf"{_TOTAL}\W*", label(row), re.IGNORECASE):
                raise InvalidInput(
                    f"line {sheet.lines[places[row]]} is labelled {label(row)!r}, but is not the sum of those above; "
                    f"set skip_footer to {count + 1} if it is a total all the same, or to {count} if it is data",
                    "skip_footer",
                )
            return count
    return len(places) - first


def _readings(cells: Cells) -> list[Floats]:
    """The column's numbers, under each decimal mark that it may have."""
    if cells.numbers is not None:
        return [cells.numbers]
    if plain := plain_numbers(cells.text, MISSING_MARKS, None):
        return [plain[0]]
    spelled = spellings_of(pa.chunked_array(cells.as_text()).combine_chunks())
    return [spelled.as_point, spelled.as_comma]


def _sums_up(values: Floats, last: float, is_labelled: bool) -> bool:
    """To the digits that it is written with. Only a label makes any figure but the sum believable."""
    if len(values := values[np.isfinite(values)]) < 2 or not np.isfinite(last):
        return False
    rounding = 0.51 * 0.1 ** next((digits for digits in range(9) if round(last, digits) == last), 9)
    with np.errstate(all="ignore"):
        if not is_labelled:
            return bool(np.count_nonzero(values) > 2 and abs(values.sum() - last) <= min(rounding, 1e-3 * abs(last)))
        figures = values.mean(), np.median(values), values.min(), values.max(), values.std(ddof=1), len(values)
        return bool(np.isclose(values.sum(), last, 2e-3, rounding) or np.isclose(figures, last, 1e-6, rounding).any())
