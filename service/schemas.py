"""The bodies of requests and answers, beyond the recipe and the result."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from kume.algorithms.specs.errors import Strict
from kume.algorithms.specs.recipe import Kind, MetricName, Recipe
from kume.algorithms.specs.result import Documented, Result
from kume.algorithms.specs.table import ColumnInfo
from kume.store.models import Status

NAME_LENGTH = 500


class NewRows(Strict):
    data: list[Any] | None = None
    """Rows: lists, objects, or plain numbers for one column. They are stored as a dataset."""
    dataset: str | None = None
    """A dataset's id or built-in name, in place of `data`."""
    name: Annotated[str, Field(max_length=NAME_LENGTH)] | None = None
    """Free text."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.data is None) == (self.dataset is None):
            raise ValueError("give either data, with the rows, or dataset, with an id or a built-in name")
        return self


class JobRequest(NewRows, Recipe):
    pass


class PredictRequest(NewRows):
    truth: str | list[Any] | None = None
    """Known classes to score against: a column name, or one label a row."""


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


class Job(Documented):
    id: str
    name: str | None
    status: Status
    progress: float
    """From 0 to 1."""
    compiling: bool
    """True while the job waits for code to compile, which happens once for each algorithm."""
    algorithm: str
    params: dict[str, Any]
    dataset: str
    fitted_job: str | None
    """For a prediction, the job whose clusters it uses."""
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    error: ProblemBody | None
    notice: str | None = None
    """Present if the job is queued and no worker is alive."""


class EndedJob(Job):
    result: Result | None = None
    """Present if the job succeeded."""


class Dataset(Documented):
    id: str
    name: str | None
    kind: Kind
    rows: int
    columns: list[ColumnInfo]
    truth: str | None
    """The column that jobs score against unless they name another."""
    read_as: dict[str, Any]
    warnings: list[str]
    built_in: bool
    created_at: datetime


class AlgorithmInfo(Documented):
    name: str
    family: str
    rule: str
    source: str
    complexity: str
    inputs: list[Kind]
    metrics: list[MetricName]
    invariances: list[str]
    """Changes to the data that leave the partition as it was, under default parameters."""
    sweep: dict[str, list[Any]]
    params_schema: dict[str, Any] = Field(alias="schema")
    """The JSON Schema of `params`."""


class Page[Item](Documented):
    items: list[Item]
    next_cursor: str | None


class Health(Documented):
    status: str
    workers: int | None
    """Those heard from within a lease."""
