"""The bodies of a job's request and answers."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from kume.algorithms.specs.errors import Strict
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.result import Documented, Result
from kume.service.schemas import NAME_LENGTH, ProblemBody
from kume.store.models import Status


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
