from collections.abc import Mapping, Sequence
from typing import Any

import orjson
from fastapi import Response
from fastapi.responses import StreamingResponse

from kume.algorithms.specs.table import Column
from kume.tables.export import csv_blocks


def json_response(
    content: Any, status: int = 200, headers: Mapping[str, str] | None = None, media_type: str = "application/json"
) -> Response:
    """Takes numpy arrays as they are, and writes NaN and infinity as null."""
    return Response(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), status, headers, media_type)


def csv_response(filename: str, names: Sequence[str], columns: Sequence[Column]) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return StreamingResponse(csv_blocks(names, columns), headers=headers, media_type="text/csv")
