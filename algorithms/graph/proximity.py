"""What the four proximity graphs share: build a graph on the distinct points, cut edges, and keep the components."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kume.algorithms.arrays import Flags, Floats, Ints
from kume.algorithms.clustering import Clustering, Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.gather import looked_up
from kume.algorithms.geometry.edges import Edges
from kume.algorithms.graph.cuts import Surroundings, kept_edges, survey_surroundings
from kume.algorithms.models import NearestRows
from kume.algorithms.neighbors.metrics import lengths
from kume.algorithms.neighbors.nearest import Neighbors
from kume.algorithms.neighbors.sites import Sites, find_sites
from kume.algorithms.neighbors.tree import Tree
from kume.algorithms.neighbors.union_find import components
from kume.algorithms.specs.graph import GraphParams


class Graph(NamedTuple):
    sites: Sites
    around: Surroundings
    ends: Ints
    lengths: Floats
    details: dict[str, Any]


def build_graph(data: Points, find_edges: Callable[[Tree, Neighbors], Edges], listed: int) -> Graph:
    with progress.step(0, 0.15):
        sites = find_sites(data.space)
    with progress.step(0.15, 0.5):
        around = survey_surroundings(sites.tree, listed)
    with progress.step(0.5, 1):
        return graph_of(sites, around, find_edges(sites.tree, around.listed))


def graph_of(sites: Sites, around: Surroundings, edges: Edges) -> Graph:
    return Graph(sites, around, edges.ends, lengths(sites.tree.metric, edges.keys, in_place=True), {})


def cut(graph: Graph, params: GraphParams) -> Clustering:
    kept, threshold = kept_edges(graph.sites.tree, graph.around, graph.ends, graph.lengths, params)
    clustering = clustering_of(graph.sites, graph.ends, kept, threshold, lengths=graph.lengths)
    clustering.details |= graph.details
    return clustering


def clustering_of(sites: Sites, ends: Ints, kept: Flags, threshold: float, **edge_values: np.ndarray) -> Clustering:
    """The components that the kept edges make."""
    return Clustering(
        looked_up(components(len(sites.first_points), ends, kept), sites.of_point),
        NearestRows(),
        resolved={"threshold": threshold},
        details={"edges": len(kept), "edges_cut": len(kept) - int(np.count_nonzero(kept))},
        arrays={"kept": kept, **edge_values},
        point_indices={"edges": looked_up(sites.first_points, ends)},
    )
