"""Turns a file's bytes into UTF-8 with plain line ends."""

from pathlib import Path
from typing import NamedTuple

import chardet

from algorithms.specs.errors import InvalidInput
from store.problem import Problem

_ENCODINGS = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1254"]
_BLOCK = 1 << 20


class Text(NamedTuple):
    path: Path
    encoding: str
    lines: int


def as_text(path: Path, encoding: str | None) -> Text:
    encoding = encoding or chardet.detect(_telling_sample(path), include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    target, lines, block = path.with_name("text"), 0, "\n"
    try:
        with path.open(encoding=encoding) as source, target.open("wb") as copy:
            for index, block in enumerate(iter(lambda: source.read(_BLOCK), "")):
                if "\0" in block:
                    raise Problem(415, "this is not text, xlsx, Parquet or .npy; if it is text, set encoding")
                lines += block.count("\n")
                copy.write((block if index else block.lstrip("\ufeff")).encode())
    except UnicodeError:
        raise InvalidInput(
            f"the file is not {encoding} text; set encoding to the one that it uses", "encoding"
        ) from None
    return Text(target, encoding.lower(), lines + (not block.endswith("\n")))


def _telling_sample(path: Path) -> bytes:
    """The file's start, and its first lines that are not ASCII: the rest says nothing about the encoding."""
    with path.open("rb") as file:
        start = file.read(1 << 14)
        if b"\0" in start:
            return start
        file.seek(0)
        sample = b""
        while len(sample) < 1 << 15 and (block := file.read(_BLOCK) + file.readline(_BLOCK)):
            if not block.isascii():
                sample += b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())
        return sample or start
