"""From a file or inline rows to a stored dataset."""

import hashlib
import io
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import pydantic_core

from kume.algorithms.compute.run import Run
from kume.algorithms.specs.recipe import Kind
from kume.algorithms.specs.table import Dataset
from kume.service.datasets.originals import packed
from kume.service.datasets.schemas import UploadOptions
from kume.service.datasets.uploads import Upload
from kume.service.datasets.views import dataset_view
from kume.service.views import View
from kume.store import bundles, columns, datasets, idempotency
from kume.store.database import Database
from kume.store.models import new_id
from kume.tables.options import ReadOptions
from kume.tables.reading import Reading, read
from kume.tables.sources import JsonRows

type Fields = dict[str, Any]  # of a dataset's row

_HEARTBEAT_SECONDS = 1


class NewDataset(NamedTuple):
    contents: Dataset
    fields: Fields
    files: dict[str, bundles.Pieces]


def from_rows(rows: list[Any], kind: Kind) -> NewDataset:
    reading, original = read(JsonRows(rows), kind=kind), pydantic_core.to_json(rows)
    files = {datasets.ORIGINAL: list(packed(io.BytesIO(original))), **_files(reading, ReadOptions(format="json"))}
    return NewDataset(reading.dataset, _fields(reading, hashlib.sha256(original).hexdigest()), files)


def store_file(
    database: Database,
    upload: Upload,
    options: UploadOptions,
    key: idempotency.Key | None = None,
    amend: Callable[[Fields], Fields] = lambda _: {},
) -> View:
    """`amend` sees the new dataset's fields, and gives those to change."""
    with bundles.drafting(database) as draft:
        with _storing_original(draft, upload.path):
            reading = Run().call(lambda: read(upload.path, options, options.kind))  # which lends it threads
            files = _files(reading, options)
        draft.add(files)
        fields = _fields(reading, upload.hash) | {"name": options.name or upload.filename, "bundle_id": draft.id}
        with draft.completing() as connection:
            row = datasets.add(connection, fields | amend(fields))
            return idempotency.remember(connection, key, dataset_view(row))


@contextmanager
def _storing_original(draft: bundles.Draft, path: Path) -> Iterator[None]:
    """Packs and stores the file in another thread while the caller reads it, and stops early if that fails."""
    ended, refused = threading.Event(), threading.Event()

    def store() -> None:
        with path.open("rb") as file:
            pieces = takewhile(lambda _: not refused.is_set(), packed(file))
            draft.add({datasets.ORIGINAL: list(pieces)}, lambda: not refused.is_set())
        while draft.is_begun and not ended.wait(_HEARTBEAT_SECONDS):
            draft.save()  # or a slow reading would look like a writer that has died

    with ThreadPoolExecutor(1) as pool:
        storing = pool.submit(store)
        try:
            yield
        except BaseException:
            refused.set()
            raise
        finally:
            ended.set()
        storing.result()


def _files(reading: Reading, options: ReadOptions) -> dict[str, bundles.Pieces]:
    given = options.model_dump_json(include=set(ReadOptions.model_fields), exclude_defaults=True)
    stored = [(each.values, each.levels, each.marks, each.times) for each in reading.columns]
    return {datasets.OPTIONS: [given.encode()], **columns.files_of(stored)}


def _fields(reading: Reading, original_hash: str) -> Fields:
    dataset = reading.dataset
    return {
        "id": new_id(),
        "name": None,
        "kind": dataset.kind,
        "rows": dataset.rows,
        "columns": [column.model_dump() for column in dataset.columns],
        "truth": None,
        "read_as": reading.read_as,
        "warnings": dataset.warnings,
        "hash": original_hash,
        "built_in": False,
    }
