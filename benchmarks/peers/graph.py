from typing import Any

from algorithms.arrays import Floats
from benchmarks.peers.race import Peer, Race, same_figure


def _tree_length(points: Floats) -> Any:
    import quitefastmst

    return quitefastmst.mst_euclid(points)[0].sum()


_QUITEFASTMST = [Peer("quitefastmst", _tree_length, same_figure("total_length"))]

RACES = [
    Race("Spanning tree and its cut", 10**6, 2, "mst", {}, _QUITEFASTMST, 1 / 1.5),
    Race("Spanning tree and its cut", 200_000, 5, "mst", {}, _QUITEFASTMST),
    Race("Spanning tree and its cut", 20_000, 32, "mst", {}, _QUITEFASTMST),
]
