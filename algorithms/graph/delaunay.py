"""Clustering by the Delaunay triangulation, of the points within their affine hull."""

import numpy as np

from algorithms.arrays import Floats, Ints
from algorithms.compute.kernel import kernel
from algorithms.compute.meter import add_estimated_flops
from algorithms.compute.threads import map_chunks
from algorithms.geometry.affine_hull import hull_coordinates
from algorithms.geometry.edges import Edges, joined
from algorithms.geometry.empty_regions import empty_region_graph
from algorithms.geometry.metrics import Space
from algorithms.geometry.neighbors import Neighbors
from algorithms.geometry.planar_delaunay import planar_delaunay
from algorithms.geometry.sites import distinct_sites
from algorithms.geometry.tree import Tree
from algorithms.graph.proximity import Graph, build_graph, cut
from algorithms.problem import Problem
from algorithms.specs.algorithm import Shape
from algorithms.specs.errors import InvalidInput
from algorithms.specs.graph import GraphParams, refuse_exploding_triangulation

__all__ = ["build", "cut"]

# Ratios of squared lengths beyond which rounding can decide a key, or one of Qhull's tests.
_KEY_RESOLUTION = 1e14
_QHULL_RESOLUTION = 1e10


def build(problem: Problem, _: GraphParams) -> Graph:
    return build_graph(problem, _delaunay_edges)


def _delaunay_edges(tree: Tree, neighbors: Neighbors) -> Edges:
    count, features = tree.points.shape
    # If a sample fills the plane, so does the whole.
    planar = features == 2 and hull_coordinates(tree.points[:: count // 500 + 1].copy()).shape[1] == 2
    flat = tree.points if planar else hull_coordinates(tree.points)
    rank, doubtful = flat.shape[1], False
    if count == rank + 1:
        ends = np.column_stack(np.triu_indices(count, 1))
    elif rank == 1:
        along = np.argsort(flat[:, 0], kind="stable")
        ends = np.column_stack([along[:-1], along[1:]])
    elif features == 2:
        ends = planar_delaunay(tree)
    elif rank == 2:
        projected = distinct_sites(Space(flat))
        ends = projected.first_points[planar_delaunay(projected.tree)]
        doubtful = len(projected.first_points) < count
    else:
        ends, doubtful = _qhull_edges(tree.points if rank == features else flat)

    edges = Edges(np.ascontiguousarray(ends, np.int32), np.empty(len(ends)))
    doubtful |= any(map_chunks(_measure, len(ends), 1 << 17, tree.points, neighbors.keys, edges))
    if rank > 2:
        doubtful |= edges.keys.max() > _QHULL_RESOLUTION * neighbors.keys[:, 0].min()
    # Gabriel edges are in every Delaunay triangulation, and hold the spanning tree. Adding them restores whatever
    # rounding lost among near copies.
    return _union(edges, empty_region_graph(tree, neighbors, gabriel=True)) if doubtful else edges


def _qhull_edges(points: Floats) -> tuple[Ints, bool]:
    """The edges, and whether Qhull left out any point."""
    from scipy.spatial import Delaunay, QhullError  # slow to import, and only needed here

    count, rank = points.shape
    refuse_exploding_triangulation(Shape(count, rank))
    centered = points - np.sort(points, axis=0)[count // 2]
    try:
        triangulation = Delaunay(np.ldexp(centered, -np.frexp(np.abs(centered).max())[1]))
    except QhullError:
        raise InvalidInput(
            "the points are too nearly flat to triangulate; use gabriel, preprocess.scale or preprocess.components"
        ) from None
    simplices = triangulation.simplices
    simplices = np.sort(simplices[(simplices < count).all(axis=1)], axis=1).astype(np.int64)
    # About four facets are made for each that lasts, each by an elimination; and a point is tested against some
    # facets on each level of its way down.
    add_estimated_flops(len(simplices) * 8 * (rank + 1) ** 3 // 3 + count * count.bit_length() * 4 * (rank + 1) ** 2)
    pairs = [np.unique(simplices[:, corner, None] * count + simplices[:, corner + 1 :]) for corner in range(rank)]
    ends = np.column_stack(np.divmod(np.unique(np.concatenate(pairs)), count))
    return ends, len(np.unique(ends)) < count


def _union(one: Edges, other: Edges) -> Edges:
    both = joined([one, other])
    _, firsts = np.unique(np.sort(both.ends, axis=1).view(np.int64), return_index=True)
    return Edges(both.ends[firsts], both.keys[firsts])


@kernel
def _measure(start: int, stop: int, points: Floats, neighbor_keys: Floats, edges: Edges) -> bool:
    """Fills in the keys, and says whether any edge is so long that an end's nearest neighbour is as good as a copy."""
    uneven = False
    for edge in range(start, stop):
        one, other = np.uint32(edges.ends[edge, 0]), np.uint32(edges.ends[edge, 1])
        key = 0.0
        for feature in range(points.shape[1]):
            gap = points[one, feature] - points[other, feature]
            key += gap * gap
        edges.keys[edge] = key
        uneven |= key > _KEY_RESOLUTION * min(neighbor_keys[one, 0], neighbor_keys[other, 0])
    return uneven
