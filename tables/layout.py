"""Finds the table in a sheet. Each line becomes data, a skip that is reported, or an error that gives its number."""

import re

import numpy as np
import pyarrow.compute as pc

from kume.algorithms.arrays import Longs
from kume.algorithms.specs.errors import InvalidInput, counted, listing
from kume.tables.cells import Cells, Frame, Sheet, column_names
from kume.tables.glimpse import Glimpse
from kume.tables.header import find_header
from kume.tables.options import ReadOptions
from kume.tables.spelling import SPACES, flags
from kume.tables.totals import count_footer, holds_totals

_FIRST_ROWS = 200
_MOST_LISTED = 20


def find_table(sheet: Sheet, options: ReadOptions) -> Frame:
    everything = np.flatnonzero(sheet.lines > (options.skip_rows or 0))
    blank = blank_among(sheet.columns, everything)
    rows = np.delete(everything, np.searchsorted(everything, blank))
    if not len(rows):
        raise InvalidInput("the file has no rows")
    size = min(len(rows), _FIRST_ROWS)
    top = Glimpse(sheet, rows[:size], slice((size + 1) // 3, size - size // 4), options)
    header, start = find_header(top, options)
    if start >= len(rows):
        raise InvalidInput("the file has no rows below its header; if that line is data, set header=false")
    footer = count_footer(sheet, rows[start:], options) if options.skip_footer is None else options.skip_footer
    if not len(data := rows[start : max(0, len(rows) - footer)]):
        raise InvalidInput("the file has no rows above its footer")
    may_lead = header is not None and options.skip_after_header is None and start < len(top.lines)
    others = slice(start + 1, start + len(data))
    if may_lead and top.towers(start, others) and holds_totals(sheet, top, start, data[0], data[1:]):
        start, data = start + 1, data[1:]  # statistical offices put their totals first

    names = [] if header is None else cells_of_row(sheet, rows[header])
    names, has_row_names = _aligned(sheet, names, data, options)
    _refuse_ragged_rows(sheet, names, data)
    columns = [column.take(data) for column in sheet.columns[: len(names)]]
    columns[0] = columns[0]._replace(is_index=has_row_names)

    first = start if header is None else header
    skips = [(row, "above the table", "skip_rows") for row in rows[:first][:_MOST_LISTED]]
    skips += [(row, "below the header", "skip_after_header") for row in rows[first + 1 : start][:_MOST_LISTED]]
    skips += [(row, "as totals or a note", "skip_footer") for row in rows[start + len(data) :][:_MOST_LISTED]]
    warnings = sheet.warnings + [
        f"Skipped line {sheet.lines[row]}, {why}: {_shown(sheet, row)}. Set {option} to keep it."
        for row, why, option in skips
        if getattr(options, option) is None
    ]
    if len(blank := sheet.lines[blank[(blank > data[0]) & (blank < data[-1])]]):
        warnings.append(f"Skipped {counted(len(blank), 'blank line')} among the data: {listing(blank)}.")
    read_as = sheet.read_as | {"header": header is not None, "skip_rows": int(sheet.lines[rows[first]]) - 1}
    read_as |= {"skip_after_header": max(0, start - first - 1), "skip_footer": footer, "row_names": has_row_names}
    lines = sheet.lines[data]
    return Frame(column_names(names), columns, len(data), read_as, lambda row: f"line {lines[row]}", warnings)


def blank_among(columns: list[Cells], rows: Longs) -> Longs:
    """The rows that have nothing in any of these columns."""
    for column in columns:
        if not len(rows):
            break
        text, numbers, *_ = column.take(rows)
        is_blank = np.ones(len(rows), np.bool_) if numbers is None else np.isnan(numbers)
        rows = rows[is_blank if text is None else is_blank & ~flags(pc.not_equal(pc.utf8_trim(text, SPACES), ""))]
    return rows


def cells_of_row(sheet: Sheet, row: int) -> list[str]:
    columns = sheet.columns[: sheet.widths[row]]
    return [column.take(np.array([row])).as_text()[0].as_py().strip(SPACES) for column in columns]


def _aligned(sheet: Sheet, names: list[str], data: Longs, options: ReadOptions) -> tuple[list[str], bool]:
    """One name for each column of the table, and whether the first column labels the rows."""
    width = int(np.bincount(sheet.widths[data]).argmax())
    if names[:1] == ["#"] and len(names) > width:  # as numpy writes a header
        names = names[1:]
    has_row_names = len(names) > 1 and not names[0] and all(names[1:width])
    if names and len(names) < width and len(blank_among(sheet.columns[len(names) : width], data)) < len(data):
        # R leaves out the name of its row names. Decimal commas that were taken for delimiters look much the same.
        labels = sheet.columns[0].take(data[:_FIRST_ROWS]).as_text().to_pylist()
        numbers = [int(each) for each in labels if re.fullmatch(r"\d{1,15}", each)]
        are_words = not any(re.fullmatch(r"[-+\d.,e]+", each) for each in labels)
        are_rising = len(numbers) == len(labels) > 3 and numbers == sorted(numbers)
        are_labels = len(set(labels)) == len(labels) and (are_words or are_rising)
        if len(names) + 1 != width or not (are_labels if options.row_names is None else options.row_names):
            raise InvalidInput(
                f"line {sheet.lines[data[0]]} has {width} values, but the header has {counted(len(names), 'name')}; "
                "name every column, or set row_names=true if the first labels the rows, "
                "or set delimiter to semicolon if the commas are decimal marks"
            )
        names, has_row_names = ["", *names], True
    named = max((place + 1 for place, name in enumerate(names) if name), default=0)
    width = max(min(width, len(names) or width), named)
    return [*names, *[""] * width][:width], has_row_names if options.row_names is None else options.row_names


def _refuse_ragged_rows(sheet: Sheet, names: list[str], data: Longs) -> None:
    """A row may stop short only of columns that have no name, or run on only with empty cells."""
    needed = max((place + 1 for place, name in enumerate(names) if name), default=len(names))
    long = data[sheet.widths[data] > len(names)]
    wrong = [
        *data[sheet.widths[data] < needed][:1],
        *np.setdiff1d(long, blank_among(sheet.columns[len(names) :], long))[:1],
    ]
    if wrong:
        row = min(wrong)
        raise InvalidInput(
            f"line {sheet.lines[row]} has {counted(int(sheet.widths[row]), 'value')}, but the table has {len(names)}: "
            f"{_shown(sheet, row)}; correct it, or set delimiter, skip_rows or skip_footer"
        )


def _shown(sheet: Sheet, row: int) -> str:
    return repr(", ".join(filter(None, cells_of_row(sheet, row)))[:80])
