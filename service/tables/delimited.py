"""Reads plain CSV."""

import csv
from pathlib import Path

from algorithms.specs.errors import InvalidInput
from service.tables.cells import as_number, column_of
from service.tables.reading import Reading, ReadOptions, column_names


def read_delimited(path: Path, options: ReadOptions) -> Reading:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = {line: row for line, row in enumerate(csv.reader(file), 1) if row}
    except (UnicodeError, csv.Error) as error:
        raise InvalidInput(f"this is not CSV in UTF-8: {error}") from None
    lines = list(rows)
    first = rows[lines[0]] if lines else []
    header = options.header if options.header is not None else any(as_number(cell) is None for cell in first)
    lines = lines[header:]
    if not lines:
        raise InvalidInput("the file has no rows")
    for line in lines:
        if len(rows[line]) != len(first):
            raise InvalidInput(f"line {line} has {len(rows[line])} values, but the first has {len(first)}")
    names = column_names(first if header else [""] * len(first))
    columns = [
        column_of([rows[line][index] for line in lines], lambda row, name=name: f"line {lines[row]}, column {name!r}")  # type: ignore[misc]
        for index, name in enumerate(names)
    ]
    return Reading(names, columns, {"format": "csv", "header": header})
