from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.measuring import timed
from benchmarks.peers import scores
from benchmarks.races.race import Peer, Race
from kume.algorithms.arrays import Floats
from kume.algorithms.compute.run import Run
from kume.algorithms.evaluation.silhouette import silhouette
from kume.algorithms.neighbors.metrics import Space


class _Silhouette(Race):
    """A score, and so not a job."""

    def entry(self, points: Floats, params: dict[str, Any]) -> Callable[[], Any]:
        return partial(silhouette, Space(points), scores.slices(points), np.arange(len(points)))

    def timed(self, points: Floats, params: dict[str, Any], threads: int) -> tuple[float, Any]:
        return Run(threads).call(partial(timed, self.entry(points, params)))


_SCIKIT = Peer(
    "scikit-learn", scores.scikit_silhouette, lambda ours, theirs: (bool(np.isclose(ours, theirs)), "same score")
)
RACES = [_Silhouette("Exact silhouette", 20_000, 8, "silhouette", {}, [_SCIKIT])]
