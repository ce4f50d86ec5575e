import asyncio
import hashlib
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from kume.service.context import Kume
from kume.service.datasets.ingestion import from_file, store_dataset
from kume.service.datasets.schemas import Dataset, UploadOptions
from kume.service.datasets.uploads import Upload, received
from kume.service.datasets.views import dataset_view
from kume.service.requests import Cursor, IdempotencyKey, Limit, key_for
from kume.service.responses import json_response
from kume.service.schemas import Page
from kume.service.views import View, page_view
from kume.store import datasets, idempotency

router = APIRouter(prefix="/datasets", tags=["datasets"])

_FILE = {"type": "string", "format": "binary"}
_BODY = {
    "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}},
    "text/csv": {"schema": {"type": "string"}, "example": "x,y\n5,6\n2,3\n4,1\n8,5\n11,9\n"},
    "application/octet-stream": {"schema": _FILE},
}


@router.post(
    "", status_code=201, response_model=Dataset, openapi_extra={"requestBody": {"required": True, "content": _BODY}}
)
async def create_dataset(
    request: Request, kume: Kume, options: Annotated[UploadOptions, Query()], idempotency_key: IdempotencyKey = None
) -> Response:
    """Stores a table, sent as the body or as the form part `file`. The answer says how it was read."""

    def store(upload: Upload) -> View:
        key = None
        if idempotency_key:
            with upload.path.open("rb") as file:
                contents = hashlib.file_digest(file, "sha256").digest()
            key = key_for(idempotency_key, request.url.path, options.model_dump_json(), contents)

        def create() -> View:
            dataset = from_file(upload.path, options, options.kind, name=options.name or upload.filename)
            return store_dataset(kume.database, dataset, key)

        return idempotency.once(kume.database, key, create)

    async with received(request) as upload, kume.readers:
        answer = await asyncio.to_thread(store, upload)
    return json_response(answer, 201, {"Location": f"/datasets/{answer['id']}"})


@router.get("", response_model=Page[Dataset])
def list_datasets(kume: Kume, limit: Limit = 50, cursor: Cursor = None) -> Response:
    """Newest first, so the built-in datasets come last."""
    return json_response(page_view(datasets.list_page(kume.database, limit, cursor), dataset_view))


@router.get("/{dataset_id}", response_model=Dataset)
def read_dataset(dataset_id: str, kume: Kume) -> Response:
    return json_response(dataset_view(datasets.get(kume.database, dataset_id)))


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: str, kume: Kume, cascade: bool = False) -> None:
    """409 while jobs use it, unless `cascade` says to delete them too."""
    datasets.remove(kume.database, dataset_id, cascade)
