"""What an algorithm is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kume.algorithms.arrays import Floats, Ints, Singles
from kume.algorithms.models import Model
from kume.algorithms.neighbors.metrics import Space


@dataclass(frozen=True)
class Points:
    space: Space
    rows: Ints  # each point's row in the input
    seed: int
    prepare: Callable[[Floats], Floats]  # takes rows in the features' own units into the space
    weights: Floats | None = None  # all above 0; a whole weight stands for that many copies of its point

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


@dataclass
class Clustering:
    """Labels may be numbered in any way from 0, with −1 for noise: they are renumbered later."""

    labels: Ints
    model: Model  # how new rows are labelled
    resolved: dict[str, Any] = field(default_factory=dict)  # parameters whose values came from the data
    details: dict[str, Any] = field(default_factory=dict)  # which users see as `model`
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    point_indices: dict[str, np.ndarray] = field(default_factory=dict)  # arrays to serve as input row numbers
    cluster_values: dict[str, np.ndarray] = field(default_factory=dict)  # one value a label, for `clusters`
    cluster_arrays: dict[str, np.ndarray] = field(default_factory=dict)  # arrays with one row a label
    label_arrays: dict[str, Ints] = field(default_factory=dict)  # arrays whose values are labels
    memberships: Singles | None = None  # one row a point, and one column a label
    linkage: Floats | None = None
    warnings: list[str] = field(default_factory=list)
