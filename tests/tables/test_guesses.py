"""Each guess of the reader: what it rests on, when it gives way to a refusal, and the option that overrides it."""

import datetime
import random

import numpy as np
import pytest

from kume import InvalidInput
from tests.tables.test_untidy import workbook

DRAW = random.Random(0)
AMOUNTS = [(DRAW.randint(100, 900), round(DRAW.uniform(0, 9), 2)) for _ in range(30)]
SUMS = [round(sum(column), 2) for column in zip(*AMOUNTS, strict=True)]


def lines(write, count=30):
    """`write` gets the row's number, and a seeded source of chance."""
    return "".join(write(row, random.Random(row)) + "\n" for row in range(count))


def fractions(draw, count):
    return ",".join(f"{draw.uniform(0, 9):.2f}" for _ in range(count))


SHOPS = lines(lambda row, _: f"shop {row},{AMOUNTS[row][0]},{AMOUNTS[row][1]}")


def test_a_typed_cell_is_never_parsed(read):
    reading = read(workbook(data=[["a", "b"], [1.001, "0,5"], [1.375, "1,5"], ["2,5", 3.125], [4, "2,25"]]))
    assert (reading["a"], reading["b"]) == ([1.001, 1.375, 2.5, 4], [0.5, 1.5, 3.125, 2.25])


def test_a_point_before_three_digits_is_settled_by_the_file_or_refused(read):
    body = lines(lambda row, _: f"F{row};{row + 1}.803;{row % 7}")
    with pytest.raises(InvalidInput, match=r"line 2, column 'b': '1.803' could have a decimal mark or a thousands"):
        read("a;b;c\n" + body)
    assert read("a;b;c\n" + body + "G;7.000;2,5\n")["b"][0] == read("a;b;c\n" + body, decimal=",")["b"][0] == 1803
    assert read("a;b;c\n" + body + "G;0.125;2\n")["b"][0] == read(("a;b;c\n" + body).replace(";", ","))["b"][0] == 1.803


@pytest.mark.parametrize(
    "header",
    ["probe,10,20,30", "land,2019,2021,2022", "gene,0,5,25", "s,400.5,401.5,402.5", "s,2024-01,2024-02,2024-03"],
)
def test_numbers_unlike_those_below_are_the_header(read, header):
    reading = read(f"A title,,,\n{header}\n" + lines(lambda row, draw: f"p{row},{fractions(draw, 3)}"))
    assert reading.names == header.split(",") and len(reading[reading.names[1]]) == 30


def test_numbers_like_those_below_are_data_and_a_doubt_is_refused(read):
    body = lines(lambda _, draw: fractions(draw, 3))
    assert len(read("1.5,2.25,8.75\n" + body)["column_1"]) == 31
    with pytest.raises(InvalidInput, match=r"line 1 .* set header"):
        read("7,2,3\n" + body)
    assert read("7,2,3\n" + body, header=True).names == ["7", "2", "3"]


@pytest.mark.parametrize("word", ["None", "pending"])
def test_a_first_row_with_a_word_for_a_number_is_not_the_header(read, word):
    content = f"name,plan,spend\nAnn,Free,{word}\n" + lines(lambda row, _: f"P{row},Pro,{row * 7 % 31}")
    with pytest.raises(InvalidInput, match=f"line 2, column 'spend': '{word}'"):
        read(content)
    assert read(content, missing_values=word)["name"][:2] == ["Ann", "P0"]


@pytest.mark.parametrize("last", ["Total Wine,167,1.2", "Total Fitness Ltd,5000,70", "Average,801,7.5", "Zed,,"])
def test_a_last_row_that_holds_no_totals_is_data(read, last):
    reading = read(f"shop,a,b\n{SHOPS}{last}\n")
    assert reading["shop"][-1] == last.split(",")[0] and not reading.warnings


@pytest.mark.parametrize("last", ["Total Fitness,5,6", "Max,3,9", "Min Lee,9,9", "Count Basie,1,1"])
def test_a_name_is_no_label_for_a_figure_that_it_matches_by_chance(read, last):
    reading = read(f"name,a,b\nAnn,1,9\nBo,5,1\nCy,9,2\nDi,4,8\nEd,6,6\nFay,5,7\n{last}\n")
    assert reading["name"][-1] == last.split(",")[0] and not reading.warnings


@pytest.mark.parametrize(
    "footer",
    [
        f"Total,{SUMS[0]},{SUMS[1]}",
        f"Hepsi,{SUMS[0]},{SUMS[1]}",
        f"Sum,{SUMS[0]},\nMean,{SUMS[0] / 30:.1f},{SUMS[1] / 30:.2f}\n\nSource: us\n(c) 2024 Us, Inc.",
        "\nQuelle: Statistisches Bundesamt,,",
        "* provisional,,",
    ],
)
def test_totals_and_notes_go_and_each_is_reported(read, footer):
    reading = read(f"shop,a,b\n{SHOPS}{footer}\n")
    assert list(zip(reading["a"], reading["b"], strict=True)) == AMOUNTS
    assert len(reading.warnings) == reading.read_as["skip_footer"] == len(list(filter(None, footer.split("\n"))))


def test_totals_may_come_first(read):
    content = f"shop,a,b\nAll,{SUMS[0]},{SUMS[1]}\n{SHOPS}"
    assert (len(read(content)["a"]), len(read(content, skip_after_header=0)["a"])) == (30, 31)


@pytest.mark.parametrize(("opening", "closing"), [('"shop 10', '"shop 20'), ('"shop 10', 'shop 20"'), ('"', '"')])
def test_stray_quotes_swallow_no_rows(read, opening, closing):
    content = "shop,a,b\n" + SHOPS.replace("shop 10", opening).replace("shop 20", closing)
    with pytest.raises(InvalidInput, match="line 12: a quote runs on to line 22"):
        read(content)
    assert read(content, quote="none")["shop"][10] == opening


def test_quotes_that_belong_to_the_text_stay(read):
    assert read('item,w\nTV 42",1.5\n"a, ""b""\nc",2.5\nlast,3.5\n')["item"] == ['TV 42"', 'a, "b"\nc', "last"]
    assert read('"n" "w"\n"r1" "say \\"hi\\" now" 1.5\n"r2" "no" 2.5\n')["n"] == ['say "hi" now', "no"]


@pytest.mark.parametrize(
    ("others", "number", "is_value"),
    [
        (["EMEA", "APAC"], "1", True),
        (["DE", "ZA"], "", True),
        (["EMEA", "APAC"], "NA", False),
        (["YES", "NO"], "1", False),
        (["red", "tan"], "1", False),
    ],
)
def test_na_is_a_value_among_codes_unless_the_file_uses_it_for_missing(read, others, number, is_value):
    content = "region,x\n" + lines(lambda row, _: f"{['NA', *others][row % 3]},{number if row == 4 else row * 1.5}")
    assert read(content)["region"][0] == ("NA" if is_value else None)
    assert read(content, missing_values="NA")["region"][0] is None
    assert number == "NA" or read(content, not_missing="NA")["region"][0] == "NA"


@pytest.mark.parametrize(
    ("encoding", "places"),
    [
        ("cp1250", ["Łódź", "Kraków", "Gdańsk", "Białystok", "Częstochowa"]),
        ("cp1251", ["Москва", "Казань", "Самара", "Новосибирск", "Пермь"]),
        ("gbk", ["北京", "上海", "广州市", "深圳", "重庆"]),
    ],
)
def test_other_encodings(read, encoding, places):
    reading = read(("place;x\n" + lines(lambda row, _: f"{places[row % 5]};{row},5")).encode(encoding))
    assert (
        reading["place"][:5] == places == [each.encode(encoding).decode(reading.read_as["encoding"]) for each in places]
    )


def test_an_accent_far_down_a_large_file_counts(read):
    assert read("a,b\n" + "plain,1.5\n" * 40_000 + "café,2.5\n")["a"][-1] == "café"


def test_no_break_spaces_group_digits_in_any_encoding(read):
    content = "a;b\n" + lines(lambda row, _: f"{row + 1}\u00a0{row * 31:03};{row % 4}")
    for encoding in ("cp1252", "cp852"):
        assert read(content.encode("cp1252"), encoding=encoding)["a"][:2] == [1000, 2031]


def test_a_missing_value_may_be_said_with_a_decimal_comma(read):
    content = "a;b\n-99,5;99\n5,2;5\n2,7;7\n3,8;-99\n"
    np.testing.assert_array_equal(read(content, missing_values="-99,5").columns[0].values, [np.nan, 5.2, 2.7, 3.8])
    assert read(content, missing_values="-99,5")["b"] == [99, 5, 7, -99]
    assert np.isnan(read(content, missing_values=["5", "7"])["b"]).tolist() == [False, True, True, False]
    assert np.isnan(read("a,b\n1.5,99\n2.5,5\n3.5,7\n", missing_values="99,5")["b"]).tolist() == [True, True, False]


@pytest.mark.parametrize("mark", [-200, -999, 9999])
def test_a_stand_in_for_missing_is_missing_until_told_otherwise(read, mark):
    content = "a,b,c\n" + lines(
        lambda row, draw: (
            f"{fractions(draw, 1)},{mark},{mark}" if row % 9 == 4 else f"{fractions(draw, 2)},{draw.randint(600, 2000)}"
        )
    )
    reading = read(content)
    assert [info.missing for info in reading.infos] == [0, 3, 3] and f"not_missing={mark}" in reading.warnings[0]
    assert read(content, not_missing=mark)["b"][4] == mark


@pytest.mark.parametrize(("value", "low", "high"), [(0, 50, 60), (-5, -4, 30), (99, 10, 95), (500, 1, 9)])
def test_an_ordinary_extreme_is_no_stand_in(read, value, low, high):
    content = lines(
        lambda row, draw: f"{value},{value}" if row % 9 == 4 else f"{draw.randint(low, high)},{draw.randint(low, high)}"
    )
    assert [info.missing for info in read("a,b\n" + content).infos] == [0, 0]


@pytest.mark.parametrize(
    ("name", "write", "reason"),
    [
        ("", lambda draw: draw.randint(0, 10**4), "a saved index"),
        ("Unnamed: 0", lambda draw: draw.randint(0, 10**4), "a saved index"),
        ("member", lambda draw: draw.randint(10**5, 10**6), "an id"),
        ("Kundennr", lambda draw: draw.randint(1, 10**4), "a code"),
        ("ZipCode", lambda draw: draw.choice([25455, 37519, 89618]), "a postcode"),
        ("mobile no", lambda draw: f"+49{draw.randint(10**9, 10**10)}", "a phone"),
        ("x", lambda draw: draw.randint(5_550_000_000, 5_559_999_999), "an id"),
        ("x", lambda draw: f"2023{draw.randint(1, 12):02}{draw.randint(1, 28):02}", "dates"),
        ("created_at", lambda draw: draw.randint(16 * 10**8, 17 * 10**8), "dates"),
        ("salary", lambda draw: draw.randint(10**5, 10**6), "varies"),
        ("x", lambda draw: draw.randint(30_000, 99_999), "varies"),
        ("phone", lambda draw: draw.randint(0, 40), "varies"),
        ("phone_service", lambda draw: draw.randint(0, 1), "varies"),
        ("year", lambda draw: draw.randint(1990, 2020), "varies"),
    ],
)
def test_labels_are_not_features_and_amounts_are(read, name, write, reason):
    content = f"{name},y\n" + lines(lambda _, draw: f"{write(draw)},{fractions(draw, 1)}")
    (info, _) = read(content).infos
    assert reason in info.reason and info.feature == (reason == "varies")
    assert read(content, types=f"{info.name}:number").infos[0].feature


def test_a_header_alone_is_no_table_though_its_names_hold_numbers(read):
    with pytest.raises(InvalidInput, match="no rows below its header"):
        read("Sample Number,Delta 15 N,Delta 13 C\n")


def test_row_names_as_r_writes_them(read):
    reading = read('"len" "wid"\n"s1" 1.5 2.5\n"s2" 1.6 2.4\n"s3" 8.1 9.2\n')
    assert (reading.features, reading["column_1"], reading["wid"]) == (
        ["len", "wid"],
        ["s1", "s2", "s3"],
        [2.5, 2.4, 9.2],
    )


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["2.829,67 EUR", "15,00 EUR", "-3,10 EUR"], [2829.67, 15, -3.1]),
        (["USD 1,200.50", "(USD 3.25)", "USD 7"], [1200.5, -3.25, 7]),
        (["12.5 kg", "7 kg", "5.5"], [12.5, 7, 5.5]),
        (["12.5-", "\uff11\uff12.5", "\u22123.5"], [-12.5, 12.5, -3.5]),
    ],
)
def test_ordinary_spellings_of_numbers(read, cells, values):
    assert read("x\ty\n" + "".join(f"{cell}\t1\n" for cell in cells))["x"] == values


@pytest.mark.parametrize("odd", ["300 g", "£4.5"])
def test_a_cell_in_another_unit_is_refused(read, odd):
    with pytest.raises(InvalidInput, match=f"line 32, column 'x': '{odd}'"):
        read("x,y\n" + lines(lambda row, _: f"{row}.5 kg,1") + f"{odd},1\n")


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%B %d, %Y",
        "%d %b %Y",
        "%d.%m.%Y",
        "%m/%d/%Y %I:%M %p",
        "%d/%m/%y",
        "%Y-%m-%dT%H:%M:%S%z",
        "%a, %d-%b-%Y",
    ],
)
def test_dates_are_points_in_time(read, form):
    zone = datetime.timezone(datetime.timedelta(hours=-5 * ("%z" in form)))
    step = datetime.timedelta(days=41, minutes=433 * ("%M" in form))
    moments = [datetime.datetime(1998, 1, 5, tzinfo=zone) + row * step for row in range(30)]
    reading = read("day\tx\n" + lines(lambda row, _: f"{moments[row]:{form}}\t{row % 7}") + "unknown\t1\n")
    column = reading.columns[0]
    assert reading.infos[0].type == "datetime" and "line 32, column 'day': 'unknown'" in reading.warnings[0]
    np.testing.assert_allclose(
        column.times[column.values[:30]], [each.timestamp() / 86400 for each in moments], atol=1e-8, rtol=0
    )


def test_day_and_month_are_not_guessed(read):
    content = "day,x\n01/02/2024,1\n03/02/2024,2\n"
    assert np.isnan(read(content).columns[0].times).all() and "day_first" in read(content).infos[0].reason
    assert np.diff(read(content, day_first=True).columns[0].times) == 2
    assert np.diff(read(content, day_first=False).columns[0].times) == 60


def test_one_message_names_every_bad_cell(read):
    words = {3: (0, "None"), 9: (1, "unknown"), 20: (2, "tbd")}
    rows = [[f"{row}.5"] * 3 for row in range(30)]
    for row, (column, word) in words.items():
        rows[row][column] = word
    content = "A title\n\na,b,c\n" + "\n".join(map(",".join, rows))
    with pytest.raises(
        InvalidInput, match=r"line 7, .*'None'; line 13, .*'unknown'; line 24, .*'tbd'.* missing_values"
    ):
        read(content)
    assert [info.missing for info in read(content, missing_values="none,unknown,tbd").infos] == [1, 1, 1]


def test_numbers_that_are_read_as_text_say_why(read):
    assert (
        "'0.5 furlongs' has other characters" in read("x,y\n" + lines(lambda row, _: f"{row}.5 furlongs,1")).warnings[0]
    )


def test_a_rare_slip_in_a_category_joins_it(read):
    content = "vote,x\n" + lines(lambda row, _: f"{['yes', 'no'][row % 2]},1") + "Yes.,1\n"
    assert read(content)["vote"][-1] == "yes" and "line 32" in read(content).warnings[0]
    assert read(content, types="vote:category")["vote"][-1] == "Yes."


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cell", ["9" * 400, "9" * 2_000_050, '"' + "x\n" * 1_100_000], ids=["huge", "long", "open"])
def test_a_monstrous_cell_is_refused(read, cell):
    with pytest.raises(InvalidInput):
        read(f"1.5,2.5\n{cell},1e999\n3.5,{cell}\n")


@pytest.mark.parametrize("name", ["<script>alert(1)</script>", "<div>", "<table id>"])
def test_markup_in_the_first_cell_makes_no_page(read, name):
    assert read(f"{name},b\n1.5,2\n2.5,7\n").names == [name, "b"]
