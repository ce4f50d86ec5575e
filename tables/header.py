"""Finds a table's header, and its first row of data, among the first rows of a sheet."""

import re

import numpy as np

from kume.algorithms.arrays import Flags
from kume.algorithms.specs.errors import InvalidInput
from kume.tables.glimpse import Glimpse
from kume.tables.options import ReadOptions
from kume.tables.spelling import UNIT

_MOST_TITLES = 50
_LEAST_TO_DOUBT = 8  # rows: with fewer, the first may well be unlike the rest
_UNIT_NAME = re.compile(rf"[\[(].*[\])]|{UNIT}|:?-+:?|in|l|deg|years?|days?|units?|count", re.IGNORECASE)


def find_header(top: Glimpse, options: ReadOptions) -> tuple[int | None, int]:
    if options.header is False:
        return None, 0
    values, words = top.is_value[:, top.valued].sum(axis=1), top.is_word[:, top.valued].sum(axis=1)
    usual = np.median(top.filled[top.body])
    is_apart = (top.blocks < top.blocks[-1]) & (np.bincount(top.blocks)[top.blocks] <= 3)
    is_title = is_apart & ((top.surplus != 0) | (2 * top.filled <= usual) & top.is_word[:, 0])
    is_full = (top.filled >= min(0.6 * usual, usual - 1)) & ~is_title
    used = np.flatnonzero(top.is_filled[top.body].mean(axis=0) > 0.5)[1:]  # an index has no name
    is_complete = np.array([len({"", *cells[used]}) > len(used) for cells in top.cells[:_MOST_TITLES]])

    def could_name(row: int) -> bool:
        """Words over values, with no data above but a few notes in a block of their own."""
        is_worded = words[row] > values[row] if top.is_filled[row, top.valued].any() else not _recurs(top, row)
        are_data = (top.surplus[:row] == 0) & (values > words if top.valued.any() else is_complete)[:row]
        rivals = top.blocks[:row][are_data & (top.filled[:row] >= top.filled[row])]
        are_notes = len(rivals) <= min(3, (len(values) - row) // 3) and (rivals < top.blocks[row]).all()
        return bool(is_full[row] and is_worded and are_notes)

    def rank(row: int) -> tuple[int, ...]:
        """Of two that look alike the first wins, since then the second is refused, and not lost."""
        is_remark = _gives_units(top, row) or top.cells[row, 0].startswith("# ")
        return not is_remark, is_complete[row], top.surplus[row] <= 0, top.blocks[row], top.filled[row], -row

    pinned = options.skip_rows is not None
    header = max(filter(could_name, range(1 if pinned else len(is_complete))), key=rank, default=None)
    if header is None or not (pinned or is_complete[header] or header + 1 == len(values)):  # numbers may be the names
        first = 0 if pinned else int(is_full.argmax()) if header is None else header + 1
        if (options.header and header is None) or _numbers_are_names(top, first):
            header = first
        elif header is None:
            return None, int(((values > 0) & (words == 0) & ~is_title | (np.arange(len(values)) == first)).argmax())
    start = header + 1 + (options.skip_after_header or 0)
    while options.skip_after_header is None and start < len(values) - 1 and _continues_header(top, start):
        start += 1
    return header, start


def _recurs(top: Glimpse, row: int) -> bool:
    """Whether a row's cells turn up again below it, in most of the columns whose values repeat."""
    repeating = [(cell, below) for cell, *below in top.cells[row:].T.tolist() if len({cell, *below}) <= len(below)]
    return 2 * len([cell for cell, below in repeating if cell and cell in below]) >= max(1, len(repeating))


def _gives_units(top: Glimpse, row: int) -> bool:
    units = [cell for cell in top.cells[row].tolist() if _UNIT_NAME.fullmatch(cell)]
    return bool(2 * len(units) > top.filled[row] and not top.is_value[row].any() and not _recurs(top, row))


def _continues_header(top: Glimpse, row: int) -> bool:
    """With units, or with different words over several columns of values, as a survey's questions are."""
    words = set(top.cells[row][top.is_word[row] & top.valued])
    return len(words) == int(top.valued.sum()) > 2 or (bool(top.valued.any()) and _gives_units(top, row))


def _numbers_are_names(top: Glimpse, row: int) -> bool:
    """Whether a row such as `probe,10,20,30` is a header: two signs settle it, and one leaves it open."""
    held, has_words = top.valued & top.is_value[row], bool(top.is_word[row, top.valued].any())
    cells, numbers, signs = top.cells[row:, held], top.numbers[row:, held], int(has_words)
    if len(numbers) > 1 and len(set(cells[0])) == held.sum() > 0 and len(top.valued) > 1:
        own, steps, low, high = numbers[0], np.diff(numbers), np.fmin.reduce(numbers[1:]), np.fmax.reduce(numbers[1:])
        is_even = np.isclose(steps, steps[:, :1]).all(axis=1) & (steps != 0).all(axis=1)
        is_whole = np.strings.isdigit(np.strings.lstrip(cells, "-")).all(axis=1)
        are_years = is_whole & ((numbers >= 1800) & (numbers <= 2100)).all(axis=1)
        signs += 2 * (_is_rare(are_years) or _is_rare(np.isnan(numbers).all(axis=1) & top.is_value[row:, held].all(1)))
        if len(own) > 1:
            signs += _is_rare(is_whole) + (_is_rare(is_even) and (len(own) > 2 or own.tolist() == [0, 1]))
            signs += bool(((own < 2 * low - high) | (own > 2 * high - low)).all())
        # So is a first cell unlike the labels below it, as `probe` is unlike p1 and p2, or an empty one.
        label, *labels = (re.sub(r"\d+", "0", cell) for cell in top.cells[row:, 0].tolist())
        is_odd = label not in labels and (not label or (not held[0] and 2 * len(set(labels)) <= len(labels)))
        signs += is_odd and bool(signs or (is_whole[0] and len(own) > 1 and (steps[0] > 0).all()))
    if signs == 1 and (has_words or len(numbers) > _LEAST_TO_DOUBT):
        either = "so it may name the columns or be data; set header to true or false"
        raise InvalidInput(f"line {top.lines[row]} is unlike the rows below it, {either}", "header")
    return signs > 1


def _is_rare(holds: Flags) -> bool:
    """Whether it holds for the first row, and for next to none of the others."""
    return bool(holds[0] and holds[1:].sum() <= len(holds) // 30)
