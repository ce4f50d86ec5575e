from typing import Any

import numpy as np


def tree_length(points: np.ndarray) -> Any:
    import quitefastmst

    return quitefastmst.mst_euclid(points)[0].sum()


def nearest_ten(points: np.ndarray) -> Any:
    import quitefastmst

    return quitefastmst.knn_euclid(points, 10)[1]


def intel_nearest_ten(points: np.ndarray) -> Any:
    from sklearnex.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=11).fit(points).kneighbors(points, return_distance=False)[:, 1:]


def shull_triangles(points: np.ndarray) -> Any:
    import shull

    return shull.Delaunay(points).simplices


def triangle_edges(triangles: np.ndarray) -> Any:
    return triangles[:, [0, 1, 1, 2, 2, 0]]


def libpysal_gabriel(points: np.ndarray) -> Any:
    from libpysal.graph import Graph

    return Graph.build_triangulation(points, method="gabriel").adjacency.index


def nglpy_graph(beta: int, points: np.ndarray) -> Any:
    import nglpy

    graph = nglpy.EmptyRegionGraph(max_neighbors=30, beta=beta)
    graph.build(points)
    return graph


def nglpy_edges(graph: Any) -> Any:
    return [(point, other) for point, others in graph.neighbors().items() for other in others]


def one_class_svm(points: np.ndarray) -> Any:
    from sklearn.svm import OneClassSVM

    return OneClassSVM(nu=0.1, gamma=0.5).fit(points).offset_[0] / (0.1 * len(points))
