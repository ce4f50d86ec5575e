import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import Any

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
_IMAGE_TYPES = {"png": "image/png", "svg": "image/svg+xml"}
_IMAGE_HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}


def _described_as(*media_types: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {each: {} for each in media_types}}}}


# Keywords for a route's decorator.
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
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return StreamingResponse(csv_blocks(names, columns), headers=headers, media_type="text/csv")
