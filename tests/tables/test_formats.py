import bz2
import gzip
import io
import json
import lzma
import pickle
import sqlite3
import tempfile
import uuid
from compression import zstd
from contextlib import closing
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from PIL import Image

from kume.algorithms.specs.errors import InvalidInput, TooLarge, Unsupported
from kume.client import uploads
from kume.tables import reading
from kume.tables.limits import table_limits
from tests.support.data import npy_bytes
from tests.tables.samples import ARFF, CSV, ROWS, SAMPLES, TABLE, WORKBOOKS, features, saved, tarred, zipped


def cells(columns):
    return [
        column.values.tolist()
        if column.levels is None
        else [(*column.levels, None)[max(code, -1)] for code in column.values]
        for column in columns
    ]


@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_gives_the_table_and_read_as_repeats_it(name, read, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    content = SAMPLES[name]()
    first = read(content)
    assert {name: first[name] for name in TABLE} == TABLE and first.features[:2] == ["x", "y"]
    again = read(content, **first.read_as)
    assert (again.infos, again.read_as, cells(again.columns)) == (first.infos, first.read_as, cells(first.columns))
    assert (tmp_path / "upload").read_bytes() == content and sorted(tmp_path.rglob("*")) == [
        scratch,
        tmp_path / "upload",
    ]


@pytest.mark.parametrize("name", SAMPLES)
def test_half_a_file_is_refused_or_is_the_first_rows(name, read):
    content = SAMPLES[name]()
    try:
        found = read(content[: len(content) // 2])
    except InvalidInput:
        return
    assert found["x"] == TABLE["x"][: len(found["x"])]


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_of_several_files(pack, read):
    found = read(pack({"d/README.txt": b"Hello", "__MACOSX/d/._t.csv": b"x", ".DS_Store": b"x", "../t.csv": CSV}))
    assert found.read_as["member"] == "../t.csv" and "README" in found.warnings[0] and "MACOSX" not in found.warnings[0]
    two = pack({"d/a.csv": b"a\n1\n2\n", "d/b.csv": CSV})
    for options in ({}, {"member": "c.csv"}):
        with pytest.raises(InvalidInput, match=r"set member to one of: 'd/a\.csv', 'd/b\.csv'"):
            read(two, **options)
    assert read(two, member="b.csv")["x"] == read(zipped({"inner": two}), member="d/b.csv")["x"] == TABLE["x"]
    with pytest.raises(InvalidInput, match="no member 'other'"):
        read(pack({"t.csv": CSV}), member="other")


def test_npz_and_structured_arrays(read):
    assert read(saved(np.savez_compressed, np.eye(3)))["column_2"] == [0, 1, 0]
    assert read(saved(np.savez, X=np.eye(3), y=np.arange(3)), member="y")["column_1"] == [0, 1, 2]
    records = np.array([tuple(row) for row in ROWS[1:]], [("x", "f8"), ("y", "f4"), ("kind", "U3")])
    assert cells(read(npy_bytes(records)).columns) == cells(reading.read(records).columns) == list(TABLE.values())


def compressed_arrow(content):
    return saved(pd.DataFrame({"a": [content]}).to_feather, compression="zstd")


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        zstd.compress,
        lambda content: zipped({"t": content}),
        compressed_arrow,
    ],
)
def test_unpacking_stops_at_the_limit(pack, read, monkeypatch):
    monkeypatch.setattr(table_limits(), "max_unpacked_size", 10**6)
    monkeypatch.setattr(pa.ipc, "open_file", None)  # Arrow must be refused before it decompresses
    with pytest.raises(TooLarge, match="KUME_MAX_UNPACKED_SIZE"):
        read(pack(b"1\n" * 10**6))


def test_endless_nesting_is_refused(read):
    content = CSV
    for _ in range(5):
        content = gzip.compress(content)
    with pytest.raises(Unsupported, match="packed more than 4 times"):
        read(content)


@pytest.mark.parametrize("kind", WORKBOOKS)
def test_far_corners_of_a_sheet_do_not_take_the_memory(kind, read, monkeypatch):
    monkeypatch.setattr(table_limits(), "max_unpacked_size", 10**6)
    with pytest.raises(TooLarge, match="KUME_MAX_UNPACKED_SIZE"):
        read(WORKBOOKS[kind]({(0, 0): 1, (65_000, 250): 2}))


def test_a_workbooks_typed_cells(read):
    book = openpyxl.Workbook()
    book.active.append(["x", "day", "took", "ok", "bad", "card"])
    book.active.append([1.001, date(2024, 3, 5), timedelta(hours=30), True, "#DIV/0!", 12345678901234567890])
    book.active.append(["0,5", datetime(2024, 3, 6, 7, 8), timedelta(minutes=5), False, 2.5, 12345678901234567891])
    book.active.append([1.375, None, None, True, 3.5, None])
    found = read(saved(book.save))
    assert found["x"] == [1.001, 0.5, 1.375] and found["day"] == ["2024-03-05", "2024-03-06T07:08:00", None]
    assert found["took"] == ["P1DT6H", "PT5M", None] and found["ok"] == ["true", "false", "true"]
    assert np.isnan(found["bad"][0]) and found["card"][0] == pytest.approx(12345678901234567890)
    assert any("column 6 are longer than the 15 digits" in each for each in found.warnings)


@pytest.mark.parametrize("days", [1_700_000_000, 1e15, -1e300])
def test_a_duration_out_of_range(days, read):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "took", days
    book.active["A2"].number_format = "[h]:mm:ss"
    with pytest.raises(InvalidInput, match="duration"):
        read(saved(book.save))


ARROW_TYPES = [
    (pa.array([1, 2], pa.uint8()), [1, 2]),
    (pa.array([2**53 + 1, 2**64 - 1], pa.uint64()), [str(2**53 + 1), str(2**64 - 1)]),
    (pa.array([Decimal("1.001"), Decimal("0.3")]), [1.001, 0.3]),
    (pa.array([Decimal(10**20 + 1), Decimal(2)]), [str(10**20 + 1), "2"]),
    (pa.array([True, None]), ["true", None]),
    (pa.array([7, 9]).dictionary_encode(), ["7", "9"]),
    (pa.array(["b", None]).dictionary_encode(), ["b", None]),
    (pa.array(["a", "b"], pa.string_view()), ["a", "b"]),
    (pa.array([b"a", b"b"]), ["a", "b"]),
    (pa.array([b"\xff\xfe", None]), ["fffe", None]),
    (pa.array([uuid.UUID(int=1).bytes, None], pa.uuid()), [str(uuid.UUID(int=1)), None]),
    (pa.array([date(2024, 3, 5), None]), ["2024-03-05", None]),
    (pa.array([datetime(2024, 3, 5), None], pa.timestamp("ns")), ["2024-03-05", None]),
    (pa.array([datetime(2024, 3, 5, 6), None], pa.timestamp("us", "+01:00")), ["2024-03-05 07:00:00+0100", None]),
    (pa.array([time(1, 2), None]), ["01:02:00", None]),
    (pa.array([timedelta(days=1), None], pa.duration("ns")), ["P1D", None]),
    (pa.array([{"b": {"c": 1.5}}, {"b": {"c": 2}}]), [1.5, 2]),
    (pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8())), ['[["k",1]]', None]),
    (pa.RunEndEncodedArray.from_arrays([2], [1.5]), [1.5, 1.5]),
    (pa.FixedShapeTensorArray.from_numpy_ndarray(np.eye(2)), [[1, 0], [0, 1]]),
    (pa.array(["[1, 2]", "[3, 4]"], pa.large_string()), [[1, 2], [3, 4]]),
    (pd.Series([1.375, "0,5"]), [1.375, 0.5]),
    (pd.Series([10**30, 1]), [str(10**30), "1"]),
    (pd.Series([np.ones(2, np.float32), [2, 3.5]]), [[1, 1], [2, 3.5]]),
    (pd.Series(pd.period_range("2024-01", periods=2, freq="M")), ["2024-01", "2024-02"]),
    (pd.cut(pd.Series([1, 7]), [0, 5, 9]), ["(0, 5]", "(5, 9]"]),
    (pd.Series([0, 1.5], dtype="Sparse[float]"), [0, 1.5]),
    (pl.Series(["a", "b"], dtype=pl.Categorical), ["a", "b"]),
]


@pytest.mark.parametrize(("column", "expected"), ARROW_TYPES)
def test_a_frames_types_in_process_and_as_the_client_sends_them(column, expected, read):
    frame = pa.table({"a": column}) if isinstance(column, pa.Array) else column
    local, body = reading.read(frame), io.BytesIO()
    kind = uploads._encode("frame", frame, body)
    sent = read(body.getvalue(), format=kind)
    assert cells(local.columns) == cells(sent.columns) == [expected] and sent.infos == local.dataset.columns


def test_what_pandas_notes_in_parquet(read):
    frame = pd.DataFrame({"a": [1.5, 2, 4], "A": [3.5, 1, 0], "size": pd.Categorical([8, 10, 8])}, index=[50, 7, 900])
    found = read(frame.to_parquet())
    assert (
        found.features == ["a", "A"] and found.infos[2].type == "category" and found.infos[3].reason == "a saved index"
    )


def test_arff_quotes_comments_and_sparse_rows(read):
    found = read(
        "% it's a test\n@RELATION 'a b'\n@ATTRIBUTE 'x 1'\tREAL % it's x\n@attribute c{1,\n 'b, %'}\n"
        '@attribute s string\n@attribute d date "yyyy-MM-dd"\n@DATA\n\n'
        "1.001, 'b, %', 'it\\'s', 2024-03-05 % note\n?,?,?,?\n{2 \"a b\"}\n{0 2, 1 'b, %'}\n3\t1\tz\t?\n"
    )
    np.testing.assert_array_equal(found["x 1"], [1.001, np.nan, 0, 2, 3])
    assert found["c"] == ["b, %", None, "1", "b, %", "1"] and found["s"] == ["it's", None, "a b", None, "z"]
    assert [found.infos[1].type, found.infos[3].type] == ["category", "datetime"]


@pytest.mark.parametrize("line", ["1,2", "1,x,a", "1,2,c", "1,2,'a", "{3 1}", "{x}", "1,inf,a"])
def test_arff_errors_give_their_line(line, read):
    with pytest.raises(InvalidInput, match=f"^line {len(ARFF.splitlines()) + 2}\\b"):
        read(f"{ARFF}% note\n{line}\n")


def test_geojson(read):
    collection = features()
    collection["features"][1]["geometry"] = None
    collection["features"][2]["properties"]["latitude"] = 5
    found = read(json.dumps(collection))
    assert found.names == [*TABLE, "longitude", "latitude", "properties.latitude"]
    np.testing.assert_array_equal(
        [found["longitude"][:3], found["latitude"][:3]], [[100.5, np.nan, 102.5], [0.5, np.nan, -1.5]]
    )
    collection["features"][3]["geometry"] = {"type": "Polygon", "coordinates": []}
    with pytest.raises(InvalidInput, match="row 3 is a 'Polygon'"):
        read(json.dumps(collection))


@pytest.mark.parametrize("line", ['{"a": }', "[1]", '{"a": Infinity}', '{"a": "oops"}'])
def test_json_lines_errors_give_their_line(line, read):
    with pytest.raises(InvalidInput, match=r"line 23\b") as refusal:
        read('{"a": 1.5}\n\n' + '{"a": 2.5}\n' * 20 + line)
    assert "line 1 column" not in str(refusal.value)


def test_nested_objects_are_flattened(read):
    found = read(json.dumps([{"a": {"b": 1, "c": {"d": "x"}}}, {"a": {"b": 2}}, {"a": None, "e": {}}]))
    assert found.names == ["a.b", "a.c.d", "e"] and found["a.b"][:2] == [1, 2] and found["a.c.d"] == ["x", None, None]


@pytest.mark.parametrize("orient", ["columns", "index"])
def test_an_object_of_objects_is_turned_only_on_evidence(orient, read):
    frame = pd.DataFrame(TABLE)[["x", "y"]]
    assert read(frame.to_json(orient=orient)).features == ["x", "y"]
    content = frame.set_axis(list("abcdef")).to_json(orient=orient)
    with pytest.raises(InvalidInput, match="set orient"):
        read(content)
    assert read(content, orient=orient)["x"] == TABLE["x"]


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table t (a)")
        return connection.serialize()


def office(stream):
    return b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504) + f"{stream}\0".encode("utf-16-le")


OTHERS = [
    ("HTML", b"\n<!DOCTYPE html>\n<html><body>Sign in</body></html>"),
    ("HTML", "<!-- saved -->\n<table><tr><td>1</td></tr></table>".encode("utf-16")),
    ("XML", b'<?xml version="1.0"?>\n<rows/>'),
    ("XML", b"<Error><Code>AccessDenied</Code></Error>\n"),
    *[(kind, saved(Image.new("RGB", (9, 9)).save, kind)) for kind in ("PNG", "JPEG", "PDF")],
    ("image/gif", saved(Image.new("RGB", (9, 9)).save, "GIF")),
    ("Word", zipped({"[Content_Types].xml": b"x", "word/document.xml": b"x"})),
    ("Word", office("WordDocument")),
    ("PowerPoint", zipped({"ppt/presentation.xml": b"x"})),
    ("SQLite", database()),
    ("pickle", pickle.dumps(TABLE)),
    ("HDF5", b"\x89HDF\r\n\x1a\n" + bytes(99)),
    ("SPSS", b"$FL2@(#) IBM SPSS STATISTICS" + bytes(99)),
    ("SAS", bytes(12) + b"\xc2\xea\x81\x60" + bytes(99)),
    *[("Stata", saved(pd.DataFrame(TABLE).to_stata, version=version)) for version in (114, 118)],
    ("R data", gzip.compress(b"RDX3\nX\n" + bytes(99))),
    ("encrypted workbook", office("EncryptedPackage")),
    ("Git LFS", b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"),
]


@pytest.mark.parametrize(("what", "content"), OTHERS, ids=[what for what, _ in OTHERS])
def test_a_file_that_is_no_table_is_told_what_it_is(what, content, read):
    with pytest.raises(Unsupported, match=what):
        read(content)


@pytest.mark.parametrize(
    "name", ["<TICKER>", "<table>", "BZh9", "PAR1", "ARROW1", "ID3", "MZ", "ORC", "FEA1", "X", "@id"]
)
def test_a_header_that_starts_like_another_format(name, read):
    assert read(f"{name},b\n1.5,2\n3,4.5\n").names == [name, "b"]


@pytest.mark.parametrize("header", [b"(3, 2 , }", b"(3, 9), }", b"(-3,2), }", b"[3, 2], }", b"(3, 2), '"])
def test_a_broken_npy_header(header, read):
    with pytest.raises(InvalidInput, match=r"not a readable \.npy"):
        read(npy_bytes(np.ones((3, 2))).replace(b"(3, 2), }", header))


def test_a_npy_file_with_text_beyond_unicode(read):
    content = npy_bytes(np.array([(1.5, "a")], "f8,U1"))
    with pytest.raises(InvalidInput, match=r"not a readable \.npy"):
        read(content[:-4] + b"\xff\xff\xff\x00")
