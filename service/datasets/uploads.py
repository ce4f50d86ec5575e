"""Streams an uploaded file to disk, from a bare body or from the `file` part of a form."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from fastapi import Request
from starlette.datastructures import UploadFile

from kume.algorithms.specs.errors import InvalidInput

_BATCH_BYTES = 1 << 20


class Upload(NamedTuple):
    path: Path  # in a folder of its own, where readers may put working files
    filename: str | None
    hash: str


@asynccontextmanager
async def scratch_file() -> AsyncIterator[Path]:
    folder = TemporaryDirectory(prefix="kume-")
    try:
        yield Path(folder.name, "upload")
    finally:
        await asyncio.to_thread(folder.cleanup)  # deleting a large file takes a while


async def receive(request: Request, path: Path) -> Upload:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return Upload(path, None, await _save(request.stream(), path))
    async with request.form(max_files=1) as form:
        part = form.get("file")
        if not isinstance(part, UploadFile) or len(form) > 1:
            raise InvalidInput("the form must hold one part, a file named file; options go in the query", "file")
        return Upload(path, part.filename, await _save(_blocks_of(part), path))


async def _blocks_of(part: UploadFile) -> AsyncIterator[bytes]:
    while block := await part.read(_BATCH_BYTES):
        yield block


async def _save(blocks: AsyncIterator[bytes], path: Path) -> str:
    """Gives the file's hash. Blocks are gathered, since a trip to a thread costs as much as writing a small one."""
    digest, batch, size = hashlib.sha256(), list[bytes](), 0

    def append(batch: list[bytes]) -> None:
        with path.open("ab") as file:
            for block in batch:
                digest.update(block)
                file.write(block)

    async for block in blocks:
        batch.append(block)
        if (size := size + len(block)) >= _BATCH_BYTES:
            await asyncio.to_thread(append, batch)
            batch, size = [], 0
    await asyncio.to_thread(append, batch)
    return digest.hexdigest()
