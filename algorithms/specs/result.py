"""What a finished job reports."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict

from kume.algorithms.specs.recipe import MetricName, Preprocess

NOISE = -1
DROPPED = -2  # in the stored array; JSON has null
COPHENETIC_ROWS = 3000  # the most for which that matrix is served


def _int_if_whole(weight: float) -> int | float:
    return int(weight) if weight.is_integer() and weight <= 2**53 else weight  # larger floats only look whole


TotalWeight = Annotated[int | float, AfterValidator(_int_if_whole)]


class Documented(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Keyed(Documented):
    """Read as `cost.flops`, or as in the JSON, `cost["flops"]`."""

    def __getitem__(self, name: str) -> Any:
        return dict(self)[name]


class Cost(Keyed):
    """The algorithm alone: not loading, preparing, compiling or scoring."""

    flops: int
    flops_exact: bool
    """False if part of the work ran in a library and was estimated."""
    wall_seconds: float
    cpu_seconds: float
    peak_memory_bytes: int
    """The most memory allocated at once, above the input."""
    peak_rss_bytes: int
    """The rise in the process's resident size."""
    threads: int


class Scores(Keyed):
    """A score is null where it is undefined."""

    silhouette: float | None = None
    silhouette_sample_size: int | None = None
    """The rows that the silhouette was estimated from; null if it is exact."""
    davies_bouldin: float | None = None
    calinski_harabasz: float | None = None
    dbcv: float | None = None
    dbcv_sample_size: int | None = None
    plausibility: float | None = None
    """The adjusted Rand index that the judge of `auto` expects this partition to have with unknown classes."""
    adjusted_rand: float | None = None
    normalized_mutual_info: float | None = None
    adjusted_mutual_info: float | None = None
    purity: float | None = None


class Confusion(Keyed):
    """Rows, or their total weight, by class and cluster, for the 100 largest of each. Noise is the last cluster."""

    classes: list[str]
    clusters: list[int]
    counts: list[list[TotalWeight]]
    """One list a class."""


class Cluster(Keyed):
    """An algorithm may add fields of its own, such as `squared_error`."""

    model_config = ConfigDict(extra="allow")

    label: int
    size: TotalWeight
    """Its number of rows, or their total weight."""
    center: list[float | str | None] | None
    """For each feature, the mean in the original units, or the commonest category. A vector gives one number for each
    dimension, and a date is ISO text. Null for a matrix."""
    typical_row: int | None
    """The row nearest the mean; or the medoid, under a metric that has no means."""
    boundary_rows: list[int]
    """Up to 16 corners of the convex hull; or, under such a metric, the rows farthest from the rest."""
    rule: str | None
    """Null for a matrix, for a single cluster, and for a cluster that a small tree cannot single out."""


class Summary(Documented):
    """A result without its labels."""

    job_id: str = ""
    algorithm: str
    params: dict[str, Any]
    """Every value used, with defaults resolved."""
    features: list[str]
    dimensions: dict[str, int] = {}
    """Of each feature that is a vector."""
    metric: MetricName
    minkowski_p: float | None
    preprocess: Preprocess
    min_cluster_size: int
    n_clusters: int
    n_noise: int
    """A number of rows, whatever their weights, as is `n_dropped`."""
    n_dropped: int
    clusters: list[Cluster]
    """The 100 largest, in order of label."""
    rule_agreement: float | None
    """The share of those clusters' rows, by weight, that the rules put in the right one."""
    model: dict[str, Any]
    """Particular to the algorithm."""
    scores: Scores
    confusion: Confusion | None
    """Present if there is a truth."""
    cost: Cost
    arrays: list[str]
    """Names for `GET /jobs/{id}/arrays/{name}`."""
    warnings: list[str]
    provenance: dict[str, Any]


class Result(Summary):
    labels: list[int | None]
    """One for each input row. Clusters count from 0 by first appearance, noise is −1, and a dropped row is null."""
