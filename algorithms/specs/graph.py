import math
from typing import Annotated, Literal

from pydantic import Field

from algorithms.specs.algorithm import Algorithm, Estimate, NonNegative, Params, Shape

NeighborCount = Annotated[int, Field(ge=1, le=1000)]
Cut = Literal["zahn", "urquhart", "local", "length"]


class GraphParams(Params):
    cut: Cut = "local"
    """The rule that removes edges."""
    threshold: NonNegative | None = None
    """The rule's factor: 3 for `zahn`, 4 for `urquhart`, 1 for `local`. For `length`, a distance; by default the mean
    distance to the `neighbors`-th neighbour."""
    neighbors: NeighborCount = 10
    """For `local`: a point's scale is its distance to this neighbour."""
    depth: Annotated[int, Field(ge=1, le=10)] = 3
    """For `zahn`: an edge is compared with the edges within this many steps."""
    deviations: NonNegative = 3.0
    """For `zahn`: the standard deviations by which an edge must exceed their mean."""


class SpanningTreeParams(GraphParams):
    cut: Cut = "zahn"
    """The rule that removes edges."""


def search_flops(shape: Shape) -> float:
    """A neighbour search for every row: the tree prunes less with each dimension, until it is a scan."""
    visited = min(shape.rows, 40 * 1.8 ** min(shape.features, 40) + 4 * math.log2(shape.rows + 1))
    return 3.0 * shape.rows * shape.features * visited


def _sparse_graph(shape: Shape, _: Params) -> Estimate:
    return Estimate(2 * search_flops(shape), shape.rows * (24 * shape.features + 300))


_CUT_PARAMS = tuple(GraphParams.model_fields)

GRAPH = [
    Algorithm(
        name="mst",
        family="graph",
        rule="Builds the minimum spanning tree, and removes its inconsistent edges.",
        source="Zahn 1971",
        complexity="O(n log n) in low dimension, O(n² d) in high",
        module="algorithms.graph.mst",
        params=SpanningTreeParams,
        estimate=_sparse_graph,
        cut_params=_CUT_PARAMS,
        sweep={"threshold": [1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0, 6.0]},
        more_clusters="lower params.threshold",
        fewer_clusters="raise params.threshold",
    ),
]
