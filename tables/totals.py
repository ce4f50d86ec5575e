"""Tells the totals and notes at a table's ends from its rows of data."""

import re

import numpy as np
import pyarrow as pa

from kume.algorithms.arrays import Floats, Longs
from kume.algorithms.specs.errors import InvalidInput
from kume.tables.cells import Cells, Sheet
from kume.tables.glimpse import Glimpse
from kume.tables.options import ReadOptions
from kume.tables.spelling import MISSING_MARKS, plain_numbers, spellings_of

_TOTAL = r"((grand|genel|sub|overall)[ -]?)?(total[es]?|sum|summe|(ins)?gesamt|toplam|totaal|razem|итого|合计|合計)"
_STATISTIC = r"mean|average|avg|median|min(imum)?|max(imum)?|count|sd|st(d|dev)|mittelwert|moyenne|ortalama"
_LABEL = re.compile(rf"({_TOTAL}|{_STATISTIC})\b.{{0,30}}", re.IGNORECASE)
_NOTE = re.compile(r"[^\w\s].*|.*:.*|(\S+\s+){4}.*|(source|quelle|note|kaynak)s?\b.*", re.IGNORECASE | re.DOTALL)
_LAST_ROWS, _MOST_CHECKED = 60, 8


def count_footer(sheet: Sheet, rows: Longs, options: ReadOptions) -> int:
    """`rows` are the places in the sheet of the table's rows, footer and all."""
    size = min(len(rows), _LAST_ROWS)
    end = Glimpse(sheet, rows[-size:], slice(size // 2 + 1), options)
    first = size
    while first > 1 and (_is_note(end, first - 1) or _label(end, first - 1) or end.towers(first - 1, slice(first - 1))):
        first -= 1
    for count, row in enumerate(range(size - 1, first - 1, -1)):
        place, label = rows[row - size], _label(end, row)
        above = rows[: row - size], rows[: first - size]  # it may have other totals above it
        if not (_is_note(end, row) or any(holds_totals(sheet, end, row, place, others) for others in above)):
            if end.towers(row, slice(first)) and re.fullmatch(rf"{_TOTAL}\W*", label, re.IGNORECASE):
                raise InvalidInput(
                    f"line {end.lines[row]} is labelled {label!r}, but is not the sum of the rows above; "
                    f"set skip_footer to {count + 1} if it is a total all the same, or to {count} if it is data",
                    "skip_footer",
                )
            return count
    return size - first


def holds_totals(sheet: Sheet, look: Glimpse, row: int, place: int, others: Longs) -> bool:
    """With a label, most of its numbers must sum up the others' in some way. Without, all must be their sums."""
    held, is_labelled = [], bool(_label(look, row))
    for column in np.flatnonzero(look.valued & ~np.isnan(look.numbers[row]))[:_MOST_CHECKED]:
        own, rest = (_readings(sheet.columns[column].take(np.atleast_1d(some))) for some in (place, others))
        held.append(any(_sums_up(values, last, is_labelled) for values, (last,) in zip(rest, own, strict=True)))
    if is_labelled:
        return 2 * sum(held) >= max(1, len(held))
    return all(held) and len(held) > (len(others) < 6 or look.is_word[row].sum() > 1)


def _is_note(end: Glimpse, row: int) -> bool:
    """Words and no values, on a short line; or a few, set apart from the table or written as a note is."""
    first = int(end.is_filled[row].argmax())
    is_apart = end.blocks[row] > end.blocks[end.body][-1] or end.valued[first] or _NOTE.fullmatch(end.cells[row, first])
    is_few = end.surplus[row] < 0 or (is_apart and 2 * end.filled[row] <= np.median(end.filled[end.body]))
    return bool(is_few and end.is_word[row, first] and not end.is_value[row, end.valued].any())


def _label(look: Glimpse, row: int) -> str:
    """The word for totals, if the row has no other, and no other row has it as a value."""
    words = look.cells[row][look.is_word[row]].tolist()
    return words[0] if len(words) == 1 and _LABEL.fullmatch(words[0]) and (look.cells == words[0]).sum() == 1 else ""


def _readings(cells: Cells) -> tuple[Floats, Floats]:
    """The numbers with a decimal point, and with a decimal comma."""
    if cells.numbers is not None:
        return cells.numbers, cells.numbers
    if plain := plain_numbers(cells.text, MISSING_MARKS, None):
        return plain[0], plain[0]
    spelled = spellings_of(pa.chunked_array(cells.as_text()).combine_chunks())
    return spelled.as_point, spelled.as_comma


def _sums_up(values: Floats, last: float, is_labelled: bool) -> bool:
    """To the digits that it is written with. Only a label makes any figure but the sum believable."""
    if len(values := values[np.abs(values) < 1e100]) < 2 or not abs(last) < 1e100:
        return False
    rounding = 0.51 * 0.1 ** next((digits for digits in range(9) if round(last, digits) == last), 9)
    if not is_labelled:
        return bool(np.count_nonzero(values) > 2 and abs(values.sum() - last) <= min(3 * rounding, 1e-3 * abs(last)))
    figures = values.mean(), np.median(values), values.min(), values.max(), values.std(ddof=1), len(values)
    return bool(np.isclose(values.sum(), last, 2e-3, rounding) or np.isclose(figures, last, 1e-6, rounding).any())
