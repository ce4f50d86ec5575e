import math
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field

from kume.algorithms.specs.algorithm import (
    EUCLIDEAN_METRICS,
    Algorithm,
    Estimate,
    NeighborCount,
    NonNegative,
    Params,
    Positive,
    ScaledDefault,
    Shape,
)
from kume.algorithms.specs.errors import InvalidInput

Cut = Literal["zahn", "urquhart", "local", "length"]

_MOST_SIMPLICES = 1e7


class GraphParams(Params):
    cut: Cut = "local"
    """The rule that removes edges."""
    threshold: NonNegative | None = None
    """The rule's factor. By default 3 for `zahn`, 4 for `urquhart`, and for `local` 0.6, or more in high dimension.
    For `length`, a distance: by default the mean distance to the 10th neighbour."""
    neighbors: NeighborCount = 20
    """For `local`: a point's scale is its distance to this neighbour."""
    depth: Annotated[int, Field(ge=1, le=10)] = 3
    """For `zahn`: an edge is compared with the edges within this many steps."""
    deviations: NonNegative = 3.0
    """For `zahn`: the standard deviations by which an edge must exceed their mean."""


class NearestNeighborParams(ScaledDefault):
    threshold: NonNegative | None = None
    """A row farther than this from every earlier row opens a cluster. By default, the mean of those distances plus
    three standard deviations."""


class MutualNeighborhoodParams(Params):
    neighbors: NeighborCount = 10
    """Only points that are among each other's this many nearest can join."""
    threshold: NonNegative | None = None
    """The largest sum of two ranks that joins a pair. By default twice `neighbors`, which joins every mutual pair."""


class SupportVectorParams(ScaledDefault):
    q: Positive | None = None
    """The kernel is exp(−q d²). By default 0.5 / r², where r is the median distance to the √n-th neighbour, or to
    the (n / 100)-th if that is farther."""
    outlier_fraction: Annotated[float, Field(ge=1e-9, le=0.999)] = 0.5
    """At most this share of the rows may lie outside the contours."""
    outliers: Literal["nearest", "noise"] = "nearest"
    """Whether a row outside the contours joins the nearest cluster, or is noise."""


def search_flops(shape: Shape) -> float:
    """A neighbour search for every row: the tree prunes less with each dimension, until it is a scan."""
    visited = min(shape.rows, 40 * 1.8 ** min(shape.features, 40) + 4 * math.log2(shape.rows + 1))
    return 3.0 * shape.rows * shape.features * visited


def neighbor_search(shape: Shape, params: Params) -> Estimate:
    listed = max(10, getattr(params, "neighbors", 0), getattr(params, "min_samples", 0))
    return Estimate(2 * search_flops(shape), shape.rows * (24 * shape.features + 140 + 16 * listed))


def _empty_regions(growth: float) -> Callable[[Shape, Params], Estimate]:
    """`growth` is the factor by which a point's edges multiply with each dimension."""

    def estimate(shape: Shape, params: Params) -> Estimate:
        edges = min(shape.rows / 2, 2 + growth ** min(shape.features, 18))
        flops, memory = neighbor_search(shape, params)
        return Estimate(flops * (2 + edges / 4), memory + 50 * shape.rows * edges)

    return estimate


def simplices(shape: Shape) -> float:
    """About how many simplices a Delaunay triangulation has: those of random points, or the most possible if fewer."""
    points, rank = shape.rows, min(shape.features, shape.rows - 1)
    if points <= rank + 1:
        return 1
    for_each_point = (1, 1, 2, 7, 32, 190, 1300)[rank] if rank <= 6 else 1300 * 9 ** (rank - 6)
    most = math.comb(points - (rank + 2) // 2, (rank + 1) // 2) + math.comb(points - 1 - (rank + 1) // 2, rank // 2)
    return float(min(points * for_each_point, most, 10**100))


def refuse_exploding_triangulation(shape: Shape) -> None:
    if shape.features > 2 and simplices(shape) > _MOST_SIMPLICES:
        raise InvalidInput(
            f"the Delaunay triangulation of {shape.rows:,} rows in {shape.features} dimensions would have about "
            f"{simplices(shape):.0e} simplices; use gabriel, which is part of it, or reduce the dimensions with "
            "preprocess.components",
            "algorithm",
        )


def _triangulation(shape: Shape, params: Params) -> Estimate:
    flops, memory = neighbor_search(shape, params)
    bytes_each = 100 if shape.features <= 2 else 150 * shape.features
    return Estimate(flops + simplices(shape) * 10 * shape.features**3, memory + simplices(shape) * bytes_each)


def _support_vectors(shape: Shape, params: SupportVectorParams) -> Estimate:
    supports = shape.rows * params.outlier_fraction + 10 * math.sqrt(shape.rows)
    flops, memory = neighbor_search(shape, params)
    return Estimate(flops + 100 * shape.rows * supports * shape.features, memory + 8 * min(shape.rows, 4096) ** 2)


_BY_THRESHOLD: dict[str, Any] = {
    "family": "graph",
    "cut_params": ("threshold", "default_factor"),
    "more_clusters": "lower params.threshold",
    "fewer_clusters": "raise params.threshold",
}
_PROXIMITY_GRAPH: dict[str, Any] = _BY_THRESHOLD | {
    "params": GraphParams,
    "cut_params": tuple(GraphParams.model_fields),
    "sweep": {"threshold": [0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.25, 1.5]},
}
_SEARCH_BOUND = "O(n log n) in low dimension, O(n² d) in high"

GRAPH = [
    Algorithm(
        name="nearest_neighbor",
        rule="Takes rows in order; each joins its nearest earlier row, or opens a cluster if that is too far.",
        source="Lu and Fu 1978",
        complexity=_SEARCH_BOUND,
        takes_weights=True,
        module="kume.algorithms.graph.nearest_neighbor",
        params=NearestNeighborParams,
        estimate=neighbor_search,
        invariances=("unit", "offset"),
        sweep={"default_factor": [0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 3.0, 4.0]},
        **_BY_THRESHOLD,
    ),
    Algorithm(
        name="mst",
        rule="Builds the minimum spanning tree, and removes its inconsistent edges.",
        source="Zahn 1971",
        complexity=_SEARCH_BOUND,
        takes_weights=True,
        module="kume.algorithms.graph.mst",
        estimate=neighbor_search,
        **_PROXIMITY_GRAPH,
    ),
    Algorithm(
        name="relative_neighborhood",
        rule="Joins two points unless a third is closer to both, and removes inconsistent edges.",
        source="Toussaint 1980; Urquhart 1982",
        complexity=_SEARCH_BOUND,
        takes_weights=True,
        module="kume.algorithms.graph.relative_neighborhood",
        estimate=_empty_regions(1.1),
        **_PROXIMITY_GRAPH,
    ),
    Algorithm(
        name="gabriel",
        rule="Joins two points if the ball between them is empty, and removes inconsistent edges.",
        source="Gabriel and Sokal 1969; Urquhart 1982",
        complexity="O(n log n) in low dimension, up to O(n³ d) in high",
        takes_weights=True,
        module="kume.algorithms.graph.gabriel",
        estimate=_empty_regions(1.5),
        metrics=(*EUCLIDEAN_METRICS, "cosine", "haversine"),
        needs_euclidean_matrix=True,
        lighter="relative_neighborhood",
        **_PROXIMITY_GRAPH,
    ),
    Algorithm(
        name="delaunay",
        rule="Builds the Delaunay triangulation, and removes inconsistent edges.",
        source="Delaunay 1934; Guibas and Stolfi 1985",
        complexity="O(n log n) in the plane, up to O(n^⌈d/2⌉) above it",
        takes_weights=True,
        module="kume.algorithms.graph.delaunay",
        estimate=_triangulation,
        metrics=EUCLIDEAN_METRICS,
        takes_matrices=False,
        refuse=refuse_exploding_triangulation,
        lighter="gabriel or preprocess.components",
        **_PROXIMITY_GRAPH,
    ),
    Algorithm(
        name="mutual_neighborhood",
        rule="Joins two points if their ranks among each other's neighbours add up to little.",
        source="Gowda and Krishna 1978",
        complexity=_SEARCH_BOUND,
        takes_weights=True,
        module="kume.algorithms.graph.mutual_neighborhood",
        params=MutualNeighborhoodParams,
        estimate=neighbor_search,
        sweep={"neighbors": [20], "threshold": [8, 10, 12, 14, 17, 20, 25, 30, 40]},
        family="graph",
        cut_params=("threshold",),
        more_clusters="lower params.neighbors",
        fewer_clusters="raise params.neighbors",
    ),
    Algorithm(
        name="svc",
        family="graph",
        rule="Encloses the data in the contours of a kernel sphere; points that see each other inside form a cluster.",
        source="Ben-Hur, Horn, Siegelmann and Vapnik 2001",
        complexity="O(n s d) for s support vectors",
        takes_weights=True,
        module="kume.algorithms.graph.svc",
        params=SupportVectorParams,
        estimate=_support_vectors,
        cut_params=("outliers",),
        metrics=EUCLIDEAN_METRICS,
        takes_matrices=False,
        sweep={"default_factor": [0.25, 0.5, 1.0, 2.0, 4.0]},
        more_clusters="raise params.q",
        fewer_clusters="lower params.q",
    ),
]
