"""Splits CSV, TSV and whitespace-separated text into cells."""

import csv
import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kume.algorithms.specs.errors import InvalidInput, TooLarge
from kume.tables.cells import Cells, Sheet
from kume.tables.limits import check_grid
from kume.tables.options import WHITESPACE, ReadOptions
from kume.tables.spelling import spellings_of

_SEPARATOR_LINE = re.compile(rb'"?sep=([ -~\t])"?[,; \t]*\n', re.IGNORECASE)  # which Excel reads
_QUOTED = {"double": rb'(?:[^"]++|"")*+"', "backslash": rb'(?:[^"\\]++|\\.)*+"'}  # after the opening quote
_LONGEST_LINE = 2_000_000

csv.field_size_limit(max(csv.field_size_limit(), 3 * _LONGEST_LINE))  # more than a sample can hold


def read_delimited(text: bytes | bytearray, options: ReadOptions) -> Sheet:
    if any(text.find(b"\n", at, at + _LONGEST_LINE) < 0 for at in range(0, len(text) - _LONGEST_LINE, _LONGEST_LINE)):
        raise TooLarge("a line is longer than 2 MB; send a table this wide as Parquet or .npy")
    declared, start = _SEPARATOR_LINE.match(text), 0
    skipped = max(options.skip_rows or 0, bool(declared))
    for _ in range(min(skipped, len(text))):  # these may hold anything, such as a lone quote
        start = text.find(b"\n", start) + 1 or len(text)
    text = text[start:] if start else text
    sample = text[: text.find(b"\n", 1 << 17) + 1 or None].decode().split("\n")[:400]
    delimiter = options.delimiter or (declared and declared[1].decode()) or ("\t" if options.format == "tsv" else None)
    trial = _try(sample, delimiter) if delimiter else _best_trial(sample)
    text, mark = _tightened(text, trial.delimiter)
    quote = options.quote or _find_quote(text, mark, trial.width, skipped)
    columns = _split(text, mark, quote, trial.widest)
    lines, widths = np.arange(len(columns[0])) + skipped + 1, np.full(len(columns[0]), len(columns))
    has_quotes = b'"' in text
    for column in columns:
        if column.null_count:
            widths -= column.is_null().to_numpy()
        if has_quotes and (breaks := pc.count_substring(column, "\n").fill_null(0).to_numpy()).any():
            lines[1:] += np.cumsum(breaks[:-1])
    read_as = {"format": "csv", "delimiter": trial.delimiter, "quote": quote}
    return Sheet(list(map(Cells, columns)), lines, widths, read_as)


class _Trial(NamedTuple):
    """How a sample's lines split at one delimiter."""

    delimiter: str
    width: int  # the usual one
    widest: int
    even_rows: int  # of that width
    fits: bool
    quotes: int  # that are left inside cells
    uncovered: float  # the share of the digits that then lie in numbers and dates


def _try(lines: list[str], delimiter: str) -> _Trial:
    spaced = [line.replace("\t", " ").strip() for line in lines] if delimiter == WHITESPACE else lines
    split = csv.reader(spaced, delimiter=" " if delimiter == WHITESPACE else delimiter, skipinitialspace=True)
    rows = [row for row in split if "".join(row).strip()]
    widths = [len(row) for row in rows] or [1]
    count, width = max((count, width) for width, count in Counter(widths[len(rows) // 3 :]).items())  # below any titles
    quotes = sum(cell.count('"') for row in rows for cell in row)
    fits = width > 1 and 3 * count >= len(widths)
    spelled = spellings_of(pa.array([cell for row in rows[len(rows) // 3 :][:30] for cell in row[:50]], pa.string()))
    digits, is_value = np.asarray(pc.count_substring_regex(spelled.cells, r"\d")), spelled.is_number() | spelled.is_date
    uncovered = digits[is_value].sum() / max(1, digits.sum()) if fits or 2 * is_value.sum() >= len(digits) else 0
    return _Trial(delimiter, width, max(widths), widths.count(width), fits, quotes, uncovered)


def _best_trial(lines: list[str]) -> _Trial:
    """Of the delimiters that give most rows one width, the one that uncovers the most numbers."""
    *trials, spaces = (_try(lines, delimiter) for delimiter in ("\t", ";", "|", ",", WHITESPACE))
    # With none that fits, there is one column, or aligned ones, or rows that grow as a triangle's do.
    trials = [each for each in trials if each.fits] or trials[::-1]
    best = max(trials, key=lambda each: (-each.quotes, each.uncovered, each.even_rows))
    lead, is_even = spaces.uncovered - best.uncovered, spaces.even_rows >= max(2, best.even_rows)
    if spaces.fits and spaces.quotes < best.quotes and (is_even or best.quotes - spaces.quotes > best.even_rows):
        return spaces
    if not best.fits:
        return spaces if lead > 0 or (lead == 0 and spaces.fits and is_even) else best
    has_decimal_commas = best.delimiter == "," and lead > 0 and spaces.uncovered > 0.9 and is_even
    has_doubled_tabs = best.delimiter == "\t" and lead == 0 < best.uncovered and best.widest > best.width and is_even
    return spaces if spaces.fits and spaces.quotes <= best.quotes and (has_decimal_commas or has_doubled_tabs) else best


def _tightened(text: bytes | bytearray, delimiter: str) -> tuple[bytes | bytearray, bytes]:
    """With one byte between cells, which is also given, and no space before an opening quote."""
    mark = b" " if delimiter == WHITESPACE else delimiter.encode()
    if len(mark) > 1:
        text, mark = text.replace(mark, b"\x1f"), b"\x1f"
    if delimiter != WHITESPACE and (b'"' not in text or not re.search(rb' "(?<![^\n %b] ")' % re.escape(mark), text)):
        return text, mark
    quoted = _QUOTED["backslash" if b'\\"' in text else "double"]
    pieces = re.split(rb'("(?<![^\s%b]")%b)' % (re.escape(mark), quoted), b"\n" + text)
    unquoted = b"\0".join(pieces[::2])
    if delimiter == WHITESPACE:
        unquoted = re.sub(rb"  +", b" ", unquoted.replace(b"\t", b" ")).replace(b"\n ", b"\n").replace(b" \n", b"\n")
    else:
        unquoted = re.sub(rb"(?<=[\n%b]) +\0" % re.escape(mark), b"\0", unquoted)
    pieces[::2] = unquoted.split(b"\0")
    return b"".join(pieces)[1:].rstrip(b" "), mark


def _find_quote(text: bytes | bytearray, mark: bytes, width: int, skipped: int) -> str:
    """How a quote is written inside a quoted cell. A stray quote would swallow the rows below it, and is refused."""
    if b'"' not in text:
        return "double"
    edge, spaces = rb"[^\n%b]" % re.escape(mark), b"" if mark == b" " else b" *+"

    def untidy(style: str) -> list[re.Match[bytes]]:
        """The quoted cells that span lines, have text after their end, or never end."""
        # What is passed over: anything but a quote, a quote in mid-cell, and a tidy quoted cell.
        tidy = rb'"%b%b(?!%b)' % (_QUOTED[style].replace(b"[^", b"[^\\n"), spaces, edge)
        others = rb'(?:[^"]++|(?<=%b)"|%b)*+(?P<cell>"(?:%b)?)?(?P<after>%b%b)?'
        found = re.finditer(others % (edge, tidy, _QUOTED[style], spaces, edge), text, re.DOTALL)
        return [each for each in found if each["cell"]]

    def is_broken(cell: re.Match[bytes]) -> bool:
        return bool(cell["after"]) or cell["cell"] == b'"'

    cells, style = untidy("double"), "double"
    if b'\\"' in text and any(map(is_broken, cells)) and not any(map(is_broken, escaped := untidy("backslash"))):
        cells, style = escaped, "backslash"
    holds_a_number = re.compile(rb"%b *-?[\d.,]+ *[\n%b]" % (re.escape(mark), re.escape(mark)))
    for cell in cells:
        breaks, start = cell["cell"].count(b"\n"), cell.start("cell")
        lines = text[text.rfind(b"\n", 0, start) + 1 : text.find(b"\n", cell.end()) + 1 or None].splitlines()
        holds_rows = {line.count(mark) for line in lines} == {width - 1} and holds_a_number.search(cell["cell"])
        if cell["cell"] == b'"' or (breaks and (is_broken(cell) or holds_rows)):
            first = text.count(b"\n", 0, start) + skipped + 1
            found = f"runs on to line {first + breaks}" if breaks else "is never closed"
            raise InvalidInput(
                f"line {first}: a quote {found}, so it opens one long cell or is a stray character; "
                "correct it, or set quote to double or none",
                "quote",
            )
    return style


def _split(text: bytes | bytearray, mark: bytes, quote: str, width: int) -> list[Any]:
    """One column of strings for each cell of the longest row. A shorter row ends in nulls."""
    if not text or text.isspace():
        raise InvalidInput("the file has no rows")
    quoting = {"quote_char": quote != "none" and '"', "escape_char": quote == "backslash" and "\\"}
    every_line = {"newlines_in_values": b'"' in text, "ignore_empty_lines": False, "pad_short_rows": True}
    parsing = pyarrow.csv.ParseOptions(delimiter=mark.decode(), **every_line, **quoting)
    lines = 1 + sum(int(np.count_nonzero(part == ord("\n"))) for part in np.array_split(np.frombuffer(text, "u1"), 64))
    while True:
        check_grid(lines, width)
        names = [str(place) for place in range(width)]
        reading = pyarrow.csv.ReadOptions(column_names=names, block_size=2 * _LONGEST_LINE)
        as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False)
        try:
            return list(pyarrow.csv.read_csv(pa.BufferReader(pa.py_buffer(text)), reading, parsing, as_text).columns)
        except pa.ArrowInvalid as error:
            if not (longer := re.search(r"Expected \d+ columns, got (\d+)", str(error))):
                raise InvalidInput("a quoted cell is longer than 2 MB, or a quote is never closed", "quote") from None
            width = max(int(longer[1]), width + width // 8)
