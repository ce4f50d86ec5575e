"""The bodies of a comparison's request and answers."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from kume.algorithms.comparison.study import Study
from kume.algorithms.specs.result import Cost, Documented, Scores
from kume.service.schemas import NAME_LENGTH, ProblemBody
from kume.store.models import Status


class ComparisonRequest(Study):
    datasets: Annotated[list[str], Field(min_length=1)] | None = None
    """Ids or built-in names."""
    jobs: Annotated[list[str], Field(min_length=1)] | None = None
    """Compares these earlier jobs, in place of everything above."""
    name: Annotated[str, Field(max_length=NAME_LENGTH)] | None = None

    @model_validator(mode="after")
    def _datasets_or_jobs(self) -> Self:
        if self.model_fields_set - {"jobs", "name"} if self.jobs else not self.datasets:
            raise ValueError("give either datasets, with what to run on them, or jobs alone")
        return self


class Comparison(Documented):
    id: str
    name: str | None
    status: Status
    """`succeeded` once every run has ended, if any run succeeded."""
    progress: float
    runs: int
    runs_ended: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Run(Documented):
    job_id: str
    dataset: str
    algorithm: str
    params: dict[str, Any]
    """With defaults resolved, once the run has succeeded."""
    snr_db: float | None
    repeat: int | None
    seed: int
    status: Status
    error: ProblemBody | None
    n_clusters: int | None
    n_noise: int | None
    scores: Scores | None
    robustness: float | None
    """A noisy run's adjusted Rand index against its clean run. Null if that found no structure to keep."""
    cost: Cost | None


class Robustness(Documented):
    snr_db: float
    mean: float
    sd: float
    min: float
    max: float
    runs: int


class StableRange(Documented):
    parameter: str
    low: float
    high: float
    n_clusters: int
    settings: int


class AlgorithmSummary(Documented):
    """One algorithm's best clean setting on one dataset."""

    dataset: str
    algorithm: str
    job_id: str
    params: dict[str, Any]
    n_clusters: int
    scores: Scores
    cost: Cost
    robustness: list[Robustness]
    stable_range: StableRange | None
    """The most consecutive values of a parameter that give the same number of clusters, other than a trivial one."""


class Agreement(Documented):
    dataset: str
    job_ids: list[str]
    adjusted_rand: list[list[float]]


class Recommendation(Documented):
    dataset: str
    job_id: str
    reason: str
    pareto: list[str]
    """The clean runs that no other beats on both quality and flops, cheapest first."""


class ComparisonResult(Documented):
    comparison_id: str
    status: Status
    runs: list[Run]
    summary: list[AlgorithmSummary]
    agreement: list[Agreement]
    recommendations: list[Recommendation]


class EndedComparison(Comparison):
    result: ComparisonResult
