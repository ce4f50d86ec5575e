from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any

import numpy as np
import orjson
from fastapi import Response
lazy from matplotlib.figure import Figure

from kume.algorithms.specs.table import Column
from kume.plots.views import ImageFormat
from kume.service.spooling import SpooledResponse, response_of
from kume.store import npy
from kume.tables.export import csv_blocks
lazy from kume.plots.canvas import render

BINARY = "application/octet-stream"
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
    return response_of(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), media_type, headers, status)


def npy_response(array: np.ndarray) -> Response:
    return SpooledResponse(lambda file: file.writelines(npy.encode(array)), BINARY)


def image_response(make_figure: Callable[[], Figure], image_format: ImageFormat) -> Response:
    return response_of(render(make_figure, image_format), _IMAGE_TYPES[image_format], _IMAGE_HEADERS)


def csv_response(filename: str, names: Sequence[str], columns: Sequence[Column]) -> Response:
    return SpooledResponse(lambda file: file.writelines(csv_blocks(names, columns)), "text/csv", _attachment(filename))


def file_response(filename: str, write: Callable[[IO[bytes]], None]) -> Response:
    return SpooledResponse(write, BINARY, _attachment(filename))


def _attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{filename}"'}
