"""The description of one algorithm, from which validation, docs, sweeps and the contract tests all follow."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple, get_args

from pydantic import Field

from algorithms.specs.errors import Strict
from algorithms.specs.recipe import MetricName

Invariance = Literal["unit", "offset", "row_order"]

ANY_METRIC: tuple[MetricName, ...] = get_args(MetricName)
EUCLIDEAN_METRICS: tuple[MetricName, ...] = ("euclidean", "mahalanobis")
ALL_INVARIANCES: tuple[Invariance, ...] = get_args(Invariance)

Count = Annotated[int, Field(ge=1, le=10**8)]
Positive = Annotated[float, Field(gt=0, le=1e200)]
NonNegative = Annotated[float, Field(ge=0, le=1e200)]


class Shape(NamedTuple):
    rows: int
    features: int


class Estimate(NamedTuple):
    """Rough orders of magnitude, known before a job starts."""

    flops: float
    memory_bytes: float


class Params(Strict):
    def check(self, shape: Shape) -> None:
        """Refuses what the size of the data alone rules out."""


class WithK(Params):
    k: Count
    """The number of clusters."""


@dataclass(frozen=True, kw_only=True)
class Algorithm:
    """`module` defines `build(problem, params)`. With `cut_params`, it also defines `cut(built, params)`, which alone
    may read those parameters; otherwise `build` gives the clustering itself."""

    name: str
    family: Literal["graph", "partitional", "hierarchical", "density", "automatic"]
    rule: str
    source: str
    complexity: str
    module: str
    params: type[Params]
    estimate: Callable[[Shape, Any], Estimate]
    cut_params: tuple[str, ...] = ()
    metrics: tuple[MetricName, ...] = ANY_METRIC
    takes_matrices: bool = True
    invariances: tuple[Invariance, ...] = ALL_INVARIANCES
    sweep: dict[str, list[Any]] = field(default_factory=lambda: {"k": list(range(2, 11))})
    more_clusters: str = "raise params.k"
    fewer_clusters: str = "lower params.k"
    refuse: Callable[[Shape], None] = lambda _: None  # raises for prepared data of a shape that is hopeless
    needs_euclidean_matrix: bool = False
    lighter: str = "kmeans"  # what to suggest when this one would not fit in memory

    @property
    def needs_k(self) -> bool:
        return "k" in self.params.model_fields and self.params.model_fields["k"].is_required()
