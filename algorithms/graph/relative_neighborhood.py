"""The relative neighbourhood graph (Toussaint 1980): no third point is closer to both ends of an edge."""

from functools import partial

from algorithms.geometry.empty_regions import LISTED, empty_region_graph
from algorithms.graph.proximity import Graph, build_graph, cut
from algorithms.problem import Problem
from algorithms.specs.graph import GraphParams

__all__ = ["build", "cut"]


def build(problem: Problem, _: GraphParams) -> Graph:
    return build_graph(problem, partial(empty_region_graph, gabriel=False), LISTED)
