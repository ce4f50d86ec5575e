"""The relative neighbourhood graph (Toussaint 1980): no third point is closer to both ends of an edge."""

from functools import partial

from kume.algorithms.clustering import Points
from kume.algorithms.geometry.empty_regions import LISTED, empty_region_graph
from kume.algorithms.graph.proximity import Graph, build_graph, cut
from kume.algorithms.specs.graph import GraphParams

__all__ = ["build", "cut"]


def build(data: Points, _: GraphParams) -> Graph:
    return build_graph(data, partial(empty_region_graph, gabriel=False), LISTED)
