"""What every reader takes and gives."""

import codecs
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from kume.algorithms.specs.errors import InvalidInput, listing
from kume.algorithms.specs.table import Column

Format = Literal["csv", "tsv", "json", "jsonl", "xlsx", "parquet", "npy"]
WHITESPACE = "whitespace"

# Says where a row is in the user's terms, such as "line 7".
Place = Callable[[int], str]

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": WHITESPACE, " ": WHITESPACE}


class ReadOptions(BaseModel):
    """Each overrides what would be worked out from the file."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    format: Format | None = None
    encoding: str | None = None
    """Such as `utf-8`, `utf-16`, `cp1252` or `cp1254`."""
    delimiter: str | None = None
    """One character, or `tab` or `whitespace`."""
    decimal: Literal[".", ","] | None = None
    thousands: Literal[",", ".", " ", "'"] | None = None
    header: bool | None = None
    """Whether the first row, after any skipped, names the columns."""
    skip_rows: Annotated[int, Field(ge=0, le=10**9)] | None = None
    """Lines to skip at the top."""
    skip_footer: Annotated[int, Field(ge=0, le=1000)] | None = None
    """Rows to skip at the bottom. 0 keeps a row that looks like totals."""
    missing_values: list[str] = []
    """More marks for a missing value, such as `-200`. Repeat the option, or separate them with commas."""
    types: list[str] = []
    """Such as `zip:category`: a column's name, and `number`, `category`, `datetime` or `text`."""
    sheet: str | None = None
    """A workbook's sheet, by name or by position from 1. By default, the first with a number in it."""

    @classmethod
    def parse(cls, given: dict[str, Any]) -> Self:
        """From Python, where a list may also be given as its one item."""
        if unknown := [name for name in given if name not in cls.model_fields]:
            valid = listing(cls.model_fields)
            raise InvalidInput(f"unknown reading option {unknown[0]!r}; the valid ones are: {valid}", "reading")
        listed = {
            name: [str(each) for each in (value if isinstance(value, list) else [value])]
            for name, value in given.items()
            if name in ("missing_values", "types")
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

    @field_validator("missing_values", "types")
    @classmethod
    def _split_at_commas(cls, texts: list[str]) -> list[str]:
        return [part.strip() for text in texts for part in text.split(",")]


@dataclass
class Reading:
    names: list[str]
    columns: list[Column]
    read_as: dict[str, Any]
    all_features: bool = False  # bare rows of values: nothing in them is an id or a note
    warnings: list[str] = field(default_factory=list)
    is_complete: bool = False  # known to have no missing cell


def by_row(row: int) -> str:
    return f"row {row}"


def column_names(given: list[str]) -> list[str]:
    """Names the unnamed by position, and numbers repeats."""
    names: dict[str, None] = {}
    for position, text in enumerate(given, 1):
        name = stem = " ".join(text.split()) or f"column_{position}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{stem}_{copy}"
        names[name] = None
    return list(names)
