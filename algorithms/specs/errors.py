from collections.abc import Iterable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

_LISTED = 40


class InvalidInput(ValueError):
    """Something the user can mend. The message names the cause and the fix; `field` is its place in the request."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.errors = [{"field": field, "message": message}] if field else []

    @classmethod
    def from_errors(cls, errors: Iterable[Any], within: str = "") -> InvalidInput:
        """From pydantic's list of errors. The offending values are left out: they can be a whole table."""
        found = [
            {
                "field": ".".join(str(part) for part in (within, *error["loc"]) if part != ""),
                "message": error["msg"].removeprefix("Value error, "),
            }
            for error in list(errors)[:10]
        ]
        invalid = cls("; ".join(f"{each['field']}: {each['message']}".removeprefix(": ") for each in found))
        invalid.errors = found
        return invalid


class Malformed(InvalidInput):
    """Text that breaks its format's grammar."""


class Unsupported(InvalidInput):
    """A file of a kind that holds no table."""


class TooLarge(InvalidInput):
    """Input past a limit. The message names the setting."""


def listing(names: Iterable[object]) -> str:
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - _LISTED} more" if len(texts) > _LISTED else ""
    return ", ".join(texts[:_LISTED]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


class Strict(BaseModel):
    """A part of a request. It takes no unknown name, and no value of another type, such as `true` for a number."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _list_valid_names(cls, given: Any) -> Any:
        if isinstance(given, dict) and (unknown := [name for name in given if name not in cls.model_fields]):
            valid = listing(cls.model_fields) or "none"
            raise ValueError(f"unknown name {listing(map(repr, unknown))}; the valid names are: {valid}")
        return given

    @classmethod
    def parse(cls, given: Any, within: str = "") -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as invalid:
            raise InvalidInput.from_errors(invalid.errors(include_input=False), within) from None
