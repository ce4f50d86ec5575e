"""Finds a table's header, and its first row of data, among the first rows of a sheet that are not blank."""

import re

import numpy as np

from kume.algorithms.arrays import Flags, Longs
from kume.algorithms.specs.errors import InvalidInput
from kume.tables.glimpse import Glimpse
from kume.tables.options import ReadOptions
from kume.tables.spelling import UNIT

_MOST_TITLES = 50
_LEAST_TO_DOUBT = 8  # rows: with fewer, the first may well be unlike the rest
_UNIT_NAME = re.compile(rf"[\[(].*[\])]|{UNIT}|-|in|l|deg|years?|days?|units?|count", re.IGNORECASE)


def find_header(top: Glimpse, rows: Longs, lines: Longs, options: ReadOptions) -> tuple[int | None, int]:
    """`rows` are the places in the sheet of the rows looked at."""
    if options.header is False:
        return None, 0
    body = slice(len(rows) // 2, None)
    valued, filled = top.value_columns(body), top.is_filled.sum(axis=1)
    values, words = top.is_value[:, valued].sum(axis=1), top.is_word[:, valued].sum(axis=1)
    is_full = (filled >= 0.6 * np.median(filled[body])) | (filled == len(valued) - 1)
    used = np.flatnonzero(top.is_filled[body].mean(axis=0) > 0.5)[1:]  # an index has no name
    is_complete = np.array([len({"", *cells[used]}) > len(used) for cells in top.cells[:_MOST_TITLES]])
    blocks = np.cumsum(np.diff(rows, prepend=rows[0]) > 1)  # blank rows part them

    def could_name(row: int) -> bool:
        """Words over values, with no data above that is not plainly a note."""
        is_worded = words[row] > values[row] if valued.any() else not _recurs(top, row)
        rivals = (filled[:row] >= filled[row]) & ((values > words)[:row] if valued.any() else is_complete[:row])
        are_notes = rivals.sum() <= 3 and (blocks[:row][rivals] < blocks[row]).all()
        return bool(is_full[row] and is_worded and are_notes)

    pinned = options.skip_rows is not None
    candidates = list(filter(could_name, range(1 if pinned else len(is_complete))))
    ranks = {row: (not _gives_units(top, row), is_complete[row], blocks[row], filled[row], -row) for row in candidates}
    header = max(ranks, key=ranks.__getitem__, default=None)
    if header is None or not (pinned or is_complete[header] or header + 1 == len(rows)):  # perhaps numbers are names
        first = 0 if pinned else int(is_full.argmax()) if header is None else header + 1
        if (options.header and header is None) or _numbers_are_names(top, first, valued, lines[first]):
            header = first
        elif header is None:
            return None, int(((values > 0) & (words == 0) | (np.arange(len(rows)) == first)).argmax())
    if options.skip_after_header is not None:
        return header, header + 1 + options.skip_after_header
    start = header + 1
    while start < len(rows) - 1 and (_gives_units(top, start) or _is_second_header(top, start, valued)):
        start += 1
    return header, start


def _recurs(top: Glimpse, row: int) -> bool:
    """Whether a row's cells turn up again below it, in most of the columns whose values repeat."""
    repeating = [(cell, below) for cell, *below in top.cells[row:].T.tolist() if len({cell, *below}) <= len(below)]
    return 2 * len([cell for cell, below in repeating if cell and cell in below]) >= max(1, len(repeating))


def _gives_units(top: Glimpse, row: int) -> bool:
    cells = top.cells[row][top.is_filled[row]].tolist()
    are_units = 2 * sum(bool(_UNIT_NAME.fullmatch(cell)) for cell in cells) > len(cells)
    return bool(are_units and not top.is_value[row].any() and not _recurs(top, row))


def _is_second_header(top: Glimpse, row: int, valued: Flags) -> bool:
    """Different words over several columns of values, as a survey's questions are."""
    return bool(top.is_word[row, valued].all()) and len(set(top.cells[row, valued])) == int(valued.sum()) > 1


def _numbers_are_names(top: Glimpse, row: int, valued: Flags, line: int) -> bool:
    """Whether a row such as `probe,10,20,30` is a header: two signs settle it, and one leaves it open."""
    held = valued & top.is_value[row]
    own, below = top.numbers[row, held], top.numbers[row + 1 :, held]
    has_words = bool(top.is_word[row, valued].any())
    signs = int(has_words)
    if len(below) and len(own) and top.is_filled[row].sum() + (not top.is_filled[row, 0]) > 1:
        steps = np.diff(everything := np.vstack([own, below]), axis=1)
        is_even = np.isclose(steps, steps[:, :1]).all(axis=1) & (steps != 0).all(axis=1)
        are_years = ((everything >= 1800) & (everything <= 2100)).all(axis=1)
        is_whole = np.strings.isdigit(top.cells[row:, held]).all(axis=1) & (everything == np.rint(everything)).all(
            axis=1
        )
        low, high = np.fmin.reduce(below), np.fmax.reduce(below)
        are_dates = np.isnan(everything).all(axis=1) & top.is_value[row:, held].all(axis=1)
        counts_from_zero = len(own) > 1 and own[0] == 0 and own[1] == 1
        if len(set(top.cells[row, held])) == len(own):
            signs += _only_first(is_even) and (len(own) > 2 or counts_from_zero)
            signs += _only_first(is_whole) and len(own) > 1
            signs += 2 * (_only_first(are_years) and is_whole[0]) + 2 * _only_first(are_dates)
            signs += len(own) > 1 and bool(((own < 2 * low - high) | (own > 2 * high - low)).all())
            signs += bool(signs) and not top.is_filled[row, 0] and bool(top.is_filled[row + 1 :, 0].all())
    if signs == 1 and (has_words or len(below) >= _LEAST_TO_DOUBT):
        raise InvalidInput(
            f"line {line} is unlike the rows below it, so it may name the columns or be data; "
            "set header to true or false",
            "header",
        )
    return signs > 1


def _only_first(holds: Flags) -> bool:
    return bool(holds[0] and not holds[1:].any())
