from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.peers.race import Peer, Race
from benchmarks.report import timed
from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.compute.run import Run
from kume.algorithms.evaluation.silhouette import silhouette
from kume.algorithms.neighbors.metrics import Space


def _slices(points: Floats) -> Ints:
    return (points[:, 0] // 2 % 20).astype(np.int32)


class _Silhouette(Race):
    """A score, and so not a job."""

    def entry(self, points: Floats, params: dict[str, Any]) -> Callable[[], Any]:
        return partial(silhouette, Space(points), _slices(points), np.arange(len(points)))

    def timed(self, points: Floats, params: dict[str, Any], threads: int) -> tuple[float, Any]:
        return Run(threads).call(partial(timed, self.entry(points, params)))


def _scikit_silhouette(points: Floats) -> Any:
    from sklearn.metrics import silhouette_score

    return silhouette_score(points, _slices(points))


_SCIKIT = Peer("scikit-learn", _scikit_silhouette, lambda ours, theirs: (bool(np.isclose(ours, theirs)), "same score"))
RACES = [_Silhouette("Exact silhouette", 20_000, 8, "silhouette", {}, [_SCIKIT])]
