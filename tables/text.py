"""Turns a file's bytes into UTF-8 with plain line ends."""

from pathlib import Path
from typing import NamedTuple

import chardet

from kume.algorithms.specs.errors import InvalidInput, Unsupported

_ENCODINGS = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1254"]
_BLOCK = 1 << 20


class Text(NamedTuple):
    path: Path
    encoding: str
    lines: int


def as_text(path: Path, encoding: str | None) -> Text:
    sample, plain_lines = _survey(path)
    if plain_lines is not None and encoding is None:
        return Text(path, "utf-8", plain_lines)
    encoding = encoding or chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    target, lines, block = path.with_name("text"), 0, "\n"
    try:
        with path.open(encoding=encoding) as source, target.open("wb") as copy:
            for index, block in enumerate(iter(lambda: source.read(_BLOCK), "")):
                if "\0" in block:
                    raise Unsupported("this is not text, xlsx, Parquet or .npy; if it is text, set encoding")
                lines += block.count("\n")
                copy.write((block if index else block.lstrip("\ufeff")).encode())
    except UnicodeError:
        raise InvalidInput(
            f"the file is not {encoding} text; set encoding to the one that it uses", "encoding"
        ) from None
    return Text(target, encoding.lower(), lines + (not block.endswith("\n")))


def _survey(path: Path) -> tuple[bytes, int | None]:
    """The first lines that are not ASCII, since the rest say nothing about the encoding; and the number of lines, if
    the file needs no converting at all."""
    sample, start, lines, is_plain, block = b"", b"", 0, True, b"\n"
    with path.open("rb") as file:
        for block in iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b""):
            start = start or block[: 1 << 14]
            if b"\0" in block:
                return start, None
            if not block.isascii():
                sample += b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())
            if len(sample) > 1 << 15:
                break
            lines, is_plain = lines + block.count(b"\n"), is_plain and b"\r" not in block
    return sample or start, lines + (not block.endswith(b"\n")) if is_plain and not sample else None
