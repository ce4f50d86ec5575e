"""CURE (Guha, Rastogi and Shim 1998), on all the rows: nothing is sampled, and no outlier is removed."""

from kume.algorithms.clustering import Points
from kume.algorithms.hierarchical.hierarchy import Hierarchy, cut
from kume.algorithms.hierarchical.representatives import by_representatives
from kume.algorithms.neighbors.decimals import on_integers
from kume.algorithms.specs.hierarchical import CureParams

__all__ = ["build", "cut"]


def build(data: Points, params: CureParams) -> Hierarchy:
    return by_representatives(on_integers(data.space), data.weights, params.representatives, params.shrink)
