from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.peers import graph
from benchmarks.races.race import Peer, Race, same_figure
from kume import Result


def _mutual_pairs_within(tolerance: float, result: Result, nearest: Any) -> tuple[bool, str]:
    listed = np.column_stack([np.repeat(np.arange(len(nearest)), 10), nearest.ravel()])
    gap = abs((len(listed) - len(_codes(listed))) / result.model["edges"] - 1)
    return gap <= tolerance, f"number of mutual pairs within {gap:.0e}" if gap else "same number of mutual pairs"


def _codes(ends: Any) -> Any:
    ends = np.sort(np.asarray(ends, np.int64).reshape(-1, 2), axis=1)
    return np.unique(ends[:, 0] << 32 | ends[:, 1])


def _shares_edges(least: float) -> Callable[[Result, Any], tuple[bool, str]]:
    def check(result: Result, ends: Any) -> tuple[bool, str]:
        ours, theirs = _codes(result.arrays["edges"]), _codes(ends)
        share = len(np.intersect1d(ours, theirs, assume_unique=True)) / max(len(ours), len(theirs))
        return share >= least, "same edges" if share == 1 else f"{share:.2%} of the edges"

    return check


_TREE = [Peer("quitefastmst", graph.tree_length, same_figure("total_length"))]
_SHULL = Peer("shull", graph.shull_triangles, _shares_edges(0.9999), read=graph.triangle_edges)
_LIBPYSAL = Peer("libpysal", graph.libpysal_gabriel, _shares_edges(0.9999), read=list)
# nglpy looks only among each point's 30 nearest, so it misses edges, and half of Gabriel's in 8 dimensions.
_BALLS = Peer("nglpy, approximate", partial(graph.nglpy_graph, 1), _shares_edges(0.4), read=graph.nglpy_edges)
_LUNES = Peer("nglpy, approximate", partial(graph.nglpy_graph, 2), _shares_edges(0.9), read=graph.nglpy_edges)
_NEAREST = Peer("quitefastmst, the search alone", graph.nearest_ten, partial(_mutual_pairs_within, 0))
# Unlike quitefastmst, it gives a few rows in 100,000 other neighbours than SciPy does.
_INTEL = Peer("scikit-learn-intelex, the search alone", graph.intel_nearest_ten, partial(_mutual_pairs_within, 1e-4))
_SOLVER = Peer("scikit-learn, the solver alone", graph.one_class_svm, same_figure("rho", 1e-3))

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
