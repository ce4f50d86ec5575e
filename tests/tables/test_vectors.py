import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kume.algorithms.specs.errors import InvalidInput
from kume.tables.options import ReadOptions
from kume.tables.reading import read as read_data
from tests.support.data import npy_bytes

BLOCK = np.random.default_rng(0).integers(-99, 99, (30, 40)) / 8
ROWS = [None if row in (0, 7) else each for row, each in enumerate(BLOCK.tolist())]
GAPPED = np.array([each or [np.nan] * 40 for each in ROWS])


def vector_of(data, **options):
    reading = read_data(data, ReadOptions(**options))
    info, block = reading.dataset.columns[-1], reading.columns[-1].values
    assert (info.type, info.dimensions, info.feature) == ("vector", block.shape[1], True)
    assert block.flags.c_contiguous and block.flags.owndata
    return block


def csv_of(folder, cells):
    pd.DataFrame({"x": np.arange(len(cells)) / 3, "v": cells}).to_csv(folder / "t.csv", index=False)
    return folder / "t.csv"


@pytest.mark.parametrize("shape", [pa.list_, pa.large_list, pa.list_view, lambda kind: pa.list_(kind, 40)])
@pytest.mark.parametrize(("given", "kept"), [("float16", "float32"), ("float32", "float32"), ("float64", "float64")])
def test_arrow_lists_keep_their_precision(shape, given, kept):
    rows = [each and list(np.array(each, given)) for each in ROWS]
    whole = pa.array(rows, shape(pa.type_for_alias(given)))
    block = vector_of(pa.table({"v": pa.chunked_array([whole[:11], whole[11:]])}))
    np.testing.assert_array_equal(block, GAPPED.astype(kept), strict=True)


def test_frames_parquet_and_json_agree(tmp_path):
    arrays = pd.DataFrame({"v": [each and np.array(each) for each in ROWS]})
    pq.write_table(pa.table({"v": ROWS}), tmp_path / "t")
    records = [{"v": each} for each in ROWS]
    (tmp_path / "j").write_text("\n".join(map(json.dumps, records)))
    for data in (arrays, pd.DataFrame({"v": ROWS}), pl.DataFrame({"v": ROWS}), records, tmp_path / "t", tmp_path / "j"):
        np.testing.assert_array_equal(vector_of(data), GAPPED, strict=True)


@pytest.mark.parametrize(
    "write",
    [
        json.dumps,
        lambda row: str(np.array(row)),
        lambda row: str(list(np.array(row, np.float32))),
        lambda row: "{" + ",".join(map(str, row)) + "}",
    ],
)
def test_vectors_written_as_text(write, tmp_path):
    cells = [write(each) if each else "NA" if row else "" for row, each in enumerate(ROWS)]
    np.testing.assert_array_equal(vector_of(csv_of(tmp_path, cells)), GAPPED, strict=True)


def test_a_gap_inside_a_vector_and_many_missing_first(tmp_path):
    block = vector_of(csv_of(tmp_path, [""] * 20 + ["{1,NULL}", "[nan 2.]"] + ["[+1e3, .5]"] * 30))
    np.testing.assert_array_equal(block[19:23], [[np.nan, np.nan], [1, np.nan], [np.nan, 2], [1000, 0.5]])


@pytest.mark.parametrize(
    ("odd", "words"),
    [("[1, 2]", "has 2 numbers"), ("failed", "not a list"), ("[1, x, 3]", "not a list"), ("[1. ... 3.]", "cut short")],
)
@pytest.mark.parametrize("row", [0, 25])
def test_an_odd_cell_is_refused_by_its_line(odd, words, row, tmp_path):
    path = csv_of(tmp_path, [odd if each == row else f"[1, 2, {each}]" for each in range(30)])
    with pytest.raises(InvalidInput, match=f"line {row + 2}, column 'v'.*{words}.*types=v:text"):
        read_data(path)
    assert read_data(path, ReadOptions(types=["v:text"])).dataset.columns[1].type == "text"


def test_an_odd_typed_list_is_refused_by_its_row():
    with pytest.raises(InvalidInput, match=r"row 30, column 'v'.*has 1 number, but the other vectors have 40"):
        read_data(pa.table({"v": [*ROWS, [1.0]]}))


@pytest.mark.parametrize("cell", [lambda n: ["a", str(n)], lambda n: [n] * (n % 5), lambda n: [[n, 1]], lambda n: [n]])
def test_other_lists_are_text(cell, tmp_path):
    cells = [cell(n) for n in range(30)]
    for data in (
        pa.table({"v": cells}),
        [{"v": each} for each in cells],
        csv_of(tmp_path, list(map(json.dumps, cells))),
    ):
        column = read_data(data).columns[-1]
        assert [json.loads(column.levels[code]) for code in column.values] == cells


@pytest.mark.parametrize(("given", "kept"), [("<f2", "f4"), (">f4", "f4"), ("f8", "f8"), ("i1", "f8")])
def test_a_wide_array_is_one_vector(given, kept, tmp_path):
    array = np.asfortranarray(np.arange(65 * 65).reshape(65, 65) % 100, given)
    (tmp_path / "t").write_bytes(npy_bytes(array))
    for data in (array, tmp_path / "t"):
        np.testing.assert_array_equal(vector_of(data), array.astype(kept), strict=True)
    assert len(read_data(array[:, :64]).columns) == 64 and vector_of(array[:, :2], vector=True).shape == (65, 2)
    assert len(read_data(array, ReadOptions(vector=False)).columns) == 65
    assert len(read_data(array, kind="distances").columns) == 65
