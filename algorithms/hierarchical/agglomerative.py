"""Agglomerative clustering: each linkage by the cheapest method that gives its tree."""

from algorithms.compute import progress
from algorithms.geometry.decimals import on_integers
from algorithms.geometry.edges import Edges
from algorithms.geometry.metrics import MATRIX, Space, lengths
from algorithms.geometry.neighbors import nearest_neighbors
from algorithms.geometry.sites import Sites, find_sites
from algorithms.geometry.spanning_tree import LISTED, spanning_tree
from algorithms.hierarchical.hierarchy import Hierarchy, cut, hierarchy_over, shortest_first
from algorithms.hierarchical.lance_williams import lance_williams
from algorithms.hierarchical.representatives import by_representatives
from algorithms.hierarchical.ward import ward
from algorithms.problem import Problem
from algorithms.specs.hierarchical import AgglomerativeParams

__all__ = ["build", "cut", "single_links"]


def build(problem: Problem, params: AgglomerativeParams) -> Hierarchy:
    space, has_coordinates = problem.space, problem.space.metric.kind != MATRIX
    match params.linkage:
        case "single":
            sites, links = single_links(space)
            return hierarchy_over(
                sites.first_points, sites.of_point, links.ends, lengths(sites.tree.metric, links.keys)
            )
        case "ward" if has_coordinates:
            return ward(space)
        case "centroid" | "median" if has_coordinates:
            return by_representatives(on_integers(space), 1, 1, midpoints=params.linkage == "median")
    return lance_williams(on_integers(space), params)


def single_links(space: Space) -> tuple[Sites, Edges]:
    """The spanning tree's edges, shortest first."""
    with progress.step(0, 0.2):
        sites = find_sites(space)
    with progress.step(0.2, 0.5):
        neighbors = nearest_neighbors(sites.tree, LISTED)
    with progress.step(0.5, 1):
        return sites, shortest_first(sites, spanning_tree(sites.tree, neighbors))
