"""The options of reading. Each can say what would otherwise be worked out from the input."""

import codecs
import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from kume.algorithms.specs.errors import InvalidInput, listing
from kume.algorithms.specs.table import ColumnType

Format = Literal[
    "csv", "tsv", "json", "jsonl", "geojson", "arff", "xlsx", "xlsb", "xls", "ods", "parquet", "arrow", "npy"
]
WHITESPACE = "whitespace"

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": WHITESPACE, " ": WHITESPACE}


class ReadOptions(BaseModel):
    """Each overrides what would be worked out from the file."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    format: Format | None = None
    """Of the table itself, if the file is compressed. `arrow` includes Feather."""
    member: str | None = None
    """The file to read in a zip or tar archive, or the array in an .npz."""
    encoding: str | None = None
    """Such as `utf-8`, `utf-16` or `cp1252`."""
    delimiter: str | None = None
    """One character, or `tab` or `whitespace`."""
    quote: Literal["double", "backslash", "none"] | None = None
    """How a quote is written inside a quoted cell; or `none`, if quotes are ordinary characters."""
    decimal: Literal[".", ","] | None = None
    thousands: Literal[",", ".", " ", "'"] | None = None
    header: bool | None = None
    """Whether the first row, after any skipped, names the columns."""
    skip_rows: Annotated[int, Field(ge=0, le=10**9)] | None = None
    """Lines to skip at the top."""
    skip_after_header: Annotated[int, Field(ge=0, le=1000)] | None = None
    """Rows to skip below the header, such as units."""
    skip_footer: Annotated[int, Field(ge=0, le=1000)] | None = None
    """Rows to skip at the bottom. 0 keeps a row that looks like totals."""
    row_names: bool | None = None
    """Whether the first column labels the rows, as a saved index does."""
    missing_values: list[str] = []
    """More marks for a missing value, such as `-200`. Repeat the option, or separate them with commas."""
    not_missing: list[str] = []
    """Marks that are values here, such as `NA` for North America or a true `-999`."""
    day_first: bool | None = None
    """Whether 01/02/2024 is in February."""
    types: list[str] = []
    """Such as `zip:category`: a column's name, and `number`, `category`, `datetime`, `text` or `vector`."""
    sheet: str | None = None
    """A workbook's sheet, by name or by position from 1. By default, the first with a number in it."""
    orient: Literal["columns", "index"] | None = None
    """Whether the outer keys of a JSON object of objects name the columns or the rows, as in pandas' `to_json`."""
    vector: bool | None = None
    """Whether an array's rows are one column of vectors. By default, they are if it has more than 64 columns."""

    @property
    def mark(self) -> str | None:
        """The decimal mark, if either option says."""
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")

    @classmethod
    def parse(cls, given: dict[str, Any]) -> Self:
        """From Python, where a list may also be given as its one item."""
        if unknown := [name for name in given if name not in cls.model_fields]:
            valid = listing(cls.model_fields)
            raise InvalidInput(f"unknown reading option {unknown[0]!r}; the valid ones are: {valid}", "reading")
        listed = {
            name: [str(each) for each in (value if isinstance(value, list) else [value])]
            for name, value in given.items()
            if name in ("missing_values", "not_missing", "types")
        }
        try:
            return cls.model_validate(given | listed)
        except ValidationError as invalid:
            raise InvalidInput.from_errors(invalid.errors(include_input=False), "reading") from None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name), codecs.getincrementaldecoder(name)
        except LookupError, ValueError:
            raise ValueError("is not a known text encoding; try utf-8, utf-16, cp1252 or cp1254") from None
        return name

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, text: str) -> str:
        text = _DELIMITER_NAMES.get(text, text)
        if text != WHITESPACE and (len(text) != 1 or text in '"\r\n\0'):
            raise ValueError("must be one character, or tab or whitespace")
        return text


def declared_types(options: ReadOptions, names: list[str]) -> dict[str, ColumnType]:
    kinds = {kind: kind for kind in get_args(ColumnType)}
    known, declared = {name.casefold(): name for name in names}, {}
    # A comma parts two entries only after a type, since a name may hold one.
    entries = (
        each for text in options.types for each in re.findall(rf"(.*?:\s*(?:{'|'.join(kinds)})\s*|.+)(?:,|$)", text)
    )
    for entry in entries:
        name, _, kind = (part.strip() for part in entry.rpartition(":"))
        if kind not in kinds or name.casefold() not in known:
            raise InvalidInput(
                f"{entry!r} must be NAME:TYPE, with a name from {listing(names)} and a type from {listing(kinds)}",
                "types",
            )
        declared[name if name in names else known[name.casefold()]] = kinds[kind]
    return declared
