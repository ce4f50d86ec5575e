"""Everything that decides a job's answer, apart from the data."""

from typing import Annotated, Any, Literal

from pydantic import Field

from kume.algorithms.specs.errors import Strict

Kind = Literal["table", "distances", "similarities"]
MetricName = Literal[
    "euclidean",
    "manhattan",
    "chebyshev",
    "minkowski",
    "mahalanobis",
    "hamming",
    "jaccard",
    "cosine",
    "haversine",
    "gower",
]
MATCHING_METRICS = ("hamming", "jaccard")  # they ask whether values are the same, and not how far apart
CATEGORY_METRICS = (*MATCHING_METRICS, "gower")
Decibels = Annotated[float, Field(ge=-100, le=300)]


class Preprocess(Strict):
    """Applied in the order of these fields."""

    missing: Literal["drop", "median", "error"] = "drop"
    """What becomes of a row with a missing feature. `median` gives a category its commonest value."""
    log: list[str] = []
    """Columns to replace with log(1 + x)."""
    snr_db: Decibels | None = None
    """Adds seeded Gaussian noise to each number column, at this signal-to-noise ratio in decibels."""
    scale: Literal["none", "standard", "minmax", "robust"] = "none"
    """Divides each number column by its standard deviation, its range or its interquartile range."""
    components: Annotated[list[Annotated[int, Field(ge=1)]], Field(min_length=1)] | None = None
    """Principal components to keep, counted from 1."""


class DataChoices(Strict):
    """Which columns are clustered, and how they are prepared and compared."""

    features: Annotated[list[str], Field(min_length=1)] | None = None
    """Column names. By default, the dataset's own choice, less `truth` and `weights`. With `gower`, `hamming` or
    `jaccard` the categories join it, and `haversine` takes the latitude and longitude."""
    truth: str | list[Any] | None = None
    """Known classes to score against: a column name, or one label a row."""
    weights: str | list[Any] | None = None
    """How much each row counts: a column name, or one number a row. A whole weight equals that many copies."""
    metric: MetricName = "euclidean"
    minkowski_p: Annotated[float, Field(ge=1, le=16)] | None = None
    """The power of the `minkowski` metric."""
    preprocess: Preprocess = Preprocess()
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """Decides every random choice."""


class Recipe(DataChoices):
    algorithm: str = "auto"
    """A name from `GET /algorithms`."""
    params: dict[str, Any] = {}
    """The algorithm's parameters."""
    kind: Kind = "table"
    """What `data` holds. It is never guessed from the shape."""
    min_cluster_size: Annotated[int, Field(ge=1, le=10**9)] = 1
    """Smaller clusters become noise."""

    def columns(self) -> list[str]:
        """The columns that a resolved recipe reads."""
        return [*(self.features or []), *(each for each in (self.truth, self.weights) if isinstance(each, str))]
