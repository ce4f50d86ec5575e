"""What every reader takes and gives."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from algorithms.specs.table import Column

Format = Literal["csv", "json", "npy"]


class ReadOptions(BaseModel):
    """Each overrides what would be worked out from the file."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    format: Format | None = None
    header: bool | None = None
    """Whether the first row names the columns."""


@dataclass
class Reading:
    names: list[str]
    columns: list[Column]
    read_as: dict[str, Any]
    all_features: bool = False  # bare rows of values: nothing in them is an id or a note
    warnings: list[str] = field(default_factory=list)


def column_names(given: list[str]) -> list[str]:
    """Names the unnamed by position, and numbers repeats."""
    names: dict[str, None] = {}
    for position, text in enumerate(given, 1):
        name = stem = text.strip() or f"column_{position}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{stem}_{copy}"
        names[name] = None
    return list(names)
