"""Decides which columns are numbers, and how they are written. One bad cell never turns numbers into text quietly."""

from contextlib import suppress
from typing import NamedTuple, get_args

import numpy as np

from kume.algorithms.specs.errors import InvalidInput, listing
from kume.algorithms.specs.table import Column, ColumnType
from kume.tables.engine import Engine, fetch_columns
from kume.tables.reading import Place, ReadOptions
from kume.tables.simple import simple_numbers
from kume.tables.spelling import CODE, MISSING_MARKS, NUMBER, SPACES, UNIT_SIGNS

# Each column is numbers already, or the name of a column of text in the engine's table `cells`.
Source = np.ndarray | str

_LEAST_GROUPED = 5


class _Census(NamedTuple):
    present: int
    numbers: int
    as_point: int
    as_comma: int
    both_with_comma: int  # such as 1,234
    both_with_point: int
    ungrouped: int  # four digits in a row
    codes: int
    signs: int


def declared_types(options: ReadOptions, names: list[str]) -> dict[str, ColumnType]:
    known, declared = {name.casefold(): name for name in names}, {}
    kinds = {kind: kind for kind in get_args(ColumnType)}
    for entry in options.types:
        name, _, kind = (part.strip() for part in entry.rpartition(":"))
        if kind not in kinds or name.casefold() not in known:
            raise InvalidInput(
                f"{entry!r} must be NAME:TYPE, with a name from {listing(names)} and a type from {listing(kinds)}",
                "types",
            )
        declared[name if name in names else known[name.casefold()]] = kinds[kind]
    return declared


def number_column(values: np.ndarray, name: str, place: Place, options: ReadOptions) -> Column:
    if (infinite := np.isinf(values)).any():
        raise InvalidInput(
            f"{place(int(infinite.argmax()))}, column {name!r} is infinite; correct it or leave it empty", "data"
        )
    for mark in options.missing_values:
        with suppress(ValueError):
            values = np.where(values == float(mark), np.nan, values)
    return Column(values)


def sources_in(engine: Engine, rows: int) -> list[Source]:
    """The first rows of the table `cells`, column by column."""
    described = engine.execute("FROM cells LIMIT 0").description
    numbers = {name: f"coalesce({name}, 'NaN')" for name, kind, *_ in described if str(kind) == "DOUBLE"}
    arrays = fetch_columns(engine, rows, numbers)
    return [arrays.get(name, name) for name, *_ in described]


class Interpreter:
    def __init__(self, engine: Engine, rows: int, place: Place, options: ReadOptions, strict: bool = False) -> None:
        """If `strict`, any text among numbers is an error, however much of it there is."""
        self._engine, self._rows, self._place, self._options, self._strict = engine, rows, place, options, strict
        self._marks = [*MISSING_MARKS, *(mark.lower() for mark in options.missing_values)]
        self.decimal = options.decimal or {",": ".", ".": ","}.get(options.thousands or "")
        self.warnings: list[str] = []
        self._thousands_mark: str | None = None

    def columns(self, names: list[str], sources: list[Source], usual_decimal: str | None = ".") -> list[Column]:
        declared = declared_types(self._options, names)
        texts = {name: source for name, source in zip(names, sources, strict=True) if isinstance(source, str)}
        maybe_numbers = {name: source for name, source in texts.items() if declared.get(name, "number") == "number"}
        simple = simple_numbers(self._engine, self._rows, list(maybe_numbers.values()), self._marks, self.decimal)
        censuses = {name: self._census(source) for name, source in maybe_numbers.items() if source not in simple}
        censuses = {
            name: census
            for name, census in censuses.items()
            if name in declared or self._holds_numbers(name, texts[name], census)
        }
        shown = {
            "." if each.as_point > each.as_comma else ","
            for each in censuses.values()
            if each.as_point != each.as_comma
        }
        shown |= {mark for _, mark in simple.values() if mark} | ({"."} if len(texts) < len(names) else set())
        # Many cells with exactly three digits after the mark, beside whole numbers below 1,000, are thousands.
        for mark, field in ((",", "both_with_comma"), (".", "both_with_point")):
            if any(
                _LEAST_GROUPED <= getattr(each, field) < each.numbers and not each.ungrouped
                for each in censuses.values()
            ):
                self._thousands_mark = mark
        columns = []
        for name, source in zip(names, sources, strict=True):
            if not isinstance(source, str):
                column = number_column(source, name, self._place, self._options)
                columns.append(column if declared.get(name, "number") == "number" else column.as_categories())
            elif source in simple:
                columns.append(number_column(simple[source][0], name, self._place, self._options))
            elif name in censuses:
                decimal = self.decimal or self._decimal_of(name, source, censuses[name], shown, usual_decimal)
                columns.append(self._numbers(name, source, censuses[name], decimal))
            else:
                columns.append(self._categories(source))
        self.decimal = self.decimal or ("," if shown == {","} else ".")
        return columns

    def _cells(self, source: str) -> str:
        """A column's cells, with `bare` the number inside any spaces, signs of units or accountants' brackets."""
        bare = f"trim(regexp_replace(translate(cell, '−\u00a0\u202f', '-  '), '{UNIT_SIGNS}', '', 'g'))"
        return rf"""(
            SELECT *, CASE
                WHEN missing THEN NULL
                WHEN ascii(cell) BETWEEN 45 AND 57 AND ascii(cell[-1]) BETWEEN 48 AND 57 AND strlen(cell) = length(cell)
                THEN cell
                ELSE regexp_replace({bare}, '^\((.*)\)$', '-\1') END AS bare
            FROM (SELECT *, list_contains($marks, lower(cell)) AS missing FROM (
                SELECT rowid AS row, trim(coalesce({source}, ''), '{SPACES}') AS cell
                FROM cells WHERE rowid < {self._rows})))"""

    def _census(self, source: str) -> _Census:
        counting = f"""
            SELECT count(bare), count_if(point OR comma), count_if(point), count_if(comma),
                count_if(point AND comma AND contains(bare, ',')), count_if(point AND comma AND contains(bare, '.')),
                count_if(regexp_matches(bare, '[0-9]{{4}}')),
                count_if(regexp_full_match(cell, $code)), count_if(regexp_matches(cell, '{UNIT_SIGNS}'))
            FROM (SELECT *, regexp_full_match(bare, $point) AS point, regexp_full_match(bare, $comma) AS comma
                FROM {self._cells(source)})"""
        patterns = {"point": NUMBER["."], "comma": NUMBER[","], "code": CODE, "marks": self._marks}
        return _Census(*(count or 0 for count in self._engine.execute(counting, patterns).fetchall()[0]))

    def _first(self, name: str, source: str, condition: str, **values: str) -> str:
        finding = f"SELECT row, cell FROM {self._cells(source)} WHERE {condition} ORDER BY row LIMIT 1"
        row, cell = self._engine.execute(finding, {"marks": self._marks, **values}).fetchall()[0]
        return f"{self._place(row)}, column {name!r}: {cell[:60]!r}"

    def _holds_numbers(self, name: str, source: str, census: _Census) -> bool:
        words = census.present - census.numbers
        if not words:
            return self._strict or not census.codes
        if census.numbers < words:
            return False
        if self._strict or words <= max(2, census.present // 10):
            return True  # and reading it will name the cell
        cell = self._first(name, source, "NOT regexp_full_match(bare, $number)", number="|".join(NUMBER.values()))
        self.warnings.append(
            f"At {cell} is text, like {words - 1:,} more cells among {census.numbers:,} numbers, so the column is read "
            "as text. If such cells mean that a value is missing, add them to missing_values."
        )
        return False

    def _decimal_of(self, name: str, source: str, census: _Census, shown: set[str], usual: str | None) -> str:
        """By the column's own cells; else by the other columns'; else by what is usual in such a file."""
        if census.as_point != census.as_comma:
            return "." if census.as_point > census.as_comma else ","
        if not census.both_with_comma and not census.both_with_point:
            return "."
        if len(shown) == 1:
            return next(iter(shown))
        if not census.both_with_comma and (
            usual or (census.both_with_point == census.numbers and not self._thousands_mark)
        ):
            return "."
        cell = self._first(name, source, "regexp_matches(bare, '[.,]')")
        if mark := self._thousands_mark:
            self.warnings.append(
                f"At {cell} is read with a thousands separator; set decimal to {mark} if it is a fraction."
            )
            return "." if mark == "," else ","
        raise InvalidInput(
            f"{cell} could have a decimal mark or a thousands separator; set decimal to . or ,", "decimal"
        )

    def _numbers(self, name: str, source: str, census: _Census, decimal: str) -> Column:
        if (census.as_point if decimal == "." else census.as_comma) < census.present:
            cell = self._first(name, source, "NOT regexp_full_match(bare, $number)", number=NUMBER[decimal])
            fixes = (
                "correct it or make it null"
                if self._strict
                else f"correct it, add it to missing_values, or set types={name}:text"
            )
            raise InvalidInput(f"{cell} is text among numbers; {fixes}", "data")
        if census.signs:
            self.warnings.append(f"Currency or percent signs in {name!r} are dropped: 12% is read as 12.")
        separators = ",." if decimal == "," else ".,"
        value = f"coalesce(translate(bare, '{separators}''’ ', '.')::DOUBLE, 'NaN')"
        converting = f"SELECT {value} AS value FROM {self._cells(source)}"
        values = self._engine.execute(converting, {"marks": self._marks}).fetchnumpy()["value"]
        return number_column(np.asarray(values), name, self._place, self._options)

    def _categories(self, source: str) -> Column:
        self._engine.execute(f"SELECT cell, missing FROM {self._cells(source)}", {"marks": self._marks})
        codes, levels, marks = np.empty(self._rows, np.int32), dict[str, int](), {"": -1}
        for start in range(0, self._rows, 10_000):
            codes[start : start + 10_000] = [
                marks.setdefault(cell, -1 - len(marks)) if missing else levels.setdefault(cell, len(levels))
                for cell, missing in self._engine.fetchmany(10_000)
            ]
        return Column(codes, list(levels), list(marks))
