"""The Gabriel graph (Gabriel and Sokal 1969): no third point lies in the closed ball on an edge."""

from functools import partial

from algorithms.geometry.empty_regions import LISTED, empty_region_graph
from algorithms.graph.proximity import Graph, build_graph, cut
from algorithms.problem import Problem
from algorithms.specs.graph import GraphParams

__all__ = ["build", "cut"]


def build(problem: Problem, _: GraphParams) -> Graph:
    return build_graph(problem, partial(empty_region_graph, gabriel=True), LISTED)
