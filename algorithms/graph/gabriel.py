"""The Gabriel graph (Gabriel and Sokal 1969): no third point lies in the closed ball on an edge."""

from functools import partial

from kume.algorithms.clustering import Points
from kume.algorithms.geometry.empty_regions import LISTED, empty_region_graph
from kume.algorithms.graph.proximity import Graph, build_graph, cut
from kume.algorithms.specs.graph import GraphParams

__all__ = ["build", "cut"]


def build(data: Points, _: GraphParams) -> Graph:
    return build_graph(data, partial(empty_region_graph, gabriel=True), LISTED)
