"""A program that prints one sheet of a workbook as JSON. It imports nothing of kume's, so that it starts quickly.

calamine ends its whole process when an allocation fails, and a few bytes of any workbook format can ask for terabytes.
So it runs here, under limits of its own.
"""

import sys
from contextlib import suppress
from typing import Any

import pydantic_core
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def main(path: str, wanted: str | None, most_cells: int, memory: int, seconds: int) -> dict[str, Any]:
    _limit(CORE=0, DATA=memory, CPU=seconds)
    workbook = CalamineWorkbook.from_path(path)
    if (sheet := _chosen_sheet(workbook, wanted)) is None:
        return {"sheets": workbook.sheet_names}
    height, width = (last + 1 for last in sheet.end or (-1, -1))
    rows = sheet.to_python(skip_empty_area=False) if height * width <= most_cells else []
    columns = [[None if cell == "" else cell for cell in column] for column in zip(*rows, strict=True)]
    return {"sheets": workbook.sheet_names, "sheet": sheet.name, "shape": (height, width), "columns": columns}


def _limit(**limits: int) -> None:
    for name, most in limits.items():
        with suppress(ImportError, ValueError, OSError):  # the system has no such limit, or a lower one
            import resource

            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (most, most))


def _chosen_sheet(workbook: CalamineWorkbook, wanted: str | None) -> CalamineSheet | None:
    if wanted is None:
        usual = SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet
        names = [each.name for each in workbook.sheets_metadata if (each.visible, each.typ) == usual]
    else:
        known = {str(position): name for position, name in enumerate(workbook.sheet_names, 1)}
        known |= {name.casefold(): name for name in workbook.sheet_names}
        names = [known[wanted.casefold()]] if wanted.casefold() in known else []
    first_filled = None
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height > 2 and any(type(cell) in (int, float) for row in sheet.to_python(nrows=100) for cell in row):
            return sheet
        if first_filled is None and (sheet.height or wanted is not None):
            first_filled = sheet
    return first_filled


if __name__ == "__main__":
    try:
        answer = pydantic_core.to_json(main(**pydantic_core.from_json(sys.stdin.buffer.read())))
    except BaseException as error:  # a panic in Rust is no Exception
        answer = pydantic_core.to_json({"error": type(error).__name__, "message": str(error)})
    sys.stdout.buffer.write(answer)
