"""The bytes of memory that each kind of the API's work needs at its peak."""

import io
import re
from pathlib import Path
from typing import IO, Any

from sqlalchemy import Row

from kume.service.budget import LIGHT_BYTES
from kume.store import bundles, comparisons, datasets, jobs
from kume.store.database import Database
from kume.tables.limits import table_limits

COPIES_OF_INPUT = 3  # the least that any format takes: the bytes, the cells, and the original packed for storing
PLANNING = 64 << 20  # a comparison's runs, however short its request

_SAMPLES, _SAMPLE_BYTES = 32, 1 << 13
_JSON_VALUE, _JSON_CONTAINER, _TEXT_CELL = 72, 160, 32
_DISTINCT_WORD, _COLUMN = 320, 10_000
_JSON_ROW = re.compile(rb"[\[,]\s*[\[{]([^\]}]*)")
_CELL = re.compile(rb'[^,;|\t\r\n"\[\]{}]+')
_UNPACKING = 40  # times the size of a packed file
_PARSED_TEXT = 12  # times the size of stored JSON
_DRAWING = 96 << 20
_CSV_BLOCK_CELLS, _CSV_CELL = 200_000, 150
_LABEL_AS_JSON, _ROW_COMPARED, _RUN = 24, 100, 20_000
_MOST_LABELS_KEPT = 50_000_000


def of_json(file: IO[bytes]) -> int:
    size, sample = _sampled(file)
    objects = _JSON_VALUE * _count(sample, b",:") + _JSON_CONTAINER * _count(sample, b"[{")
    columns = max((row.count(b",") for row in _JSON_ROW.findall(sample)), default=0)
    return 2 * size + _of_text(size, sample, objects, columns)


def of_file(path: Path, budget: int) -> int:
    """What a packed file holds is unknown until it is read, so it is never light, and never refused."""
    with path.open("rb") as file:
        size, sample = _sampled(file)
        if sample.removeprefix(b"\xef\xbb\xbf").lstrip().startswith((b"[", b"{")):
            return of_json(file)
    if sample.startswith(b"\x93NUMPY"):
        return COPIES_OF_INPUT * size
    if b"\0" in sample:
        return min(budget, LIGHT_BYTES + _UNPACKING * size)
    cells = sample.count(b"\n") + (_count(sample, b",;|\t") or sample.count(b" "))
    return _of_text(size, sample, _TEXT_CELL * cells, cells // (sample.count(b"\n") + 1))


def _of_text(size: int, sample: bytes, cells_bytes: int, columns: int) -> int:
    """`cells_bytes` is what the sample's cells take once parsed."""
    words = sum(bool(cell.strip(b" :+-.eE0123456789")) for cell in set(_CELL.findall(sample)))
    growing = (cells_bytes + _DISTINCT_WORD * words) * size // max(1, len(sample))
    return COPIES_OF_INPUT * size + growing + _COLUMN * min(columns, table_limits().max_columns)


def of_original(database: Database, dataset_id: str) -> int:
    bundle_id = datasets.get(database, dataset_id).bundle_id
    return LIGHT_BYTES + 2 * bundles.sizes(database, bundle_id, [datasets.ORIGINAL]).get(datasets.ORIGINAL, 0)


def of_result(database: Database, job: Row[Any]) -> int:
    return of_array(database, job, "labels", as_json=True) if job.status == "succeeded" else 0


def of_array(database: Database, job: Row[Any], name: str, as_json: bool) -> int:
    return jobs.array_size(database, job, name) * (8 if as_json else 2)


def of_export(database: Database, job: Row[Any]) -> int:
    dataset = datasets.get(database, job.dataset_id)
    table = _table(database, dataset)
    return table + _LABEL_AS_JSON * int(dataset.rows) + _CSV_CELL * min(_CSV_BLOCK_CELLS, table // 4)


def of_model(database: Database, job: Row[Any]) -> int:
    return 2 * (_table(database, datasets.get(database, job.dataset_id)) + _arrays(database, job))


def of_picture(database: Database, job: Row[Any]) -> int:
    return _DRAWING + of_model(database, job)


def of_findings(database: Database, comparison: Row[Any]) -> int:
    rows: int = max((dataset.rows for dataset in comparisons.datasets_of(database, comparison.id)), default=0)
    runs: int = comparison.total
    return _RUN * runs + _ROW_COMPARED * rows + 4 * min(runs * rows, _MOST_LABELS_KEPT)


def of_comparison_picture(database: Database, comparison: Row[Any]) -> int:
    table = max((_table(database, each) for each in comparisons.datasets_of(database, comparison.id)), default=0)
    return _DRAWING + 2 * table + of_findings(database, comparison)


def _table(database: Database, dataset: Row[*tuple[Any, ...]]) -> int:
    sizes = bundles.sizes(database, dataset.bundle_id)
    sizes.pop(datasets.ORIGINAL, None)
    return sum(size * (_PARSED_TEXT if name.endswith(".json") else 1) for name, size in sizes.items())


def _arrays(database: Database, job: Row[Any]) -> int:
    return sum(jobs.array_size(database, job, name) for name in job.summary["arrays"])


def _sampled(file: IO[bytes]) -> tuple[int, bytes]:
    """Its size, and all of it or else blocks from its start to its end."""
    size, blocks = file.seek(0, io.SEEK_END), []
    for start in range(0, size, max(_SAMPLE_BYTES, size // _SAMPLES)):
        file.seek(start)
        blocks.append(file.read(_SAMPLE_BYTES))
    return size, b"".join(blocks)


def _count(sample: bytes, marks: bytes) -> int:
    return sum(map(sample.count, marks))
