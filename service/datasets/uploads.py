"""Streams an uploaded file to disk, from a bare body or from the `file` part of a form."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from fastapi import Request
from starlette.datastructures import UploadFile

from kume.algorithms.specs.errors import InvalidInput


class Upload(NamedTuple):
    path: Path  # in a folder of its own, where readers may put working files
    filename: str | None


@asynccontextmanager
async def received(request: Request) -> AsyncIterator[Upload]:
    with TemporaryDirectory(prefix="kume-") as folder:
        path, filename = Path(folder, "upload"), None
        with path.open("wb") as target:
            if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
                async with request.form(max_files=1) as form:
                    part = form.get("file")
                    if not isinstance(part, UploadFile) or len(form) > 1:
                        raise InvalidInput(
                            "the form must hold one part, a file named file; options go in the query", "file"
                        )
                    await asyncio.to_thread(shutil.copyfileobj, part.file, target)
                    filename = part.filename
            else:
                async for block in request.stream():
                    target.write(block)
        yield Upload(path, filename)
