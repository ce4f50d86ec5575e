"""Reads .xlsx, .xlsb, .xls and .ods, with calamine in a process of its own."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pydantic_core

from kume.algorithms.specs.errors import InvalidInput, TooLarge, listing
from kume.tables.cells import Cells, Sheet
from kume.tables.formats.damage import damaged, refusing_damage
from kume.tables.formats.records import cells_of
from kume.tables.formats.signatures import ENCRYPTED_WORKBOOK, binary_format, refuse
from kume.tables.limits import check_grid, check_unpacked, table_limits
from kume.tables.options import Format, ReadOptions

_CELL_BYTES = 32  # in calamine's grid, which has a place for every empty cell too
_READER_BYTES = 1 << 28


def read_workbook(path: Path, claimed: Format, options: ReadOptions) -> Sheet:
    kind = binary_format(path) or claimed  # people say xlsx of any workbook
    answer = _run_reader(path, kind, options.sheet)
    if "sheet" not in answer and options.sheet is not None:
        raise InvalidInput(f"there is no sheet {options.sheet!r}; the sheets are: {listing(answer['sheets'])}", "sheet")
    height, width = answer.get("shape", (0, 0))
    if not height:
        raise InvalidInput("the workbook has no rows" if options.sheet is None else "the sheet has no rows")
    check_grid(height, width)
    check_unpacked(height * width * _CELL_BYTES)
    name, columns = answer["sheet"], [cells_of(column) for column in answer["columns"]]
    sheet = Sheet(columns, np.arange(height) + 1, np.full(height, width), {"format": kind, "sheet": name})
    if options.sheet is None and (others := [each for each in answer["sheets"] if each != name]):
        sheet.warnings.append(f"Read the sheet {name!r}; set sheet to read another: {listing(others)}.")
    if rounded := [place for place, cells in enumerate(columns, 1) if _has_lost_digits(cells)]:
        sheet.warnings.append(
            f"Whole numbers in the sheet's column {listing(rounded)} are longer than the 15 digits that a workbook "
            "keeps, so they are rounded; if they are ids, store them as text."
        )
    return sheet


def _run_reader(path: Path, kind: Format, sheet: str | None) -> dict[str, Any]:
    """Its memory and time are in proportion to the file, so that a small file cannot take much of either."""
    what, limit = f".{kind} workbook", table_limits().max_unpacked_size
    with refusing_damage(what):
        check_unpacked(size := _unzipped_size(path) if kind != "xls" else path.stat().st_size)
    memory = _READER_BYTES + min(2 * limit, 10**9 + 100 * size)
    request = {"wanted": sheet, "most_cells": limit // _CELL_BYTES, "memory": memory, "seconds": 20 + size // 10**6}
    with TemporaryDirectory(prefix="kume-") as folder:
        request["path"] = str(shutil.copyfile(path, Path(folder) / f"workbook.{kind}"))  # calamine goes by the name
        finished = subprocess.run(
            [sys.executable, "-P", Path(__file__).with_name("sheet_reader.py")],
            input=pydantic_core.to_json(request),
            capture_output=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "RUST_BACKTRACE": "0"},
        )
    if finished.returncode == 1:
        raise RuntimeError(f"the workbook reader did not start: {finished.stderr.decode(errors='replace')}")
    answer: dict[str, Any] = {} if finished.returncode else pydantic_core.from_json(finished.stdout)
    if b"memory allocation" in finished.stderr or answer.get("error") == "MemoryError":
        raise TooLarge(
            f"the workbook would take over {memory:,} bytes to read, which is too much for its size or for "
            f"KUME_MAX_UNPACKED_SIZE, {limit:,}; clear any cells far from the table, or save it as CSV"
        )
    if "Cell limit exceeded" in answer.get("message", ""):
        raise TooLarge(
            "the sheet spans more cells than can be read, whatever KUME_MAX_UNPACKED_SIZE allows; "
            "clear any cells far from the table, or save it as CSV"
        )
    if answer.get("error") == "PasswordError":
        refuse(*ENCRYPTED_WORKBOOK)
    if answer.get("error") == "OverflowError" or "TimeDelta" in answer.get("message", ""):
        raise InvalidInput(
            "a cell is formatted as a duration or a date, but is too large for one; format it as a number"
        )
    if finished.returncode or "error" in answer:
        raise damaged(what, answer.get("message", "reading it crashed or took too long"))
    return answer


def _unzipped_size(path: Path) -> int:
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _has_lost_digits(cells: Cells) -> bool:
    """Larger or rounder numbers are more likely to be measurements."""
    if cells.numbers is None:
        return False
    long = cells.numbers[(cells.numbers >= 2**53) & (cells.numbers < 1e22)]
    return any(float(f"{each:.12g}") != each for each in long.tolist())
