from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.peers.race import Peer, Race, same_figure
from kume.algorithms.arrays import Floats
from tests.support.jobs import Outcome


def _tree_length(points: Floats) -> Any:
    import quitefastmst

    return quitefastmst.mst_euclid(points)[0].sum()


def _nearest_ten(points: Floats) -> Any:
    import quitefastmst

    return quitefastmst.knn_euclid(points, 10)[1]


def _intel_nearest_ten(points: Floats) -> Any:
    from sklearnex.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=11).fit(points).kneighbors(points, return_distance=False)[:, 1:]


def _mutual_pairs_within(tolerance: float, outcome: Outcome, nearest: Any) -> tuple[bool, str]:
    listed = np.column_stack([np.repeat(np.arange(len(nearest)), 10), nearest.ravel()])
    gap = abs((len(listed) - len(_codes(listed))) / outcome.summary.model["edges"] - 1)
    return gap <= tolerance, f"number of mutual pairs within {gap:.0e}" if gap else "same number of mutual pairs"


def _shull(points: Floats) -> Any:
    import shull

    return shull.Delaunay(points).simplices


def _libpysal_gabriel(points: Floats) -> Any:
    from libpysal.graph import Graph

    return Graph.build_triangulation(points, method="gabriel").adjacency.index


def _nglpy(beta: int, points: Floats) -> Any:
    import nglpy

    graph = nglpy.EmptyRegionGraph(max_neighbors=30, beta=beta)
    graph.build(points)
    return graph


def _nglpy_edges(graph: Any) -> Any:
    return [(point, other) for point, others in graph.neighbors().items() for other in others]


def _codes(ends: Any) -> Any:
    ends = np.sort(np.asarray(ends, np.int64).reshape(-1, 2), axis=1)
    return np.unique(ends[:, 0] << 32 | ends[:, 1])


def _shares_edges(ends_of: Callable[[Any], Any], least: float) -> Callable[[Outcome, Any], tuple[bool, str]]:
    def check(outcome: Outcome, answer: Any) -> tuple[bool, str]:
        ours, theirs = _codes(outcome.arrays["edges"]), _codes(ends_of(answer))
        share = len(np.intersect1d(ours, theirs, assume_unique=True)) / max(len(ours), len(theirs))
        return share >= least, "same edges" if share == 1 else f"{share:.2%} of the edges"

    return check


def _one_class_svm(points: Floats) -> Any:
    from sklearn.svm import OneClassSVM

    return OneClassSVM(nu=0.1, gamma=0.5).fit(points).offset_[0] / (0.1 * len(points))


_TREE = [Peer("quitefastmst", _tree_length, same_figure("total_length"))]
_SHULL = Peer("shull", _shull, _shares_edges(lambda triangles: triangles[:, [0, 1, 1, 2, 2, 0]], 0.9999))
_LIBPYSAL = Peer("libpysal", _libpysal_gabriel, _shares_edges(list, 0.9999))
# nglpy looks only among each point's 30 nearest, so it misses edges, and half of Gabriel's in 8 dimensions.
_BALLS = Peer("nglpy, approximate", partial(_nglpy, 1), _shares_edges(_nglpy_edges, 0.4))
_LUNES = Peer("nglpy, approximate", partial(_nglpy, 2), _shares_edges(_nglpy_edges, 0.9))
_NEAREST = Peer("quitefastmst, the search alone", _nearest_ten, partial(_mutual_pairs_within, 0))
# Unlike quitefastmst, it gives a few rows in 100,000 other neighbours than SciPy does.
_INTEL = Peer("scikit-learn-intelex, the search alone", _intel_nearest_ten, partial(_mutual_pairs_within, 1e-4))
_SOLVER = Peer("scikit-learn, the solver alone", _one_class_svm, same_figure("rho", 1e-3))

RACES = [
    Race("Spanning tree and its cut", 10**6, 2, "mst", {}, _TREE),
    Race("Spanning tree and its cut", 200_000, 5, "mst", {}, _TREE),
    Race("Spanning tree and its cut", 20_000, 32, "mst", {}, _TREE),
    Race("Delaunay and its cut", 10**6, 2, "delaunay", {}, [_SHULL]),
    Race("Gabriel graph and its cut", 200_000, 2, "gabriel", {}, [_LIBPYSAL, _BALLS]),
    Race("Gabriel graph and its cut", 5000, 8, "gabriel", {}, [_BALLS]),
    Race("Relative neighbourhood graph and its cut", 200_000, 2, "relative_neighborhood", {}, [_LUNES]),
    Race("Relative neighbourhood graph and its cut", 5000, 8, "relative_neighborhood", {}, [_LUNES]),
    Race("Mutual neighbourhood, 10 neighbours", 10**6, 2, "mutual_neighborhood", {}, [_NEAREST]),
    Race("Mutual neighbourhood, 10 neighbours", 100_000, 8, "mutual_neighborhood", {}, [_NEAREST, _INTEL]),
    Race("SVC, q=0.5, p=0.1", 20_000, 2, "svc", {"q": 0.5, "outlier_fraction": 0.1}, [_SOLVER]),
]
