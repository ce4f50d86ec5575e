import time

import numpy as np
import pytest
from sqlalchemy import delete, func, select

from kume.algorithms.specs.table import Column
from kume.service.datasets import ingestion
from kume.service.datasets.schemas import UploadOptions
from kume.service.datasets.uploads import Upload
from kume.store import bundles, datasets
from kume.store.columns import files_of, read_rows
from kume.store.models import chunks, new_id
from kume.workers.stored import dataset_of
from tests.support.servers import eventually


def store(database, **columns):
    """Each is a type and a column."""
    infos = [{"name": name, "type": kind, "missing": 0, "feature": True} for name, (kind, _) in columns.items()]
    columns = [column for _, column in columns.values()]
    fields = {"id": new_id(), "kind": "table", "rows": len(columns[0].values), "columns": infos, "hash": ""}
    fields |= {"read_as": {}, "warnings": [], "built_in": False}
    with bundles.writing(database, files_of([each[:4] for each in columns])) as (connection, bundle_id):
        return datasets.add(connection, fields | {"bundle_id": bundle_id})


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_vectors_and_times_come_back_as_they_went_in(database, precision):
    block = np.random.default_rng(0).normal(size=(3, 100_000)).astype(precision)
    block[1] = np.nan
    dates = Column(np.array([1, -1, 0], np.int32), ["1970-01-02 08:00", "1/2/1970"], [""], np.array([4 / 3, np.nan]))
    row = store(database, v=("vector", Column(block)), when=("datetime", dates))
    table = dataset_of(database, row).read(["when", "v"])
    np.testing.assert_array_equal(table["v"].values, block, strict=True)
    np.testing.assert_array_equal(table["when"].times, dates.times, strict=True)
    assert table["v"].levels is None and table["when"].levels == dates.levels


@pytest.mark.parametrize("is_indexed", [True, False], ids=["indexed", "as older releases stored it"])
def test_rows_are_right_across_the_ends_of_chunks(database, monkeypatch, is_indexed):
    monkeypatch.setattr(bundles, "CHUNK_BYTES", 1001)
    random = np.random.default_rng(0)
    block, codes = random.normal(size=(700, 7)).astype(np.float32), random.integers(-2, 600, 700, np.int32)
    levels = [f'"é],[{index}\\' for index in range(600)]
    row = store(database, v=("vector", Column(block)), t=("text", Column(codes, levels, ["", "NA"])))
    if not is_indexed:
        with database.write() as connection:
            assert connection.execute(delete(chunks).where(chunks.c.name == "1.levels.index")).rowcount
    for start, stop in [(0, 700), (699, 700), *((start, start + 37) for start in range(0, 660, 31))]:
        vectors, words = read_rows(database, row, start, stop)
        np.testing.assert_array_equal(vectors, block[start:stop], strict=True)
        assert words == [levels[code] if code >= 0 else None for code in codes[start:stop]]
    datasets.remove(database, row.id)
    with pytest.raises(bundles.Gone):
        read_rows(database, row, 0, 1)


def test_a_page_needs_only_the_first_chunks_and_its_own(database):
    count = 600_000
    words = Column(np.arange(count, dtype=np.int32), [f"w{index}" for index in range(count)])
    row = store(database, x=("number", Column(np.arange(count, dtype=float))), t=("text", words))
    is_between = (chunks.c.position > 0) & ((chunks.c.position + 1) * bundles.CHUNK_BYTES < chunks.c.file_size)
    with database.write() as connection:
        assert connection.execute(delete(chunks).where(is_between)).rowcount > 6
    numbers, texts = read_rows(database, row, count - 2, count)
    assert (numbers.tolist(), texts) == ([599_998, 599_999], ["w599998", "w599999"])


def test_an_original_outlives_a_slow_reading_but_not_a_failed_one(database, monkeypatch, tmp_path):
    def count_chunks():
        with database.read() as connection:
            return connection.scalar(select(func.count()).select_from(chunks))

    def read_slowly(*_):
        eventually(lambda: count_chunks() > before)
        time.sleep(1.5)
        bundles.sweep(database, abandoned_after=1)
        raise ValueError(f"{count_chunks() - before} chunks")

    before = count_chunks()
    (path := tmp_path / "upload").write_bytes(np.random.default_rng(0).bytes(6_000_000))
    monkeypatch.setattr(ingestion, "read", read_slowly)
    monkeypatch.setattr(ingestion, "_HEARTBEAT_SECONDS", 0.05)
    with pytest.raises(ValueError, match=r"^6 chunks"):
        ingestion.store_file(database, Upload(path, None, ""), UploadOptions())
    assert count_chunks() == before
