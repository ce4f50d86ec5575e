from typing import Annotated, Any, Literal

from pydantic import Field

from kume.algorithms.specs.algorithm import (
    EUCLIDEAN_METRICS,
    Algorithm,
    Count,
    Estimate,
    Params,
    Positive,
    ScaledDefault,
    Shape,
    TreeCut,
    WithK,
)
from kume.algorithms.specs.graph import neighbor_search

Share = Annotated[float, Field(ge=0, le=1)]
ON_SQUARES = ("centroid", "median", "ward")


class AgglomerativeParams(TreeCut):
    linkage: Literal["single", "complete", "average", "weighted", "centroid", "median", "ward", "flexible"] = "ward"
    """The distance between clusters. `centroid`, `median` and `ward` need Euclidean distances."""
    alpha: Share = 0.625
    """For `flexible`: i and j merged lie from k at alpha (dₖᵢ + dₖⱼ) + beta dᵢⱼ + gamma abs(dₖᵢ − dₖⱼ)."""
    beta: Annotated[float, Field(ge=-1, le=1)] = -0.25
    """For `flexible`."""
    gamma: Annotated[float, Field(ge=-1, le=1)] = 0
    """For `flexible`."""

    def euclidean_only(self) -> str | None:
        return f"{self.linkage} linkage (unlike single, complete or average)" if self.linkage in ON_SQUARES else None


class GenieParams(TreeCut):
    gini_threshold: Share = 0.3
    """While cluster sizes are more unequal than this, a smallest cluster must merge. At 1, this is single linkage."""


class CureParams(TreeCut):
    representatives: Annotated[int, Field(ge=1, le=10_000)] = 10
    """Well-scattered rows that stand for a cluster."""
    shrink: Share = 0.3
    """How far they move towards its mean."""


class BirchParams(ScaledDefault):
    threshold: Positive | None = None
    """The largest radius of a subcluster. By default a quarter of the data's radius, or less if `k` needs more."""
    branching: Annotated[int, Field(ge=2, le=1000)] = 50
    """The most entries in a node."""
    k: Count | None = None
    """Merges the subclusters into this many by Ward's method. Without it, they are the clusters."""


class RockParams(WithK):
    theta: Annotated[float, Field(ge=0, le=0.999)] = 0.5
    """Two rows are neighbours if their Jaccard similarity is at least this."""


def _all_pairs(shape: Shape, _: Params) -> Estimate:
    return Estimate(30.0 * shape.rows**2 * shape.features, shape.rows * (32 * shape.features + 200))


def _matrix(shape: Shape, _: Params) -> Estimate:
    return Estimate(4.0 * shape.rows**2 * shape.features, 8.2 * shape.rows**2 + 24 * shape.rows * shape.features)


def _by_linkage(shape: Shape, params: AgglomerativeParams) -> Estimate:
    if params.linkage in ("single", "ward"):
        return neighbor_search(shape, params)
    return _all_pairs(shape, params) if params.linkage in ON_SQUARES else _matrix(shape, params)


def _two_matrices(shape: Shape, params: Params) -> Estimate:
    flops, memory = _matrix(shape, params)
    return Estimate(flops, memory + 8 * shape.features**2)


def _one_pass(shape: Shape, _: Params) -> Estimate:
    return Estimate(1000.0 * shape.rows * shape.features, shape.rows * (56 * shape.features + 100))


_TREE: dict[str, Any] = {"family": "hierarchical", "cut_params": ("k", "threshold")}
_ORDERED: dict[str, Any] = {"invariances": ("unit", "offset")}
_COORDINATES: dict[str, Any] = {"metrics": EUCLIDEAN_METRICS, "takes_matrices": False}

HIERARCHICAL = [
    Algorithm(
        name="agglomerative",
        rule="Merges the two closest clusters, again and again.",
        source="Johnson 1967; Lance and Williams 1967; Ward 1963",
        complexity="O(n log n) for single and Ward in low dimension, else O(n² d); O(n²) memory for complete, "
        "average, weighted and flexible",
        module="kume.algorithms.hierarchical.agglomerative",
        takes_weights=True,
        params=AgglomerativeParams,
        estimate=_by_linkage,
        lighter="ward linkage, or genie",
        **_TREE | _ORDERED,
    ),
    Algorithm(
        name="genie",
        rule="Merges along the spanning tree, shortest edge first, but keeps cluster sizes from growing too unequal.",
        source="Gagolewski, Bartoszuk and Cena 2016",
        complexity="that of the spanning tree",
        module="kume.algorithms.hierarchical.genie",
        takes_weights=True,
        params=GenieParams,
        estimate=neighbor_search,
        **_TREE,
    ),
    Algorithm(
        name="diana",
        rule="Splits the widest cluster by growing a splinter group from its most remote row.",
        source="Macnaughton-Smith and others 1964; Kaufman and Rousseeuw 1990",
        complexity="O(n² d) a level, in linear memory",
        module="kume.algorithms.hierarchical.diana",
        takes_weights=True,
        params=TreeCut,
        estimate=_all_pairs,
        **_TREE | _ORDERED,
    ),
    Algorithm(
        name="cure",
        rule="Merges the clusters whose representatives, scattered and then shrunk towards the mean, are closest.",
        source="Guha, Rastogi and Shim 1998",
        complexity="O(n² d), in linear memory",
        module="kume.algorithms.hierarchical.cure",
        takes_weights=True,
        params=CureParams,
        estimate=_all_pairs,
        **_TREE | _ORDERED | _COORDINATES,
    ),
    Algorithm(
        name="monothetic",
        family="hierarchical",
        rule="Splits on one feature at a time: where squared error falls most, or on binary data by association.",
        source="Williams and Lambert 1959; Chavent 1998",
        complexity="O(n d (log n + d k))",
        module="kume.algorithms.hierarchical.monothetic",
        takes_weights=True,
        params=WithK,
        estimate=_one_pass,
        metrics=("euclidean",),
        takes_matrices=False,
        **_ORDERED,
    ),
    Algorithm(
        name="birch",
        family="hierarchical",
        rule="Summarises the rows in one pass as a tree of small subclusters; a row goes to the nearest.",
        source="Zhang, Ramakrishnan and Livny 1996",
        complexity="O(n d log n), and O(n d) for each subcluster",
        module="kume.algorithms.hierarchical.birch",
        takes_weights=True,
        params=BirchParams,
        estimate=_one_pass,
        more_clusters="lower params.threshold",
        fewer_clusters="raise params.threshold, or set params.k,",
        **_ORDERED | _COORDINATES,
    ),
    Algorithm(
        name="rock",
        family="hierarchical",
        rule="Merges the clusters of categorical rows that share the most neighbours, for their size.",
        source="Guha, Rastogi and Shim 1999",
        complexity="O(n³ / 64) time, and O(n²) memory",
        module="kume.algorithms.hierarchical.rock",
        params=RockParams,
        estimate=_matrix,
        metrics=("jaccard",),
        takes_matrices=False,
        reads_items=True,
        lighter="clara with the jaccard metric",
        **_ORDERED,
    ),
    Algorithm(
        name="bond_energy",
        family="hierarchical",
        rule="Reorders a non-negative table so that large cells adjoin, and cuts the weakest bonds between rows.",
        source="McCormick, Schweitzer and White 1972",
        complexity="O(n² d) time, and O(n²) memory",
        module="kume.algorithms.hierarchical.bond_energy",
        params=WithK,
        estimate=_two_matrices,
        cut_params=("k",),
        metrics=("euclidean",),
        takes_matrices=False,
        invariances=("unit",),
    ),
]
