"""Reads xlsx."""

import re
import zipfile
import zlib
from pathlib import Path

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from kume.algorithms.specs.errors import InvalidInput, listing
from kume.tables.cells import Sheet
from kume.tables.formats.records import cells_of
from kume.tables.limits import check_shape, check_unpacked
from kume.tables.options import ReadOptions

# Cells that hold something. An empty one, which only has a style, closes at once and takes no room.
_PLACE = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br\s*=\s*["']([A-Za-z]+)(\d{1,18})["'][^<>]*(?<!/)>""")


def read_workbook(path: Path, options: ReadOptions) -> Sheet:
    try:
        _check_size(path)
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        sheet = _chosen_sheet(workbook, options.sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error, KeyError, RuntimeError) as error:
        raise InvalidInput(f"this is not a readable .xlsx workbook: {error}") from None
    rows = sheet.to_python(skip_empty_area=False)
    columns = [cells_of([None if cell == "" else cell for cell in column]) for column in zip(*rows, strict=True)]
    found = Sheet(
        columns, np.arange(len(rows)) + 1, np.full(len(rows), len(columns)), {"format": "xlsx", "sheet": sheet.name}
    )
    if options.sheet is None and (others := [name for name in workbook.sheet_names if name != sheet.name]):
        found.warnings.append(f"Read the sheet {sheet.name!r}; set sheet to read another: {listing(others)}.")
    return found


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
