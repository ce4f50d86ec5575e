"""Works out, from the first rows, how a sheet is laid out: its delimiter, its header and where its data starts."""

import csv
import itertools
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from kume.algorithms.specs.errors import InvalidInput
from kume.tables.reading import WHITESPACE, ReadOptions
from kume.tables.spelling import is_missing, is_number

HEAD_ROWS = 400
_PREAMBLE_ROWS = 50
_UNIT = re.compile(
    r"[\[(].*[\])]|[kcmµn]?[mglsw](/\w+|[²³23])?|%|°\w?|[$€£]|-|in|ft|lbs?|min|h|deg|years?|days?|units?|usd|eur|count",
    re.IGNORECASE,
)

csv.field_size_limit(1 << 24)


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in map(str.strip, self.cells) if cell]


class Layout(NamedTuple):
    header: Row | None
    first_line: int
    width: int
    skipped: list[Row]
    sample: list[Row]  # the first rows of data


def rows_of(lines: Iterable[str], delimiter: str, first_line: int = 1) -> Iterator[Row]:
    if delimiter == WHITESPACE:
        lines, delimiter = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines), " "
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        for line in lines:  # noqa: UP028 (`yield from` would close the file with this generator)
            yield line
        ended = True

    reader, line = csv.reader(watched(), delimiter=delimiter, skipinitialspace=True), first_line
    try:
        for cells in reader:
            if ended:  # the reader ran off the end, looking for a closing quote
                raise csv.Error("a quote is never closed")
            yield Row(line, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InvalidInput(f"line {line}: {error}; mend the quotes there") from None


def find_delimiter(lines: list[str]) -> str:
    """The first that gives most rows the same width."""

    def parse(delimiter: str) -> list[Row]:
        rows: list[Row] = []
        with suppress(InvalidInput):  # the sample may end inside a quoted cell
            for row in rows_of(lines, delimiter):
                rows += [row] if row.filled else []
        return rows

    def share_of_usual_width(rows: list[Row]) -> float:
        widths = [len(row.cells) for row in rows[len(rows) // 3 :]]
        usual = max(Counter(widths).items(), key=lambda item: (item[1], item[0]), default=(1, 0))
        return usual[1] / len(widths) if usual[0] > 1 else 0

    def share_of_numbers(rows: list[Row]) -> float:
        cells = [cell for row in rows[-20:] for cell in row.cells[:50]]
        return sum(map(is_number, cells)) / max(1, len(cells))

    parsed = {delimiter: parse(delimiter) for delimiter in ("\t", ";", "|", ",", WHITESPACE)}
    fit = {delimiter: share_of_usual_width(rows) for delimiter, rows in parsed.items()}
    widths = {delimiter: {len(row.cells) for row in parsed[delimiter]} for delimiter in ("\t", WHITESPACE)}
    if len(widths["\t"] - {1}) > 1 and len(widths[WHITESPACE]) == 1:
        return WHITESPACE  # tabs doubled to line up the columns
    for delimiter in ("\t", ";", "|"):
        if fit[delimiter] >= 0.5 and (fit[delimiter] >= 0.8 or fit[delimiter] >= fit[","]):
            return delimiter
    numbers = {delimiter: share_of_numbers(parsed[delimiter]) for delimiter in (",", WHITESPACE)}
    return WHITESPACE if fit[WHITESPACE] >= 0.5 and numbers[WHITESPACE] > numbers[","] else ","


def find_layout(head: list[Row], options: ReadOptions) -> Layout:
    skipped = [row for row in head if row.filled and row.line <= (options.skip_rows or 0)]
    rows = [row for row in head if row.filled][len(skipped) :]
    if not rows:
        raise InvalidInput("the file has no rows")
    if options.header is not None and (options.skip_rows is not None or not options.header):
        header, start = (rows[0], 1) if options.header else (None, 0)
    else:
        header, start = _header_and_start(rows, options)
    if start == len(rows):
        raise InvalidInput("the file has no rows below its header; if that line is data, set header=false")
    sample = rows[start:]
    usual = statistics.mode(len(row.cells) for row in sample)
    named = max((index + 1 for index, cell in enumerate(header.cells) if cell.strip()), default=0) if header else 0
    if header and len(header.cells) < usual <= 2 * len(header.cells):
        for row in sample:
            if "".join(row.cells[len(header.cells) :]).strip():
                raise InvalidInput(
                    f"line {row.line} has {len(row.cells)} values, but the header on line {header.line} has "
                    f"{len(header.cells)}; name every column, or if commas are decimals, set delimiter to semicolon"
                )
        usual = len(header.cells)
    under_one_name = options.delimiter is None and not header and start and len(rows[start - 1].cells) == 1
    if under_one_name and all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(row.cells)) for row in sample) and usual == 2:
        raise InvalidInput(
            f"line {sample[0].line} holds two numbers, or one with a decimal comma; set delimiter to , or ;",
            "delimiter",
        )
    skipped += [row for row in rows[:start] if row is not header]
    return Layout(header, sample[0].line, max(usual, named), skipped, sample)


def _header_and_start(rows: list[Row], options: ReadOptions) -> tuple[Row | None, int]:
    body = rows[len(rows) // 2 :][:40]
    least_filled = 0.6 * statistics.median_low(len(row.filled) for row in body)
    numeric = [
        index
        for index, cells in enumerate(
            itertools.islice(itertools.zip_longest(*(row.cells for row in body), fillvalue=""), 200)
        )
        if 2 * sum(map(is_number, cells)) >= max(1, sum(not is_missing(cell) for cell in cells))
    ]

    def tally(row: Row) -> tuple[int, int]:
        """The numbers and the words, in the columns that hold numbers."""
        cells = [row.cells[index] for index in numeric if index < len(row.cells)]
        present = [cell for cell in cells if not is_missing(cell) and cell.strip() not in options.missing_values]
        return (numbers := sum(map(is_number, present))), len(present) - numbers

    def is_full(row: Row) -> bool:
        return len(row.filled) >= least_filled or (not row.cells[0] and len(row.filled) + 1 == len(row.cells))

    first_full = 0 if options.skip_rows is not None else next(i for i, row in enumerate(rows) if is_full(row))
    top = rows[first_full]
    if not numeric:
        others = list(itertools.zip_longest(*(row.cells for row in rows[first_full + 1 :]), fillvalue=""))
        recurs = any(cell.strip() and cell in column for cell, column in zip(top.cells, others, strict=False))
        return (top, first_full + 1) if options.header or not recurs else (None, first_full)

    # The header is the last full row of words above the numbers, unless it only gives units.
    preamble = rows[: min(_PREAMBLE_ROWS, len(rows) - len(body) + 1)]
    worded = [i for i, row in enumerate(preamble) if is_full(row) and tally(row)[1] and not tally(row)[0]]

    def starts_data(index: int) -> bool:
        """A note such as "Rows, 150" does not: it is shorter than the header below it."""
        row = rows[index]
        is_note = any(index < later <= index + 10 and len(rows[later].filled) > len(row.filled) for later in worded)
        return tally(row)[0] > tally(row)[1] and is_full(row) and not is_note

    start = next(filter(starts_data, range(len(rows))), len(rows))
    worded = [index for index in worded if index < start]
    if worded:
        chosen = last = worded[0] if options.skip_rows is not None else worded[-1]
        if len(worded) > 1 and chosen == worded[-1] and _gives_units(rows[chosen]):
            chosen = worded[-2]
        return rows[chosen], last + 1 + (last + 1 < len(rows) and _gives_units(rows[last + 1]))
    if options.header or _counts_columns(top, numeric) > any(_counts_columns(row, numeric) for row in body):
        return top, first_full + 1
    if tally(top)[1]:
        raise InvalidInput(
            f"line {top.line} has both text and numbers where the rows below have numbers; correct it, "
            "or set header=true if it names the columns",
            "header",
        )
    return None, next(i for i, row in enumerate(rows) if tally(row)[0] or i == first_full)


def _gives_units(row: Row) -> bool:
    """A dash stands for no unit, so a row of nothing else counts too."""
    units = sum(bool(_UNIT.fullmatch(cell)) and not is_number(cell) for cell in row.filled)
    return 2 * units > len(row.filled) and not any(map(is_number, row.filled))


def _counts_columns(row: Row, numeric: list[int]) -> bool:
    """Whether a row's numbers are names: 0, 1, 2 and so on, or years in order."""
    cells = [row.cells[index].strip() for index in numeric if index < len(row.cells) and row.cells[index].strip()]
    if len(cells) < 2 or not all(cell.isascii() and cell.isdigit() and len(cell) < 5 for cell in cells):
        return False
    numbers = list(map(int, cells))
    steps = {later - earlier for earlier, later in itertools.pairwise(numbers)}
    years = 1900 <= numbers[0] < numbers[-1] <= 2100 and len(steps) == 1
    return years or (numbers[0] == 0 and steps == {1} and (len(numbers) > 2 or not row.cells[0]))
