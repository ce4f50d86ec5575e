"""Chooses a reader by what a file begins with: content types and names are too often wrong."""

from pathlib import Path

from service.requests import parse_json
from service.tables.delimited import read_delimited
from service.tables.reading import Format, Reading, ReadOptions
from service.tables.records import read_npy, read_records


def read_file(path: Path, options: ReadOptions) -> Reading:
    match options.format or _format_of(path):
        case "npy":
            return read_npy(path)
        case "json":
            return read_records(parse_json(path.read_bytes()), options)
        case "csv":
            return read_delimited(path, options)


def _format_of(path: Path) -> Format:
    with path.open("rb") as file:
        start = file.read(1024)
    if start.startswith(b"\x93NUMPY"):
        return "npy"
    return "json" if start.lstrip()[:1] in (b"[", b"{") else "csv"
