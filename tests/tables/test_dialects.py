"""A random table, written in a random dialect, is read as that table or refused. It is never read as another."""

import random
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from kume.algorithms.specs.errors import InvalidInput

NAMES = [
    "height",
    "weight",
    "Price (net)",
    "score",
    "städte",
    "depth, max",
    "rate",
    "Group",
    "when",
    "the remark",
    "x1",
]
CATEGORIES = [["red", "green", "blue"], ["yes", "no"], ["New York", "São Paulo", "İzmir"], ["Good", "Average", "Poor"]]
WORDS = ["late", "order", "Total", "café", "it's", "box", "sent", "back", "12", "3.5", '"fine"', '5"', "#2", "very"]
JOINTS = [" ", " ", " ", " ", ", ", ",", "; ", ";", "|", "\t", "\n"]
TITLES = ["Quarterly report", "Exported on 2024-03-05", "Sales, by region", "# made by a logger", "Table 3: results"]
NOTES = ["Source: our own survey", "* provisional", "Note: rounded, and not audited", "End of report"]
DATE_FORMS = ["%Y-%m-%d", "%d.%m.%Y", "%B %d, %Y", "%d %b %Y", "%Y/%m/%d"]
NUMERIC, WORDED = {"number", "whole"}, {"category", "text"}
EPOCH = date(1970, 1, 1)


class Column(NamedTuple):
    name: str
    kind: str
    values: list  # None for a gap


class Dialect(NamedTuple):
    delimiter: str
    quoting: str  # which cells are quoted: "needed", "words" or "all"
    escape: str  # a quote, inside quotes
    decimal: str
    thousands: str
    date_form: str
    gap: str
    line_end: str
    encoding: str
    extras: set


def value_drawer(rng, kind):
    """Gives the way to draw one column's values."""
    size, digits, levels = 10 ** rng.randint(1, 6), rng.randint(1, 4), rng.choice(CATEGORIES)
    least = rng.choice([0, 0, -size])
    return {
        "number": lambda: Decimal(rng.randint(least * 10**digits, size * 10**digits)).scaleb(-digits),
        "whole": lambda: Decimal(rng.randint(least, size)),
        "category": lambda: rng.choice(levels),
        "text": lambda: "we" + "".join(rng.choice(JOINTS) + rng.choice(WORDS) for _ in range(rng.randint(1, 5))),
        "date": lambda: date(2015, 1, 1) + timedelta(rng.randrange(3000)),
    }[kind]


def random_table(rng):
    rows, table = round(3 * 100 ** rng.random()), []
    for name in rng.sample(NAMES, rng.randint(1, 8)):
        kind = rng.choice(["number", "number", "whole", "category", "text", "date"])
        draw, gaps = value_drawer(rng, kind), rng.choice([0, 0, 0.1])
        table.append(Column(name, kind, [None if rng.random() < gaps else draw() for _ in range(rows)]))
    return table


def random_dialect(rng):
    decimal = rng.choice("..,")
    chances = {"header": 0.8, "titles": 0.25, "units": 0.15, "totals": 0.2, "notes": 0.2, "blanks": 0.15, "index": 0.2}
    return Dialect(
        delimiter=rng.choice(",,,;;\t\t| "),
        quoting=rng.choice(["needed", "needed", "words", "all"]),
        escape=rng.choice(['""'] * 9 + ['\\"']),
        decimal=decimal,
        thousands=rng.choice(["", "", "", "", "," if decimal == "." else ".", rng.choice(" '\u00a0")]),
        date_form=rng.choice(DATE_FORMS),
        gap=rng.choice(["", "", "NA", "NULL", "#N/A"]),
        line_end=rng.choice(["\n", "\n", "\r\n", "\r\n", "\r"]),
        encoding=rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"]),
        extras={extra for extra, chance in chances.items() if rng.random() < chance},
    )


def is_ambiguous(table, dialect):
    """Whether the file would be that of another table too, or is one that no program writes."""
    kinds, extras = {column.kind for column in table}, dialect.extras
    rows = list(zip(*(column.values for column in table), strict=True))
    has_first_value = any(column.kind not in WORDED and column.values[0] is not None for column in table)
    return any(
        [
            # Nothing tells the first row of words from a header.
            "header" not in extras and not has_first_value,
            "header" not in extras and extras & {"units", "index"},
            extras & {"units", "totals"} and not kinds & NUMERIC,
            # A row of empty cells is a blank line, and a column of them has no type.
            not dialect.gap and any(set(row) == {None} for row in rows),
            any(set(column.values) == {None} for column in table),
            # Spaces cannot show an empty cell.
            dialect.delimiter == " " and (not dialect.gap or extras & {"units", "totals"}),
            # In one column, a title or a note is one more cell, and an unquoted 1,5 is two cells.
            len(table) == 1 and extras & {"titles", "notes"},
            len(table) == 1 and dialect.delimiter != "," and "," in "".join(lines_of_data(table, dialect)),
            # 1.234 is a fraction, unless another number shows that the comma is the decimal mark.
            dialect.thousands == "." and "number" not in kinds,
        ]
    )


def written(value, dialect):
    if isinstance(value, Decimal):
        text = f"{value:,f}".translate({ord(","): dialect.thousands, ord("."): dialect.decimal})
    else:
        text = dialect.gap if value is None else format(value, dialect.date_form if isinstance(value, date) else "")
    is_quoted = dialect.quoting == "all" or (dialect.quoting == "words" and isinstance(value, str))
    if is_quoted or {dialect.delimiter, '"', "\n"} & set(text) or (dialect.delimiter == " " and "\t" in text):
        return '"' + text.replace('"', dialect.escape) + '"'
    return text


def line(cells, dialect, label=""):
    if "index" in dialect.extras and (label or dialect.delimiter != " "):  # with spaces, it has no name, as in R
        cells = [label, *cells]
    return dialect.delimiter.join(written(cell, dialect) for cell in cells)


def lines_of_data(table, dialect):
    rows = zip(*(column.values for column in table), strict=True)
    return [line(row, dialect, str(place)) for place, row in enumerate(rows, dialect.delimiter == " ")]


def write(rng, table, dialect):
    extras, above, lines = dialect.extras, [], lines_of_data(table, dialect)
    padding = dialect.delimiter * rng.choice([0, len(table) - 1 + ("index" in extras)])  # as a spreadsheet saves

    def remarks(choices):
        # With no header below it, a title that splits at the delimiter could be the header.
        as_cells = padding or "header" not in extras
        texts = rng.sample(choices, rng.randint(1, 2))
        return [written(text, dialect) + padding for text in texts] if as_cells else texts

    if "blanks" in extras:
        lines.insert(rng.randrange(len(lines) + 1), "")
    if "titles" in extras:
        above += remarks(TITLES) + [padding] * rng.randint(0, 1)
    if "header" in extras:
        above.append(line([column.name for column in table], dialect))
    if "units" in extras:
        above.append(line([rng.choice(["kg", "[m]", "%"]) * (column.kind in NUMERIC) for column in table], dialect))
    if "totals" in extras:
        sums = [sum(filter(None, column.values), Decimal()) if column.kind in NUMERIC else "" for column in table]
        if "" in sums and "index" not in extras:
            sums[sums.index("")] = "Total"
        lines.append(line(sums, dialect, "Total"))
    if "notes" in extras:
        lines += [padding] * rng.randint(0, 1) + remarks(NOTES)
    return (dialect.line_end.join(above + lines) + dialect.line_end * rng.randint(0, 2)).encode(dialect.encoding)


def random_file(seed):
    """With the columns that it holds, as `contents` gives them."""
    rng = random.Random(seed)
    while is_ambiguous(table := random_table(rng), dialect := random_dialect(rng)):
        pass
    content = write(rng, table, dialect)
    if "index" in dialect.extras:
        first = dialect.delimiter == " "
        table.insert(0, Column("column_1", "whole", [Decimal(first + row) for row in range(len(table[0].values))]))
    as_read = {"number": float, "whole": float, "date": lambda day: f"day {(day - EPOCH).days}"}
    return content, {
        name if "header" in dialect.extras else f"column_{place}": [
            None if value is None else as_read.get(kind, str)(value) for value in values
        ]
        for place, (name, kind, values) in enumerate(table, 1)
    }


def contents(reading):
    def cells(name, column):
        if column.times is not None:
            return [f"day {column.times[code]:g}" if code >= 0 else None for code in column.values]
        return [None if cell != cell else cell for cell in reading[name]]

    return {name: cells(name, column) for name, column in zip(reading.names, reading.columns, strict=True)}


def test_a_table_is_read_as_written_or_refused(read):
    refusals = {}
    for seed in (*range(150), 801, 1764):  # the last two quote cells that hold commas, between spaces
        content, expected = random_file(seed)
        try:
            reading = read(content)
        except InvalidInput as refusal:
            refusals[seed] = str(refusal)
            continue
        assert list(contents(reading).items()) == list(expected.items()), f"seed {seed}"
        again = read(content, **reading.read_as)
        assert (contents(again), again.infos, again.read_as) == (expected, reading.infos, reading.read_as), seed
    assert len(refusals) <= 5, refusals
