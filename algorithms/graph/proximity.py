"""What the four proximity graphs share: build a graph on the distinct points, cut edges, and keep the components."""

from collections.abc import Callable
from typing import Any, NamedTuple

from algorithms.arrays import Floats, Ints
from algorithms.compute import progress
from algorithms.geometry.edges import Edges
from algorithms.geometry.metrics import lengths
from algorithms.geometry.neighbors import Neighbors, nearest_neighbors
from algorithms.geometry.sites import Sites, find_sites
from algorithms.geometry.tree import Tree
from algorithms.geometry.union_find import components
from algorithms.graph.cuts import kept_edges
from algorithms.problem import Clustering, Problem
from algorithms.specs.graph import GraphParams

_LISTED_NEIGHBORS = 10  # the builders start from these lists, and the default cuts need no more


class Graph(NamedTuple):
    sites: Sites
    neighbors: Neighbors
    ends: Ints
    lengths: Floats
    model: dict[str, Any]


def build_graph(problem: Problem, find_edges: Callable[[Tree, Neighbors], Edges]) -> Graph:
    with progress.step(0, 0.15):
        sites = find_sites(problem.space)
    with progress.step(0.15, 0.5):
        neighbors = nearest_neighbors(sites.tree, _LISTED_NEIGHBORS)
    with progress.step(0.5, 1):
        edges = find_edges(sites.tree, neighbors)
    return Graph(sites, neighbors, edges.ends, lengths(sites.tree.metric, edges.keys), {})


def cut(graph: Graph, params: GraphParams) -> Clustering:
    sites = graph.sites
    kept, threshold = kept_edges(sites.tree, graph.neighbors, graph.ends, graph.lengths, params)
    return Clustering(
        components(len(sites.first_points), graph.ends, kept).take(sites.of_point),
        resolved={"threshold": threshold},
        model={"edges": len(kept), "edges_cut": len(kept) - int(kept.sum()), **graph.model},
        arrays={"kept": kept, "lengths": graph.lengths},
        point_indices={"edges": sites.first_points.take(graph.ends)},
    )
