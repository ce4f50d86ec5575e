"""Agglomerative clustering: each linkage by the cheapest method that gives its tree."""

from kume.algorithms.clustering import Points
from kume.algorithms.compute import progress
from kume.algorithms.geometry.edges import Edges
from kume.algorithms.geometry.spanning_tree import LISTED, spanning_tree
from kume.algorithms.hierarchical.hierarchy import Hierarchy, cut, hierarchy_over, shortest_first
from kume.algorithms.hierarchical.lance_williams import lance_williams
from kume.algorithms.hierarchical.representatives import by_representatives
from kume.algorithms.hierarchical.ward import ward
from kume.algorithms.neighbors.decimals import on_integers
from kume.algorithms.neighbors.metrics import MATRIX, Space, lengths
from kume.algorithms.neighbors.nearest import nearest_neighbors
from kume.algorithms.neighbors.sites import Sites, find_sites
from kume.algorithms.specs.hierarchical import AgglomerativeParams

__all__ = ["build", "cut", "single_links"]


def build(data: Points, params: AgglomerativeParams) -> Hierarchy:
    space, has_coordinates = data.space, data.space.metric.kind != MATRIX
    match params.linkage:
        case "single":
            sites, links = single_links(space)
            return hierarchy_over(
                sites.first_points, sites.of_point, links.ends, lengths(sites.tree.metric, links.keys)
            )
        case "ward" if has_coordinates:
            return ward(space, data.weights)
        case "centroid" | "median" if has_coordinates:
            return by_representatives(on_integers(space), data.weights, 1, 1, midpoints=params.linkage == "median")
    return lance_williams(on_integers(space), data.weights, params)


def single_links(space: Space) -> tuple[Sites, Edges]:
    """The spanning tree's edges, shortest first."""
    with progress.step(0, 0.2):
        sites = find_sites(space)
    with progress.step(0.2, 0.5):
        neighbors = nearest_neighbors(sites.tree, LISTED)
    with progress.step(0.5, 1):
        return sites, shortest_first(sites, spanning_tree(sites.tree, neighbors))
