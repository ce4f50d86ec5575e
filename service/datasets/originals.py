"""Packs the file that a dataset was read from as one zstd stream, and unpacks it again."""

import io
from collections.abc import Iterator
from compression import zstd
from compression.zstd import CompressionParameter
from pathlib import Path
from typing import BinaryIO

from kume.service.settings import service_settings
from kume.tables import limits

_BLOCK_BYTES = 1 << 20
_SAMPLES, _SAMPLE_BYTES = 16, 1 << 14
_LEAST_SAVING = 0.15
# Digits seldom repeat, and shrink by their coding alone. Looking only for long, recent matches halves the time.
_QUICK: dict[int, int] = {
    CompressionParameter.compression_level: 1,
    CompressionParameter.hash_log: 10,
    CompressionParameter.min_match: 7,
}
_BARELY: dict[int, int] = {CompressionParameter.compression_level: -1000}


def packed(file: BinaryIO) -> Iterator[bytes]:
    compressor = zstd.ZstdCompressor(options=_QUICK if _is_compressible(file) else _BARELY)
    file.seek(0)
    while block := file.read(_BLOCK_BYTES):
        yield compressor.compress(block)
    yield compressor.flush()


def unpack(original: bytearray, path: Path) -> None:
    """The limit on an upload may have been lowered since this one was stored."""
    with zstd.open(io.BytesIO(original)) as source, path.open("wb") as target:
        while block := source.read(_BLOCK_BYTES):
            target.write(block)
            limits.check("max_body_size", target.tell(), "the file has too many bytes", settings=service_settings())


def _is_compressible(file: BinaryIO) -> bool:
    size, sample = file.seek(0, io.SEEK_END), bytearray()
    if size <= _BLOCK_BYTES:
        return True
    for index in range(_SAMPLES):
        file.seek(index * size // _SAMPLES)
        sample += file.read(_SAMPLE_BYTES)
    return len(zstd.compress(sample, options=_QUICK)) < (1 - _LEAST_SAVING) * len(sample)
