"""Splits CSV, TSV and whitespace-separated text into cells."""

import csv
import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kume.algorithms.specs.errors import InvalidInput, TooLarge
from kume.tables.cells import Cells, Sheet
from kume.tables.limits import check_grid
from kume.tables.options import WHITESPACE, ReadOptions

_DELIMITERS = "\t", ";", "|", ","
_SEPARATOR_LINE = re.compile(rb'"?sep=([ -~\t])"?[,; \t]*\n', re.IGNORECASE)  # which Excel reads
_DIGITS = re.compile(r" *[-+]?[\d.,]*\d([eE][-+]?\d+)? *")
_QUOTED = {"double": rb'(?:[^"]++|"")*+"', "backslash": rb'(?:[^"\\]++|\\.)*+"'}  # after the opening quote
_LONGEST_LINE = 2_000_000

csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_LINE))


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
    delimiter = delimiter or _find_delimiter(sample)
    text, mark = _tightened(text, delimiter)
    quote = options.quote or _find_quote(text, mark, skipped)
    columns = _split(text, mark, quote, max(map(len, _rows(sample, delimiter)), default=1))
    lines, widths = np.arange(len(columns[0])) + skipped + 1, np.full(len(columns[0]), len(columns))
    for column in columns:
        if column.null_count:
            widths -= column.is_null().to_numpy()
        if b'"' in text and (breaks := pc.count_substring(column, "\n").fill_null(0).to_numpy()).any():
            lines[1:] += np.cumsum(breaks[:-1])
    return Sheet(list(map(Cells, columns)), lines, widths, {"format": "csv", "delimiter": delimiter, "quote": quote})


def _rows(lines: list[str], delimiter: str) -> list[list[str]]:
    if delimiter == WHITESPACE:
        lines, delimiter = [line.replace("\t", " ").strip() for line in lines], " "
    return [row for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True) if "".join(row).strip()]


def _find_delimiter(lines: list[str]) -> str:
    """Of those that give most rows one width, the one that uncovers the most numbers."""
    fits, numbers, shares, even = {}, {}, {}, {}
    for delimiter in (*_DELIMITERS, WHITESPACE):
        rows = _rows(lines, delimiter)
        widths = Counter(map(len, rows[len(rows) // 3 :]))  # below any titles
        count, usual = max(((count, width) for width, count in widths.items()), default=(0, 1))
        cells = [cell for row in rows[-20:] for cell in row[:50]]
        fits[delimiter], even[delimiter] = usual > 1 and 2 * count >= widths.total(), sum(len(r) == usual for r in rows)
        numbers[delimiter] = sum(bool(_DIGITS.fullmatch(cell)) for cell in cells)
        shares[delimiter] = numbers[delimiter] / max(1, len(cells))
    fitting = [each for each in _DELIMITERS if fits[each]]
    if not fitting:  # one column, or aligned ones, or rows that grow as a triangle's do
        is_aligned = fits[WHITESPACE] and even[WHITESPACE] >= even[","] and "," not in "".join(lines)
        return max((",", *_DELIMITERS, WHITESPACE), key=lambda each: (shares[each], is_aligned and each == WHITESPACE))
    best = max(fitting, key=lambda each: (numbers[each], even[each]))
    has_decimal_commas = best == "," and shares[WHITESPACE] > max(0.5, shares[","])
    has_doubled_tabs = best == "\t" and even[WHITESPACE] > even["\t"] and numbers[WHITESPACE] == numbers["\t"] > 0
    return WHITESPACE if fits[WHITESPACE] and (has_decimal_commas or has_doubled_tabs) else best


def _tightened(text: bytes | bytearray, delimiter: str) -> tuple[bytes | bytearray, bytes]:
    """With one byte between cells, which is also given, and no space before an opening quote."""
    mark = b" " if delimiter == WHITESPACE else delimiter.encode()
    if len(mark) > 1:
        text, mark = text.replace(mark, b"\x1f"), b"\x1f"
    if delimiter != WHITESPACE and (b'"' not in text or not re.search(rb' "(?<![^\n %b] ")' % re.escape(mark), text)):
        return text, mark
    pieces = re.split(rb'("(?<![^\s%b]")%b)' % (re.escape(mark), _QUOTED["double"]), b"\n" + text)
    unquoted = b"\0".join(pieces[::2])
    if delimiter == WHITESPACE:
        unquoted = re.sub(rb"  +", b" ", unquoted.replace(b"\t", b" ")).replace(b"\n ", b"\n").replace(b" \n", b"\n")
    else:
        unquoted = re.sub(rb"(?<=[\n%b]) +\0" % re.escape(mark), b"\0", unquoted)
    pieces[::2] = unquoted.split(b"\0")
    return b"".join(pieces)[1:].rstrip(b" "), mark


def _find_quote(text: bytes | bytearray, mark: bytes, skipped: int) -> str:
    """How a quote is written inside a quoted cell. A stray quote would swallow the rows below it, and is refused."""
    if b'"' not in text:
        return "double"
    edge = rb"[^\n%b]" % re.escape(mark)

    def untidy(style: str) -> list[re.Match[bytes]]:
        """The quoted cells that span lines, have text after their end, or never end."""
        tidy = rb'"%b *(?!%b)' % (_QUOTED[style].replace(b"[^", b"[^\\n"), edge)
        others = rb'(?:[^"]++|(?<=%b)"|%b)*+(?P<cell>"(?:%b)?)?(?P<after> *[^ \n%b])?'
        found = re.finditer(others % (edge, tidy, _QUOTED[style], re.escape(mark)), text, re.DOTALL)
        return [each for each in found if each["cell"]]

    cells, style = untidy("double"), "double"
    if b'\\"' in text and cells and not untidy("backslash"):
        cells, style = [], "backslash"
    holds_a_row = re.compile(rb"M *-?[\d.]+ *\n.*M|\n.*M *-?[\d.]+ *M".replace(b"M", re.escape(mark)))
    for cell in cells:
        breaks = cell["cell"].count(b"\n")
        if cell["cell"] == b'"' or (breaks and (cell["after"] or holds_a_row.search(cell["cell"]))):
            first = text.count(b"\n", 0, cell.start("cell")) + skipped + 1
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
    parsing = {"delimiter": mark.decode(), "newlines_in_values": b'"' in text, "ignore_empty_lines": False, **quoting}
    while True:
        check_grid(text.count(b"\n") + 1, width)
        names = [str(place) for place in range(width)]
        try:
            return list(
                pyarrow.csv.read_csv(
                    pa.BufferReader(pa.py_buffer(text)),
                    pyarrow.csv.ReadOptions(column_names=names, block_size=2 * _LONGEST_LINE),
                    pyarrow.csv.ParseOptions(pad_short_rows=True, **parsing),
                    pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
                ).columns
            )
        except pa.ArrowInvalid as error:
            if not (longer := re.search(r"Expected \d+ columns, got (\d+)", str(error))):
                raise InvalidInput("a quoted cell is longer than 2 MB, or a quote is never closed", "quote") from None
            width = max(int(longer[1]), width + width // 8)
