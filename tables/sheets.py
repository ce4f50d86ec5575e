"""Reads a sheet of cells, from text or a workbook. Every line ends up as data, as a reported skip, or in an error."""

import csv
import re
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np

from kume.algorithms.specs.errors import InvalidInput, counted, listing
from kume.algorithms.specs.table import Column
from kume.tables.columns import Interpreter, declared_types, sources_in
from kume.tables.engine import Engine, engine_for, load_cells
from kume.tables.layout import Layout, Row
from kume.tables.reading import Reading, ReadOptions, column_names
from kume.tables.spelling import are_plain_fractions

_TOTALS = re.compile(
    r"((grand|genel|sub) ?)?(totals?|sum|summe|gesamt|toplam|mean|average|ortalama)\b.{0,12}", re.IGNORECASE
)
_MOST_FOOTERS = 5


class Regular(NamedTuple):
    """A file that may need no tidying, with one row on each line."""

    path: Path
    delimiter: str
    lines: int


def read_sheet(
    rows: Iterable[Row],
    layout: Layout,
    folder: Path,
    options: ReadOptions,
    read_as: dict[str, Any],
    regular: Regular | None = None,
) -> Reading:
    given = layout.header.cells if layout.header else []
    names = column_names([*given, *[""] * layout.width][: layout.width])
    declared = declared_types(options, names)
    plain = [
        options.decimal != ","
        and options.thousands != "."
        and name not in declared
        and are_plain_fractions([row.cells[index] for row in layout.sample[:30] if index < len(row.cells)])
        for index, name in enumerate(names)
    ]
    warnings = [f"Skipped line {row.line}, above the data: {_shown(row.cells)}." for row in layout.skipped[:20]]
    with engine_for(folder) as engine:
        lines: Sequence[int] = range(layout.first_line, regular.lines + 1) if regular else ()
        if not (
            regular
            and _load(engine, regular.path, plain, regular.delimiter, layout.first_line - 1) == len(lines)
            and not _has_blank_row(engine, layout.width)
        ):
            lines = _tidy(rows, layout, options, folder / "tidy.csv", warnings)
            if _load(engine, folder / "tidy.csv", plain) != len(lines):
                raise InvalidInput("a row is too long to read: the limit is about 2 MB")
        count = len(lines) - _footers(engine, len(lines), options)
        if count <= 0:
            raise InvalidInput("the file has no rows above its footer")
        interpreter = Interpreter(engine, count, lambda row: f"line {lines[row]}", options)
        columns = interpreter.columns(
            names, sources_in(engine, count), None if read_as.get("delimiter") == ";" else "."
        )
    if options.skip_footer is None and _ends_in_sums(columns):
        count, columns = count - 1, [column._replace(values=column.values[:-1]) for column in columns]
    if count < len(lines):
        warnings.append(f"Skipped line {listing(lines[count:])} as totals or a footer; set skip_footer=0 to keep them.")
    top = (layout.header or layout.sample[0]).line
    read_as = read_as | {
        "decimal": interpreter.decimal,
        "header": bool(layout.header),
        "skip_rows": top - 1,
        "skip_footer": len(lines) - count,
    }
    return Reading(names, columns, read_as, warnings=warnings + interpreter.warnings)


def _load(engine: Engine, path: Path, plain: list[bool], delimiter: str = ",", skip: int = 0) -> int | None:
    """Columns that began as plain numbers may not stay so."""
    for attempt in (plain, [False] * len(plain))[: 1 + any(plain)]:
        with suppress(duckdb.ConversionException, duckdb.InvalidInputException):
            return load_cells(engine, path, attempt, delimiter, skip)
    return None


def _has_blank_row(engine: Engine, width: int) -> bool:
    blank = " AND ".join(f"coalesce(trim(c{index}::VARCHAR), '') = ''" for index in range(min(width, 50)))
    is_number = str(engine.execute("SELECT c0 FROM cells LIMIT 0").description[0][1]) == "DOUBLE"
    return bool(engine.execute(f"SELECT 1 FROM cells WHERE {'c0 IS NULL AND ' * is_number}{blank} LIMIT 1").fetchall())


def _tidy(
    rows: Iterable[Row], layout: Layout, options: ReadOptions, target: Path, warnings: list[str]
) -> Sequence[int]:
    """Writes the rows of data, all of one width, and gives their line numbers."""
    lines, blank, width = array("q"), [], layout.width
    # A row may stop short only of columns that have no name, and that most rows leave empty.
    needed = max(
        _extent(layout.header.cells if layout.header else []),
        sorted(_extent(row.cells) for row in layout.sample)[len(layout.sample) // 2],
    )
    ragged: list[Row] = []
    with target.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
        for row in rows:
            if row.line < layout.first_line:
                continue
            if not "".join(row.cells).strip():
                blank.append(row.line)
                continue
            if (
                len(row.cells) != width
                and len(ragged) < 1000
                and (len(row.cells) < needed or _extent(row.cells) > width)
            ):
                ragged.append(row)
            writer.writerow(row.cells if len(row.cells) == width else [*row.cells, *[""] * width][:width])
            lines.append(row.line)
    footer = set(lines[len(lines) - (options.skip_footer or 0) :])
    if wrong := [row for row in ragged if row.line not in footer]:
        raise InvalidInput(
            f"line {wrong[0].line} has {counted(len(wrong[0].cells), 'value')}, but the table has {width}: "
            f"{_shown(wrong[0].cells)}; correct it, or set delimiter, skip_rows or skip_footer"
        )
    if blank := [line for line in blank if line < lines[-1]]:
        warnings.append(f"Skipped {counted(len(blank), 'blank line')} among the data: {listing(blank)}.")
    return lines


def _footers(engine: Engine, count: int, options: ReadOptions) -> int:
    """The last rows, where they are labelled as totals and the rows above are not."""
    if options.skip_footer is not None:
        return options.skip_footer
    last = engine.execute(f"FROM cells WHERE rowid >= {count - _MOST_FOOTERS - 1} ORDER BY rowid DESC").fetchall()
    labelled = [any(isinstance(cell, str) and _TOTALS.fullmatch(cell.strip()) for cell in row[:3]) for row in last]
    return labelled.index(False) if False in labelled else 0


def _ends_in_sums(columns: list[Column]) -> bool:
    numbers = [each.values for each in columns if each.levels is None and np.nan_to_num(each.values[-1])]
    return (
        bool(numbers)
        and len(numbers[0]) > 5
        and all(
            np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-6, atol=0) and np.count_nonzero(values) > 3
            for values in numbers
        )
    )


def _extent(cells: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)


def _shown(cells: list[str]) -> str:
    return repr(", ".join(cell.strip() for cell in cells if cell.strip())[:80])
