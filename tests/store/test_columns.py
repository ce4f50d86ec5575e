import numpy as np
import pytest

from kume.algorithms.specs.table import Column
from kume.store import bundles, datasets
from kume.store.models import new_id
from kume.workers.stored import dataset_of


def store(database, **columns):
    """Each is a type and a column."""
    infos = [{"name": name, "type": kind, "missing": 0, "feature": True} for name, (kind, _) in columns.items()]
    columns = [column for _, column in columns.values()]
    fields = {"id": new_id(), "kind": "table", "rows": len(columns[0].values), "columns": infos, "hash": ""}
    fields |= {"read_as": {}, "warnings": [], "built_in": False}
    with bundles.writing(database, datasets.files_of(b"", columns)) as (connection, bundle_id):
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
