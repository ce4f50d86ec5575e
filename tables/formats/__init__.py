"""Takes the cells out of a file. Its first bytes choose the reader: content types and names are too often wrong."""

import re
from pathlib import Path

from kume.tables.cells import Frame, Sheet
from kume.tables.formats.archives import unpacked
from kume.tables.formats.arff import read_arff
from kume.tables.formats.arrays import read_npy
from kume.tables.formats.columnar import read_arrow, read_parquet
from kume.tables.formats.delimited import read_delimited
from kume.tables.formats.documents import read_json
from kume.tables.formats.signatures import binary_format, refuse_other_file, refuse_other_text
from kume.tables.formats.text import read_text
from kume.tables.formats.workbooks import read_workbook
from kume.tables.options import Format, ReadOptions

_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*([\[\]{"\d-]|null|true|false|NaN))')
_ARFF_START = re.compile(rb"(?:\s*+%.*+)*+\s*+@relation\s", re.IGNORECASE)


def read_file(path: Path, options: ReadOptions) -> Frame | Sheet:
    with unpacked(path, options.member) as inner:
        cells = _read_unpacked(inner.path, options)
    cells.read_as |= inner.read_as
    cells.warnings += inner.warnings
    return cells


def _read_unpacked(path: Path, options: ReadOptions) -> Frame | Sheet:
    match found := options.format or binary_format(path):
        case "npy":
            return read_npy(path, options)
        case "parquet":
            return read_parquet(path)
        case "arrow":
            return read_arrow(path)
        case "xlsx" | "xlsb" | "xls" | "ods":
            return read_workbook(path, found, options)
        case None:
            refuse_other_file(path)
    text, encoding = read_text(path, options.encoding)
    cells: Frame | Sheet
    match found or _text_format(text):
        case "json" | "jsonl" | "geojson":
            cells = read_json(text, options)
        case "arff":
            cells = read_arff(text)
        case _:
            cells = read_delimited(text, options)
    cells.read_as["encoding"] = encoding
    return cells


def _text_format(text: bytearray) -> Format:
    refuse_other_text(text)
    return "json" if _JSON_START.match(text) else "arff" if _ARFF_START.match(text) else "csv"
