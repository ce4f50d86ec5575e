"""Clustering by the minimum spanning tree (Zahn 1971)."""

from kume.algorithms.clustering import Points
from kume.algorithms.compute.arithmetic import total
from kume.algorithms.geometry.spanning_tree import LISTED, spanning_tree
from kume.algorithms.graph.proximity import Graph, build_graph, cut
from kume.algorithms.specs.graph import GraphParams

__all__ = ["build", "cut"]


def build(data: Points, _: GraphParams) -> Graph:
    graph = build_graph(data, spanning_tree, LISTED)
    return graph._replace(details={"total_length": total(graph.lengths)})
