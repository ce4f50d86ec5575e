"""Turns a file's bytes into UTF-8 with plain line ends."""

from pathlib import Path

import chardet

from kume.algorithms.specs.errors import InvalidInput, Unsupported


def read_text(path: Path, encoding: str | None) -> tuple[bytearray, str]:
    """Also gives the encoding."""
    everything = path.stat().st_size + 1  # the first accent may be on the last line
    encoding = encoding or chardet.detect(path.read_bytes(), max_bytes=everything, compat_names=False)["encoding"]
    if encoding is None:
        raise Unsupported("this is a binary file of an unknown kind, and not a table")
    text = bytearray()
    try:
        with path.open(encoding=encoding) as file:
            while block := file.read(1 << 18):
                text += (block if text else block.lstrip("\ufeff")).replace("\0", "").encode()
    except UnicodeError:
        raise InvalidInput(f"the file is not {encoding} text; set encoding to the one it uses", "encoding") from None
    return text, encoding
