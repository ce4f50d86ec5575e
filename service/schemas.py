"""The parts of bodies that every resource shares."""

from kume.algorithms.specs.result import Documented

NAME_LENGTH = 500


class FieldError(Documented):
    field: str
    message: str


class ProblemBody(Documented):
    type: str
    title: str
    status: int
    detail: str
    """The cause and the fix."""
    errors: list[FieldError]


class Page[Item](Documented):
    items: list[Item]
    next_cursor: str | None
