"""Tells the totals and notes at a table's ends from its rows of data."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from kume.algorithms.arrays import Floats, Longs
from kume.algorithms.specs.errors import InvalidInput
from kume.tables.cells import Cells, Sheet
from kume.tables.glimpse import Glimpse
from kume.tables.options import ReadOptions
from kume.tables.spelling import MISSING_MARKS, plain_numbers, spellings_of

_TOTAL = r"((grand|genel|sub|overall)[ -]?)?(total[es]?|sum|summe|(ins)?gesamt|toplam|totaal|razem|итого|合计|合計)"
# What a row may hold, by the first of these that its label begins with. Under a plain "Total", rates are averaged.
_FIGURES: dict[str, list[Callable[[Floats], Any]]] = {
    rf"{_TOTAL}(?=\W*$)": [np.sum, np.mean, len],
    _TOTAL: [np.sum],
    "mean|average|avg|mittelwert|moyenne|ortalama": [np.mean],
    "median": [np.median],
    "min(imum)?": [np.min],
    "max(imum)?": [np.max],
    "count": [len],
    "sd|st(d|dev)": [lambda values: values.std(ddof=len(values) > 1), np.std],
}
_LABEL = re.compile(rf"({'|'.join(_FIGURES)})\b.{{0,30}}", re.IGNORECASE)
_NOTE = re.compile(r"[^\w\s].*|.*:.*|(\S+\s+){4}.*|(end of|source|quelle|note|kaynak)s?\b.*", re.IGNORECASE | re.DOTALL)
_LAST_ROWS, _MOST_CHECKED = 60, 8


def count_footer(sheet: Sheet, rows: Longs, options: ReadOptions) -> int:
    """`rows` are the places in the sheet of the table's rows, footer and all."""
    size = min(len(rows), _LAST_ROWS)
    end = Glimpse(sheet, rows[-size:], slice(size // 2 + 1), options)
    is_bare = ~end.is_value[:, end.valued].any(axis=1) & end.valued.any()
    first = size
    while first > 1 and (
        is_bare[row := first - 1] or _is_note(end, row) or _label(end, row) or end.towers(row, slice(row))
    ):
        first -= 1
    footer = 0
    for count, row in enumerate(range(size - 1, max(0, first - 2), -1), 1):
        above = rows[: row - size], rows[: min(first, row) - size]  # it may have other totals above it
        if _is_note(end, row):
            footer += footer == count - 1
        elif any(holds_totals(sheet, end, row, rows[row - size], others) for others in above[: 1 + (first < row)]):
            footer = count
        elif end.towers(row, slice(first)) and re.fullmatch(rf"{_TOTAL}\W*", _label(end, row), re.IGNORECASE):
            raise InvalidInput(
                f"line {end.lines[row]} is labelled as a total, but is not the sum of the rows above; "
                f"set skip_footer to {count} if it is one all the same, or to {footer} if it is data",
                "skip_footer",
            )
        elif not is_bare[row]:
            break
    return footer


def holds_totals(sheet: Sheet, look: Glimpse, row: int, place: int, others: Longs) -> bool:
    """With a label, most of its numbers must sum up the others' as it says. Without, all must be their sums."""
    held, label = [], _label(look, row)
    figures = next((each for start, each in _FIGURES.items() if re.match(start, label, re.IGNORECASE)), [])
    for column in np.flatnonzero(look.valued & ~np.isnan(look.numbers[row]))[:_MOST_CHECKED]:
        own, rest = (_readings(sheet.columns[column].take(np.atleast_1d(some))) for some in (place, others))
        held.append(any(_sums_up(values, last, figures) for values, (last,) in zip(rest, own, strict=True)))
        if not (label or held[-1]):
            return False
    by_chance = np.sum not in figures  # one who is called Max may well have a column's highest value
    return 2 * sum(held) - by_chance >= len(held) > (not label and (len(others) < 6 or look.is_word[row].sum() > 1))


def _is_note(end: Glimpse, row: int) -> bool:
    """Words, on a line of another length; or too few or too many for a row, set apart or written as a note is."""
    values, words = end.is_value[row, end.valued].sum(), end.is_word[row, end.valued].sum()
    is_few = not values and 2 * end.filled[row] <= np.median(end.filled[end.body])
    is_apart = end.blocks[row] > end.blocks[end.body][-1] or _NOTE.fullmatch(max(end.cells[row], key=len))
    is_uneven = end.surplus[row] != 0 and (words > values or (not values and end.surplus[row] < 0))
    return bool(
        end.is_word[row].any() and (is_uneven or (is_few and words) or (is_apart and (is_few or words > values)))
    )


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


def _sums_up(values: Floats, last: float, figures: list[Callable[[Floats], Any]]) -> bool:
    """To the digits that it is written with. Only a label makes any figure but the sum believable."""
    if not len(values := values[np.abs(values) < 1e100]) or not abs(last) < 1e100:
        return False
    rounding = 0.51 * 0.1 ** next((digits for digits in range(9) if round(last, digits) == last), 9)
    if not figures:
        return bool(np.count_nonzero(values) > 2 and abs(values.sum() - last) <= min(3 * rounding, 1e-3 * abs(last)))
    return any(np.isclose(each(values), last, 2e-3 if each is np.sum else 1e-6, rounding) for each in figures)
