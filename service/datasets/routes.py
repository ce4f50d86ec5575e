import asyncio
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from kume.service import estimates
from kume.service.context import Kume
from kume.service.datasets.ingestion import store_file
from kume.service.datasets.rereading import changes_in, reread, unpack_original
from kume.service.datasets.rows import page_memory, rows_page
from kume.service.datasets.schemas import Dataset, UploadOptions
from kume.service.datasets.uploads import Upload, receive, scratch_file
from kume.service.datasets.views import dataset_view
from kume.service.openapi import json_body
from kume.service.requests import Cursor, IdempotencyKey, Limit, json_body_of, key_for, with_body
from kume.service.responses import json_response
from kume.service.schemas import Page
from kume.service.views import View, page_view
from kume.store import datasets, idempotency
from kume.store.problem import NotFound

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
        key = key_for(idempotency_key, request.url.path, options.model_dump_json(), bytes.fromhex(upload.hash))
        return idempotency.once(kume.database, key, lambda: store_file(kume.database, upload, options, key))

    kume.budget.check(int(request.headers.get("content-length", 0)))
    async with scratch_file() as path:
        upload = await receive(request, path)
        return await kume.in_turn(lambda: estimates.of_file(path, kume.budget.size), lambda: _created(store(upload)))


@router.post(
    "/{dataset_id}/reread",
    status_code=201,
    response_model=Dataset,
    openapi_extra=json_body(UploadOptions, {"No header": {"header": False}}, required=False),
)
async def reread_dataset(
    dataset_id: str,
    request: Request,
    kume: Kume,
    options: Annotated[UploadOptions, Query()],
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Reads the dataset's file again, as a new dataset. Options go in the query or in a JSON body.

    `name`, `kind` and the options that you gave before carry over, and whatever was guessed is guessed again. An option
    given now replaces the earlier one, a list included; `null` in the body drops it.

    A dataset from a release that did not record which options were given keeps `missing_values`, `types`, `thousands`
    and `sheet`. The rest are guessed again, with a warning if any comes out otherwise.
    """
    query, database = options.model_dump(include=set(request.query_params)), kume.database

    def parse(body: bytes) -> tuple[dict[str, Any], idempotency.Key | None]:
        return changes_in(query, body), key_for(idempotency_key, request.url.path, repr(query), body)

    def store() -> Response:
        return _created(idempotency.once(database, key, lambda: reread(database, dataset_id, changes, path, key)))

    async with json_body_of(request, kume) as file:
        changes, key = await with_body(kume, file, parse)
    async with scratch_file() as path:
        with suppress(NotFound):  # a replay needs no original, and `reread` reports a missing one
            await kume.in_turn(
                lambda: estimates.of_original(database, dataset_id), lambda: unpack_original(database, dataset_id, path)
            )
        return await kume.in_turn(lambda: estimates.of_file(path, kume.budget.size) if path.exists() else 0, store)


def _created(dataset: View) -> Response:
    return json_response(dataset, 201, {"Location": f"/datasets/{dataset['id']}"})


@router.get("", response_model=Page[Dataset])
def list_datasets(kume: Kume, limit: Limit = 50, cursor: Cursor = None) -> Response:
    """Newest first, so the built-in datasets come last."""
    return json_response(page_view(datasets.list_page(kume.database, limit, cursor), dataset_view))


@router.get("/{dataset_id}", response_model=Dataset)
def read_dataset(dataset_id: str, kume: Kume) -> Response:
    return json_response(dataset_view(datasets.get(kume.database, dataset_id)))


@router.get("/{dataset_id}/rows", response_model=Page[dict[str, Any]])
async def list_rows(dataset_id: str, kume: Kume, limit: Limit = 50, cursor: Cursor = None) -> Response:
    """The table as it was read, first row first. A row is an object by column name, with null for a missing value and
    a list for a vector. A page has fewer rows than `limit` if it would pass 100,000 values or 4 MiB."""
    dataset = await asyncio.to_thread(datasets.get, kume.database, dataset_id)
    return await kume.in_turn(
        lambda: page_memory(dataset, limit), lambda: json_response(rows_page(kume.database, dataset, limit, cursor))
    )


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: str, kume: Kume, cascade: bool = False) -> None:
    """409 while jobs use it, unless `cascade` says to delete them too."""
    datasets.remove(kume.database, dataset_id, cascade)
