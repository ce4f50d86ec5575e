"""CURE (Guha, Rastogi and Shim 1998), on all the rows: nothing is sampled, and no outlier is removed."""

from algorithms.geometry.decimals import on_integers
from algorithms.hierarchical.hierarchy import Hierarchy, cut
from algorithms.hierarchical.representatives import by_representatives
from algorithms.problem import Problem
from algorithms.specs.hierarchical import CureParams

__all__ = ["build", "cut"]


def build(problem: Problem, params: CureParams) -> Hierarchy:
    return by_representatives(on_integers(problem.space), params.representatives, params.shrink)
