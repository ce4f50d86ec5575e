import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import numpy as np
import orjson
from fastapi import Response
from fastapi.responses import StreamingResponse
lazy from matplotlib.figure import Figure

from kume.algorithms.specs.table import Column
from kume.plots.views import ImageFormat
from kume.store import npy
from kume.tables.export import csv_blocks
lazy from kume.plots.canvas import render

BINARY = "application/octet-stream"
_BLOCK_BYTES = 1 << 20
_IMAGE_TYPES = {"png": "image/png", "svg": "image/svg+xml"}
_IMAGE_HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}


def _described_as(*media_types: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {each: {} for each in media_types}}}}


# Keywords for a route's decorator.
GIVES_FILE = _described_as(BINARY)
GIVES_CSV = _described_as("text/csv")
GIVES_IMAGE = _described_as(*_IMAGE_TYPES.values())


def json_response(
    content: Any, status: int = 200, headers: Mapping[str, str] | None = None, media_type: str = "application/json"
) -> Response:
    """Takes numpy arrays as they are, and writes NaN and infinity as null."""
    return Response(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), status, headers, media_type)


def npy_response(array: np.ndarray) -> Response:
    pieces = npy.encode(array)  # sent as they are, since joining them would copy the array
    return StreamingResponse(pieces, headers={"Content-Length": str(sum(map(len, pieces)))}, media_type=BINARY)


async def image_response(make_figure: Callable[[], Figure], image_format: ImageFormat) -> Response:
    image = await asyncio.to_thread(lambda: render(make_figure, image_format))
    return Response(image, headers=_IMAGE_HEADERS, media_type=_IMAGE_TYPES[image_format])


def csv_response(filename: str, names: Sequence[str], columns: Sequence[Column]) -> Response:
    return StreamingResponse(csv_blocks(names, columns), headers=_attachment(filename), media_type="text/csv")


def file_response(filename: str, write: Callable[[IO[bytes]], None]) -> Response:
    """The file is written whole before it is sent, so a failure is an error and never a short download."""
    with ExitStack() as cleanup:
        file = cleanup.enter_context(SpooledTemporaryFile(_BLOCK_BYTES))
        write(file)
        cleanup.pop_all()

    def blocks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while block := file.read(_BLOCK_BYTES):
                yield block

    headers = _attachment(filename) | {"Content-Length": str(file.tell())}
    return StreamingResponse(blocks(), headers=headers, media_type=BINARY)


def _attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{filename}"'}
