"""Untidy files, read in this process. Each must give the clean file's numbers, or a message that names the place."""

import datetime
import io
import json
import random

import duckdb
import numpy as np
import openpyxl
import pytest

from kume.algorithms.specs.errors import InvalidInput
from tests.support.tables import features

HEADER = ["place", "width", "mass"]
PLACES = ["Çeşme", "Iğdır, east", "Şile", "Ağrı", "Muğla", "Eskişehir", "Niğde"]
NUMBERS = [[1.5, 1200], [-2.25, 35], [1234.5, 7], [0.125, 1_500_000], [9, 41], [3.75, 980], [6.5, 12]]


def text(delimiter=",", spell=str, end="\n", header=HEADER, pad="", places=PLACES, repeats=1):
    rows = [[place, *map(spell, numbers)] for place, numbers in zip(places, NUMBERS, strict=True)] * repeats
    quoted = (
        [f'"{cell}"' if delimiter in cell else cell for cell in row] for row in [*([header] if header else []), *rows]
    )
    return "".join(delimiter.join(pad + cell + pad for cell in row) + end for row in quoted)


def with_line(position, line, content=None):
    lines = (content or text()).splitlines(keepends=True)
    return "".join([*lines[:position], line + "\n", *lines[position:]])


def european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


ROWS = [[place, *numbers] for place, numbers in zip(PLACES, NUMBERS, strict=True)]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
SAME = {
    "clean": text(),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "mixed line ends": text().replace("\n", "\r\n", 3),
    "no last line end": text().rstrip(),
    "bom": "\ufeff" + text(),
    "utf-16": text("\t").encode("utf-16"),
    "cp1254": text().encode("cp1254"),
    "semicolons": text(";"),
    "tabs": text("\t"),
    "pipes": text("|"),
    "aligned with spaces": text(" ").replace(" ", "   ").replace(",   east", ", east"),
    "quotes": text(spell=lambda number: f'"{number}"'),
    "spaces": text(pad=" "),
    "blank rows": with_line(3, "") + "\n\n",
    "bare separators": with_line(4, ",,") + ",,\n",
    "empty columns": text(end=",,\n"),
    "exponents": text(spell="{:.6E}".format),
    "decimal commas": text(";", lambda number: str(number).replace(".", ",")),
    "quoted decimal commas": text(",", lambda number: str(number).replace(".", ",")),
    "thousands": text(spell="{:,}".format),
    "european thousands": text(";", european),
    "spaced thousands": text(";", lambda number: european(number).replace(".", "\u00a0")),
    "currency": text(spell=lambda number: f"${number}" if number > 0 else f"(${-number})"),
    "sep line": "sep=;\n" + text(";"),
    "title": "Survey of 2024\n\n" + text(),
    "padded title": "Survey,,\nExported 2024-05-01,,\n,,\n" + text(),
    "export rows": "Exported by,the field app\nRows,7\n" + text(),
    "two-row header": ",size,\n" + text(),
    "units": with_line(1, ",(cm),(g)"),
    "bare units": with_line(1, "-,cm,g"),
    "dashes for units": with_line(1, "-,-,-"),
    "later sheet": workbook(notes=[["Exported"], ["by"], ["an app"]], data=[HEADER, *ROWS]),
    "totals": text() + "Total,1253.125,1502275\n",
    "source note": text() + "Source: a survey\n",
    "unlabelled totals": text() + ",1253.125,1502275\n",
    "json": json.dumps(RECORDS, indent=1),
    "wrapped json": json.dumps({"count": 7, "rows": RECORDS}),
    "json columns": json.dumps({name: [row[name] for row in RECORDS] for name in HEADER}),
    "json with numbers as text": json.dumps([{name: str(value) for name, value in row.items()} for row in RECORDS]),
    "json lines": "\r\n".join(map(json.dumps, RECORDS)),
    "xlsx": workbook(data=[["Survey"], [], HEADER, *ROWS, ["Total", 1253.125, 1502275]]),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_the_same_table_however_it_is_saved(read, content):
    reading = read(content)
    assert (reading.names[:3], features(reading), reading.columns[0].levels) == (HEADER, NUMBERS, PLACES)


def test_no_header(read):
    reading = read(text(header=None))
    assert (reading.names, features(reading)) == (["column_1", "column_2", "column_3"], NUMBERS)


def test_western_accents(read):
    places = ["café", "crème brûlée", "Málaga", "déjà vu", "naïve", "São Paulo", "l’été"]
    assert read(text(places=places).encode("cp1252")).columns[0].levels == places


def test_parquet(read, tmp_path):
    rows = "(12345678901234567, 1.5::FLOAT, 2, DATE '2024-01-02'), (12345678901234568, 4, NULL, DATE '2024-01-03')"
    rows += ", (1, 0.25, 7, NULL)"
    duckdb.execute(f"COPY (FROM (VALUES {rows}) t(serial, x, y, day)) TO '{tmp_path}/t' (FORMAT parquet)")
    reading = read((tmp_path / "t").read_bytes())
    assert reading.columns[0].levels == ["12345678901234567", "12345678901234568", "1"]
    np.testing.assert_array_equal(features(reading), [[1.5, 2], [4, np.nan], [0.25, 7]])


@pytest.mark.parametrize("form", ["title", "units", "totals", "unlabelled totals", "bare separators", "two-row header"])
def test_each_skipped_line_is_reported(read, form):
    line = {"title": 1, "units": 2, "totals": 9, "unlabelled totals": 9, "bare separators": 5, "two-row header": 1}[
        form
    ]
    (warning,) = read(SAME[form]).warnings
    assert f"line {line}" in warning or f": {line}." in warning


@pytest.mark.parametrize("repeats", [6, 1000], ids=["small", "large"])
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("Van,1,2,3", "4 values"),
        ("Van,1", "2 values"),
        ("Van,1.5x,2", "'width': '1.5x'"),
        ("Van,1.5,many", "'mass': 'many'"),
        ("Van,1e999,2", "'width' is infinite"),
        ("place,width,mass", "'width': 'width'"),
    ],
)
def test_a_bad_line_is_named_wherever_it_is(read, repeats, line, words):
    content = text(repeats=repeats)
    for position in (2, 7 * repeats // 2, 7 * repeats + 1):
        with pytest.raises(InvalidInput, match=rf"line {position + 1}\b.*{words}"):
            read(with_line(position, line, content))


def test_an_open_quote_swallows_no_rows(read):
    with pytest.raises(InvalidInput, match="line 4: a quote is never closed"):
        read(with_line(3, '"Van,1,2', text(places=list("abcdefg"))))


@pytest.mark.parametrize("seed", range(6))
def test_every_line_of_a_large_file_is_accounted_for(read, seed):
    chance = random.Random(seed)
    lines = [f"p{row},{row}.5,{row % 7}" for row in range(6000)]
    extra = ["", ",,", "  ", '"two\nlines",NA,3', "q,,", "q,2.5,4,"][seed]
    for _ in range(3):
        lines.insert(chance.randrange(1000, 6000), extra)
    reading = read("place,width,mass\n" + "\n".join(lines) + "\n")
    assert len(reading.columns[1].values) == 6000 + 3 * (seed >= 3)
    assert np.nansum(reading.columns[1].values) == 6000 * 3000 + 7.5 * (seed == 5)
    assert seed >= 3 or "3 blank lines" in reading.warnings[0]


def test_missing_marks(read):
    content = "x,y\n" + "".join(
        f"{mark},{row}.5\n" for row, mark in enumerate(["", "NA", "n/a", "NaN", "?", "#DIV/0!", "-200.0", "none", "4"])
    )
    np.testing.assert_array_equal(read(content, missing_values=["-200,none"]).columns[0].values, [np.nan] * 8 + [4])
    book = workbook(data=[["x", "y"], [1, 2], ["#N/A", 3], [4, 5]])
    np.testing.assert_array_equal(read(book).columns[0].values, [1, np.nan, 4])


@pytest.mark.parametrize(
    ("content", "option", "settled", "first"),
    [
        ('x,y\n"1,234",5\n"2,500",6\n', "decimal", {"decimal": ","}, 1.234),
        ('x,y\n"1,234",5\n"2,500",6\n', "decimal", {"thousands": ","}, 1234),
        ("x;y\n1.234;5\n25;6\n", "decimal", {"decimal": ","}, 1234),
        ("x\n1,5\n2,25\n3,5\n", "delimiter", {"delimiter": "semicolon"}, 1.5),
        ("7,total\n1,2\n3,4\n5,6\n", "header", {"header": True}, 1),
        (text() + "Total,9999,9999999\n", "skip_footer", {"skip_footer": 1}, 0),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(read, content, option, settled, first):
    with pytest.raises(InvalidInput, match=rf"line \d.*{option}"):
        read(content)
    assert read(content, **settled).columns[0].values[0] == first


@pytest.mark.parametrize(("delimiter", "mark"), [(",", ","), (";", ".")])
def test_many_groups_of_three_beside_small_whole_numbers_are_thousands(read, delimiter, mark):
    values = [12669, 7057, 214, 6353, 13265, 22615]
    cells = [f'"{value:,}"'.replace(",", mark) for value in values]
    reading = read(f"x{delimiter}y\n" + "".join(f"{cell}{delimiter}{row % 2}\n" for row, cell in enumerate(cells)))
    assert reading.columns[0].values.tolist() == values and "thousands separator" in reading.warnings[0]


def test_numbers_as_names(read):
    assert read(",0,1\n0,1.5,2\n1,3,4.5\n").names == ["column_1", "0", "1"]
    assert read("country,2019,2020\nA,1.5,2\nB,3,4.5\n").names == ["country", "2019", "2020"]


def test_a_column_of_mostly_numbers_and_many_words_is_text_and_says_so(read):
    reading = read("ticket,fare\n" + "".join(f"{'PC ' * (row % 3 == 0)}{row * 7},{row}.5\n" for row in range(40)))
    assert reading.columns[0].levels and "line 2, column 'ticket': 'PC 0'" in reading.warnings[0]


def test_sheets_and_types(read):
    book = workbook(first=[["a"], [1], [2]], second=[["day", "zip"], [datetime.date(2024, 1, 2), 34000]])
    assert "second" in read(book).warnings[0]
    reading = read(book, sheet="Second", types=["ZIP:category"])
    assert [info.type for info in reading.infos] == ["datetime", "category"]
    with pytest.raises(InvalidInput, match="first, second"):
        read(book, sheet="third")


def test_default_features_and_the_reasons(read):
    rows = [
        f"{row % 20 + 1},{row * 37 % 101},{row:04},7,{row if row < 5 else ''},"
        f"{'ab'[row % 2]},2024-01-{row % 28 + 1:02},n{row},{row * row % 17}.5"
        for row in range(60)
    ]
    reading = read("sample,customer_id,zip,version,rare,kind,day,note,x\n" + "\n".join(rows))
    reasons = [info.reason for info in reading.infos]
    expected = ["counter", "an id", "leading zeros", "constant", "mostly empty", "category", "date", "text", "varies"]
    assert all(word in reason for word, reason in zip(expected, reasons, strict=True))


def test_with_no_numbers_the_categories_are_the_features(read):
    reading = read("party, vote 1, vote 2\nred,y,n\nblue,n,?\nred,y,y\nblue,y,n\n")
    assert [(info.name, info.feature, info.missing) for info in reading.infos] == [
        ("party", True, 0),
        ("vote 1", True, 0),
        ("vote 2", True, 1),
    ]


@pytest.mark.parametrize(
    "content",
    [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), b"PK\x03\x04broken", b"PAR1\x15broken", b'{"a": 1}\n{"a": '],
)
def test_what_is_no_table_is_refused(read, content):
    with pytest.raises(InvalidInput, match="not"):
        read(content)
