"""Chooses a reader by what a file begins with: content types and names are too often wrong."""

import re
from pathlib import Path

from kume.tables.binary import read_npy, read_parquet
from kume.tables.delimited import read_delimited
from kume.tables.reading import Reading, ReadOptions
from kume.tables.records import read_json
from kume.tables.text import as_text
from kume.tables.workbooks import read_workbook

_BINARY = {
    "npy": ((b"\x93NUMPY",), read_npy),
    "parquet": ((b"PAR1\x15",), read_parquet),
    "xlsx": ((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), read_workbook),
}
_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*([\[\]{"\d-]|null|true|false|NaN))')


def read_file(path: Path, options: ReadOptions) -> Reading:
    """The file must be alone in its folder, where readers put working files."""
    start = _start(path)
    for name, (signatures, read) in _BINARY.items():
        if options.format == name or (options.format is None and start.startswith(signatures)):
            reading = read(path, options)
            break
    else:
        text = as_text(path, options.encoding)
        if options.format in ("json", "jsonl") or (options.format is None and _JSON_START.match(_start(text.path))):
            reading = read_json(text.path, options)
        else:
            reading = read_delimited(text, path.parent, options)
    reading.read_as = options.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True) | reading.read_as
    return reading


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1024)
