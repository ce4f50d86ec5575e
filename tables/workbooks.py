"""Reads xlsx."""

import itertools
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from kume.algorithms.specs.errors import InvalidInput, listing
from kume.tables.layout import HEAD_ROWS, Row, find_layout
from kume.tables.limits import check_shape, check_unpacked
from kume.tables.reading import Reading, ReadOptions
from kume.tables.sheets import read_sheet

# Cells that hold something. An empty one, which only has a style, closes at once and takes no room.
_PLACE = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br\s*=\s*["']([A-Za-z]+)(\d{1,18})["'][^<>]*(?<!/)>""")


def read_workbook(path: Path, options: ReadOptions) -> Reading:
    try:
        _check_size(path)
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        sheet = _chosen_sheet(workbook, options.sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error, KeyError, RuntimeError) as error:
        raise InvalidInput(f"this is not a readable .xlsx workbook: {error}") from None
    layout = find_layout(list(itertools.islice(_rows(sheet), HEAD_ROWS + (options.skip_rows or 0))), options)
    reading = read_sheet(_rows(sheet), layout, path.parent, options, {"format": "xlsx", "sheet": sheet.name})
    if options.sheet is None and (others := [name for name in workbook.sheet_names if name != sheet.name]):
        reading.warnings.append(f"Read the sheet {sheet.name!r}; set sheet to read another: {listing(others)}.")
    return reading


def _check_size(path: Path) -> None:
    """A sheet is read as a full grid, so two cells in far corners can ask for more memory than there is."""
    with zipfile.ZipFile(path) as archive:
        archive.getinfo("xl/workbook.xml")
        check_unpacked(sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            rows, letters, tail = 0, b"", b""
            with archive.open(member) as file:
                while block := file.read(1 << 20):
                    if places := _PLACE.findall(tail + block):
                        rows = max(rows, *{int(number) for _, number in places})
                        letters = max(
                            letters, *{column.upper() for column, _ in places}, key=lambda each: (len(each), each)
                        )
                    tail = block[-200:]
            check_shape(
                rows, sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1])), cell_bytes=32
            )


def _chosen_sheet(workbook: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    names = workbook.sheet_names
    if wanted is not None:
        known = {str(position): name for position, name in enumerate(names, 1)} | {
            name.casefold(): name for name in names
        }
        if wanted.casefold() not in known:
            raise InvalidInput(f"there is no sheet {wanted!r}; the sheets are: {listing(names)}", "sheet")
        names = [known[wanted.casefold()]]
    else:
        names = [each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    filled = []
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height > 2 and any(isinstance(cell, float) for row in sheet.to_python(nrows=100) for cell in row):
            return sheet
        filled += [sheet] if sheet.height else []
    if not filled:
        raise InvalidInput("the workbook has no rows")
    return filled[0]


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    for line, cells in enumerate(sheet.iter_rows(), 1):
        yield Row(line, [_as_text(cell) for cell in cells])


def _as_text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
