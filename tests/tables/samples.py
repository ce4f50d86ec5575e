"""One small table in every format, each written by another library where there is one."""

import bz2
import gzip
import io
import json
import lzma
import struct
import tarfile
import zipfile
from compression import zstd

import openpyxl
import pandas as pd
import polars as pl
import xlwt
from odf import opendocument, table, text

TABLE = {"x": [1.5, 2.25, 9.5, 8.0, 0.5, 7.75], "y": [3.5, -1.0, 4.25, 0.5, 6.0, 2.5], "kind": list("abbaab")}
ROWS = [list(TABLE), *map(list, zip(*TABLE.values(), strict=True))]
GRID = {(row, column): value for row, values in enumerate(ROWS) for column, value in enumerate(values)}
FRAME = pd.DataFrame(TABLE)
CSV = FRAME.to_csv(index=False).encode()
ARFF = "@relation t\n@attribute x real\n@attribute y numeric\n@attribute kind {a,b}\n@data\n"
ARFF += FRAME.to_csv(index=False, header=False)


def saved(write, *arguments, **options):
    write(file := io.BytesIO(), *arguments, **options)
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return file.getvalue()


def xlsx(grid):
    book = openpyxl.Workbook()
    for (row, column), value in grid.items():
        book.active.cell(row + 1, column + 1, value)
    return saved(book.save)


def xls(grid):
    sheet = (book := xlwt.Workbook()).add_sheet("Data")
    for (row, column), value in grid.items():
        sheet.write(row, column, value)
    return saved(book.save)


def ods(grid):
    book, sheet, last = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Data"), (-1, -1)
    for (row, column), value in grid.items():
        if row > last[0] + 1:
            sheet.addElement(gap := table.TableRow(numberrowsrepeated=row - last[0] - 1))
            gap.addElement(table.TableCell())
        if row > last[0]:
            sheet.addElement(cells := table.TableRow())
            last = row, -1
        if column > last[1] + 1:
            cells.addElement(table.TableCell(numbercolumnsrepeated=column - last[1] - 1))
        typed = {"valuetype": "string"} if isinstance(value, str) else {"valuetype": "float", "value": value}
        cells.addElement(cell := table.TableCell(**typed))
        cell.addElement(text.P(text=str(value)))
        last = row, column
    book.spreadsheet.addElement(sheet)
    return saved(book.write)


def xlsb(grid):
    """The fewest records of [MS-XLSB] that make a workbook."""

    def record(kind, body=b""):
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(body)]) + body

    def wide(string):
        return struct.pack("<I", len(string)) + string.encode("utf-16-le")

    sheet = record(0x81) + record(0x94, bytes(16)) + record(0x91)
    for (row, column), value in grid.items():
        kind, body = (6, wide(value)) if isinstance(value, str) else (5, struct.pack("<d", value))
        sheet += record(0, struct.pack("<I", row) + bytes(13)) + record(kind, struct.pack("<II", column, 0) + body)
    sheets = record(0x8F) + record(0x9C, struct.pack("<II", 0, 1) + wide("rId1") + wide("Data")) + record(0x90)
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    links = '<Relationships><Relationship Id="rId1" Type="{}" Target="{}"/></Relationships>'
    return zipped(
        {
            "_rels/.rels": links.format(f"{kind}/officeDocument", "xl/workbook.bin"),
            "xl/workbook.bin": record(0x83) + sheets + record(0x9D, bytes(26)) + record(0x84),
            "xl/_rels/workbook.bin.rels": links.format(f"{kind}/worksheet", "worksheets/sheet1.bin"),
            "xl/worksheets/sheet1.bin": sheet + record(0x92) + record(0x82),
        }
    )


def features():
    points = [{"type": "Point", "coordinates": [100.5 + row, 0.5 - row]} for row in range(len(FRAME))]
    pairs = zip(FRAME.to_dict("records"), points, strict=True)
    return {
        "type": "FeatureCollection",
        "features": [{"type": "Feature", "properties": own, "geometry": point} for own, point in pairs],
    }


WORKBOOKS = {"xlsx": xlsx, "xls": xls, "ods": ods, "xlsb": xlsb}
SAMPLES = {
    "gz": lambda: gzip.compress(CSV),
    "zst": lambda: zstd.compress(CSV),
    "bz2": lambda: bz2.compress(CSV),
    "xz": lambda: lzma.compress(CSV),
    "zip": lambda: zipped({"t.csv": CSV}),
    "tar.gz": lambda: gzip.compress(tarred({"./t.csv": CSV})),
    "xlsx.zip": lambda: zipped({"t.xlsx": xlsx(GRID)}),
    **{kind: lambda write=write: write(GRID) for kind, write in WORKBOOKS.items()},
    "parquet": FRAME.to_parquet,
    "feather": lambda: saved(FRAME.to_feather),
    "arrow": lambda: saved(pl.DataFrame(TABLE).write_ipc),
    "arrows": lambda: saved(pl.DataFrame(TABLE).write_ipc_stream),
    "arff": ARFF.encode,
    "geojson": lambda: json.dumps(features(), indent=1).encode(),
    "geojsonl": lambda: "\n".join(map(json.dumps, features()["features"])).encode(),
    "jsonl": lambda: FRAME.to_json(orient="records", lines=True).encode(),
    **{
        f"{orient}.json": lambda orient=orient: FRAME.to_json(orient=orient).encode()
        for orient in ("records", "columns", "index", "split", "table")
    },
}
