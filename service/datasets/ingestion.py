"""From a file or inline rows to a stored dataset."""

import hashlib
import io
from compression import zstd
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import pydantic_core

from kume.algorithms.specs.recipe import Kind
from kume.algorithms.specs.table import Dataset
from kume.service.datasets.views import dataset_view
from kume.service.views import View
from kume.store import bundles, datasets, idempotency
from kume.store.database import Database
from kume.store.models import new_id
from kume.tables.options import ReadOptions
from kume.tables.reading import Reading, read
from kume.tables.sources import JsonRows


class NewDataset(NamedTuple):
    contents: Dataset
    fields: dict[str, Any]  # of its row
    files: dict[str, bundles.Pieces]


class _Original(NamedTuple):
    hash: str
    compressed: bytes


def from_rows(rows: list[Any], kind: Kind) -> NewDataset:
    return _new_dataset(read(JsonRows(rows), kind=kind), _original(io.BytesIO(pydantic_core.to_json(rows))))


def from_file(path: Path, options: ReadOptions, kind: Kind, **fields: Any) -> NewDataset:
    with path.open("rb") as file, ThreadPoolExecutor(1) as pool:
        original = pool.submit(_original, file)
        dataset = _new_dataset(read(path, options, kind), original.result())
    dataset.fields.update(fields)
    return dataset


def store_dataset(database: Database, dataset: NewDataset, key: idempotency.Key | None = None) -> View:
    with bundles.writing(database, dataset.files) as (connection, bundle_id):
        row = datasets.add(connection, dataset.fields | {"bundle_id": bundle_id})
        return idempotency.remember(connection, key, dataset_view(row))


def _original(file: BinaryIO) -> _Original:
    digest, compressed = hashlib.sha256(), io.BytesIO()
    with zstd.open(compressed, "wb", level=1) as compressor:
        while block := file.read(1 << 20):
            digest.update(block)
            compressor.write(block)
    return _Original(digest.hexdigest(), compressed.getvalue())


def _new_dataset(reading: Reading, original: _Original) -> NewDataset:
    dataset = reading.dataset
    fields = {
        "id": new_id(),
        "name": None,
        "kind": dataset.kind,
        "rows": dataset.rows,
        "columns": [column.model_dump() for column in dataset.columns],
        "truth": None,
        "read_as": reading.read_as,
        "warnings": dataset.warnings,
        "hash": original.hash,
        "built_in": False,
    }
    return NewDataset(dataset, fields, datasets.files_of(original.compressed, reading.columns))
