"""Reads CSV, TSV and whitespace-separated text."""

import itertools
import os
import re
from pathlib import Path

from kume.algorithms.specs.errors import TooLarge
from kume.tables.layout import HEAD_ROWS, find_delimiter, find_layout, rows_of
from kume.tables.limits import check_shape
from kume.tables.reading import WHITESPACE, Reading, ReadOptions
from kume.tables.sheets import Regular, read_sheet
from kume.tables.text import Text

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)
# Smaller files always go through the tidying pass, which is the more forgiving about quotes and spaces.
_LARGE_LINES = 5000
_LONGEST_LINE = 2_000_000


def read_delimited(text: Text, folder: Path, options: ReadOptions) -> Reading:
    _check_line_lengths(text.path)
    with text.path.open(encoding="utf-8") as file:
        first_line = file.readline(100)
        declared = _SEPARATOR_LINE.fullmatch(first_line)
        skip = max(options.skip_rows or 0, bool(declared))
        file.seek(0)
        for _ in itertools.islice(iter(file.readline, ""), skip):
            pass
        start = file.tell()
        sample = file.readlines(1 << 17)[:HEAD_ROWS]
        delimiter = options.delimiter or (
            declared[1] if declared else "\t" if options.format == "tsv" else find_delimiter(sample)
        )
        file.seek(start)
        head = list(itertools.islice(rows_of(file, delimiter, skip + 1), max(60, len(sample))))
        layout = find_layout(head, options)
        check_shape(text.lines - layout.first_line + 1, layout.width)
        file.seek(start)
        may_be_regular = text.lines > _LARGE_LINES and delimiter != WHITESPACE and delimiter.isascii()
        regular = Regular(text.path, delimiter, text.lines - _empty_last_lines(text.path)) if may_be_regular else None
        read_as = {"format": "csv", "encoding": text.encoding, "delimiter": delimiter}
        return read_sheet(rows_of(file, delimiter, skip + 1), layout, folder, options, read_as, regular)


def _empty_last_lines(path: Path) -> int:
    with path.open("rb") as file:
        file.seek(-1000, os.SEEK_END)
        tail = file.read()
    return max(0, len(tail) - len(tail.rstrip(b"\n")) - 1)


def _check_line_lengths(path: Path) -> None:
    with path.open("rb") as file:
        for start in range(0, path.stat().st_size - _LONGEST_LINE, _LONGEST_LINE):
            file.seek(start)
            if not file.readline(_LONGEST_LINE).endswith(b"\n"):
                raise TooLarge("a line is longer than 2 MB; send a table this wide as Parquet or .npy")
