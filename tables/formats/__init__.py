"""Takes the cells out of a file. Its first bytes choose the reader: content types and names are too often wrong."""

import re
from collections.abc import Callable
from pathlib import Path

from kume.tables.cells import Frame, Sheet
from kume.tables.formats.arrays import read_npy
from kume.tables.formats.columnar import read_parquet
from kume.tables.formats.delimited import read_delimited
from kume.tables.formats.records import read_json
from kume.tables.formats.text import read_text
from kume.tables.formats.workbooks import read_workbook
from kume.tables.options import ReadOptions

_BINARY: dict[str, tuple[tuple[bytes, ...], Callable[[Path, ReadOptions], Frame | Sheet]]] = {
    "npy": ((b"\x93NUMPY",), read_npy),
    "parquet": ((b"PAR1\x15",), read_parquet),
    "xlsx": ((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), read_workbook),
}
_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*([\[\]{"\d-]|null|true|false|NaN))')


def read_file(path: Path, options: ReadOptions) -> Frame | Sheet:
    with path.open("rb") as file:
        start = file.read(1024)
    for name, (signatures, read) in _BINARY.items():
        if options.format == name or (options.format is None and start.startswith(signatures)):
            return read(path, options)
    text, encoding = read_text(path, options.encoding)
    is_json = options.format in ("json", "jsonl") or (options.format is None and _JSON_START.match(text))
    cells = read_json(text, options) if is_json else read_delimited(text, options)
    cells.read_as["encoding"] = encoding
    return cells
