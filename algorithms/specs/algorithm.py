"""The description of one algorithm, from which validation, docs, sweeps and the contract tests all follow."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import Field, model_validator

from kume.algorithms.specs.errors import Strict
from kume.algorithms.specs.recipe import MetricName

Invariance = Literal["unit", "offset", "row_order"]

ANY_METRIC: tuple[MetricName, ...] = get_args(MetricName)
EUCLIDEAN_METRICS: tuple[MetricName, ...] = ("euclidean", "mahalanobis")
ALL_INVARIANCES: tuple[Invariance, ...] = get_args(Invariance)

Iterations = Annotated[int, Field(ge=1, le=10**6)]
NeighborCount = Annotated[int, Field(ge=1, le=1000)]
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
    def euclidean_only(self) -> str | None:
        """Names the choice among these parameters, if any, that is defined only for Euclidean distances."""
        return None

    def check(self, shape: Shape) -> None:
        """Refuses what the size of the data alone rules out."""


class WithK(Params):
    k: Count
    """The number of clusters."""


class TreeCut(Params):
    k: Count | None = None
    """The number of clusters. Give this or `threshold`."""
    threshold: NonNegative | None = None
    """Merging stops at the first merge above this height."""

    @model_validator(mode="after")
    def _one_way_to_cut(self) -> Self:
        if (self.k is None) == (self.threshold is None):
            raise ValueError("give either k or threshold")
        return self


class ScaledDefault(Params):
    default_factor: Annotated[float, Field(ge=1e-6, le=1e6)] = 1
    """Multiplies the default that comes from the data, so that one sweep suits data of any scale."""


@dataclass(frozen=True, kw_only=True)
class Algorithm:
    """`module` defines `build(problem, params)`. With `cut_params`, it also defines `cut(built, params)`, which alone
    may read those parameters; otherwise `build` gives the clustering itself. One that `runs_others` defines a
    `Build` of its own instead."""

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
    takes_weights: bool = False
    invariances: tuple[Invariance, ...] = ALL_INVARIANCES
    sweep: dict[str, list[Any]] = field(default_factory=lambda: {"k": list(range(2, 11))})
    more_clusters: str = "raise params.k"
    fewer_clusters: str = "lower params.k"
    less_noise: str | None = None  # if that is not the way to fewer clusters
    refuse: Callable[[Shape], None] = lambda _: None  # raises for prepared data of a shape that is hopeless
    reads_items: bool = False  # every feature is a category, a missing cell is no item, and the metric is Jaccard's
    needs_euclidean_matrix: bool = False
    runs_others: bool = False
    lighter: str = "kmeans"  # what to suggest when this one would not fit in memory

    @property
    def needs_k(self) -> bool:
        return issubclass(self.params, WithK | TreeCut)
