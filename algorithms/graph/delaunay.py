"""Clustering by the Delaunay triangulation, of the points within their affine hull."""

import numpy as np

from kume.algorithms.arrays import Flags, Floats, Ints, Longs
from kume.algorithms.clustering import Points
from kume.algorithms.compute import progress
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.meter import add_estimated_flops
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.geometry.affine_hull import hull_coordinates
from kume.algorithms.geometry.edges import Edges, joined
from kume.algorithms.geometry.empty_regions import empty_region_graph
from kume.algorithms.geometry.planar_delaunay import planar_delaunay
from kume.algorithms.graph.cuts import survey_surroundings
from kume.algorithms.graph.proximity import Graph, cut, graph_of
from kume.algorithms.neighbors.metrics import Space
from kume.algorithms.neighbors.nearest import Neighbors
from kume.algorithms.neighbors.sites import distinct_sites, find_sites
from kume.algorithms.neighbors.tree import Tree
from kume.algorithms.specs.algorithm import Shape
from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.graph import GraphParams, refuse_exploding_triangulation

__all__ = ["build", "cut"]

# Ratios of squared lengths beyond which rounding can decide a key, or one of Qhull's tests.
_KEY_RESOLUTION = 1e14
_QHULL_RESOLUTION = 1e10


def build(data: Points, _: GraphParams) -> Graph:
    with progress.step(0, 0.15):
        sites = find_sites(data.space)
    with progress.step(0.15, 0.7):  # first, so that the mesh is gone before the lists come
        ends, rank, doubtful = _triangulate(sites.tree)
    with progress.step(0.7, 1):
        around = survey_surroundings(sites.tree)
        return graph_of(sites, around, _measured(sites.tree, around.listed, ends, rank, doubtful))


def _triangulate(tree: Tree) -> tuple[np.ndarray, int, bool]:
    """The edges, the dimension of the points' hull, and whether any point was left out."""
    count, features = tree.points.shape
    # If a sample fills the plane, so does the whole.
    planar = features == 2 and hull_coordinates(tree.points[:: count // 500 + 1].copy()).shape[1] == 2
    flat = tree.points if planar else hull_coordinates(tree.points)
    rank, doubtful = flat.shape[1], False
    ends: np.ndarray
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
    return ends, rank, doubtful


def _measured(tree: Tree, neighbors: Neighbors, ends: np.ndarray, rank: int, doubtful: bool) -> Edges:
    edges = Edges(np.ascontiguousarray(ends, np.int32), np.empty(len(ends)))
    map_chunks(_measure, len(ends), 1 << 17, tree.points, edges)
    if len(tree.points) < 3:
        return edges
    is_near_copy = neighbors.keys[:, 0] < edges.keys.max() / (_QHULL_RESOLUTION if rank > 2 else _KEY_RESOLUTION)
    is_near_copy |= doubtful or (rank > 2 and bool(is_near_copy.any()))
    return _with_gabriel_edges(edges, tree, neighbors, is_near_copy) if is_near_copy.any() else edges


def _with_gabriel_edges(edges: Edges, tree: Tree, neighbors: Neighbors, is_near_copy: Flags) -> Edges:
    """Gabriel edges are in every Delaunay triangulation, and hold the spanning tree. Adding those at near copies
    restores whatever rounding lost there."""
    gabriel = empty_region_graph(tree, neighbors, gabriel=True, only=np.flatnonzero(is_near_copy).astype(np.int32))
    known = edges.ends[is_near_copy[edges.ends[:, 0]] | is_near_copy[edges.ends[:, 1]]]
    _, firsts = np.unique(np.sort(np.vstack([known, gabriel.ends]), axis=1).view(np.int64), return_index=True)
    new = firsts[firsts >= len(known)] - len(known)
    return joined([edges, Edges(gabriel.ends[new], gabriel.keys[new])]) if len(new) else edges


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
    pairs = [_each_once(simplices[:, corner, None] * count + simplices[:, corner + 1 :]) for corner in range(rank)]
    ends = np.column_stack(np.divmod(_each_once(np.concatenate(pairs)), count))
    return ends, not np.bincount(ends.ravel(), minlength=count).all()


def _each_once(codes: Longs) -> Longs:
    """Twenty times as fast as `np.unique`, which hashes."""
    ordered = np.sort(codes, axis=None)
    return np.extract(np.diff(ordered, prepend=-1), ordered)


@kernel
def _measure(start: int, stop: int, points: Floats, edges: Edges) -> None:
    for edge in range(start, stop):
        one, other = np.uint32(edges.ends[edge, 0]), np.uint32(edges.ends[edge, 1])
        key = 0.0
        for feature in range(points.shape[1]):
            gap = points[one, feature] - points[other, feature]
            key += gap * gap
        edges.keys[edge] = key
