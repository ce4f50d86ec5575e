"""Clustering by the minimum spanning tree (Zahn 1971)."""

from algorithms.compute.arithmetic import total
from algorithms.geometry.spanning_tree import LISTED, spanning_tree
from algorithms.graph.proximity import Graph, build_graph, cut
from algorithms.problem import Problem
from algorithms.specs.graph import GraphParams

__all__ = ["build", "cut"]


def build(problem: Problem, _: GraphParams) -> Graph:
    graph = build_graph(problem, spanning_tree, LISTED)
    return graph._replace(model={"total_length": total(graph.lengths)})
