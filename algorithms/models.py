"""A model labels new rows. It holds its own few numbers, and names the result's arrays that it is saved as.

The two kinds here serve most algorithms. An algorithm with a rule of its own defines a kind in its own module.
"""

from abc import abstractmethod
from collections.abc import Mapping
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.neighbors.metrics import MATRIX, Metric, Space, lengths
from kume.algorithms.neighbors.nearest import nearest_allowed
from kume.algorithms.neighbors.nearest_center import make_tiles, nearest_centers
from kume.algorithms.neighbors.tree import build_tree
from kume.algorithms.specs.catalog import find_algorithm
from kume.algorithms.specs.outcome import SavedModel, reference_rows
from kume.algorithms.specs.result import NOISE

_KINDS: dict[str, type[Model]] = {}


class Fitted(NamedTuple):
    """What a model works with."""

    arrays: Mapping[str, np.ndarray]  # by final labels; clusters that got no label come after the others
    n_clusters: int
    drops_small_clusters: bool
    references: Floats | None  # the points of the model's reference rows, unless the data was a matrix


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kind: ClassVar[str]
    # Each array's type, then its axes. Axes of one name are equally long, and `features` is the points' width.
    arrays: ClassVar[frozendict[str, str]]
    references: ClassVar[str | None] = None  # the array that names the fitted rows whose points it needs

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        _KINDS[cls.kind] = cls

    @abstractmethod
    def label(self, new: Space, fitted: Fitted) -> Ints:
        """One label for each new point."""

    def check(self, arrays: Mapping[str, np.ndarray], features: int) -> None:
        """Raises ValueError unless the arrays fit together. Kernels check no bounds, and a file may be damaged."""
        sizes = {"features": features}
        for name, layout in self.arrays.items():
            array, (dtype, *axes) = arrays[name], layout.split()
            shape = tuple(sizes.setdefault(axis, size) for axis, size in zip(axes, array.shape, strict=False))
            if not np.issubdtype(array.dtype, getattr(np, dtype)) or array.ndim != len(axes) or array.shape != shape:
                raise ValueError(f"its array {name} has the wrong type or shape")
            if not np.isfinite(array).all():
                raise ValueError(f"its array {name} holds a value that is not a number")
        if "clusters" in sizes and sizes["clusters"] <= max(0, arrays["labels"].max(initial=0)):
            raise ValueError("some of its clusters are missing")

    def saved(self, algorithm: str) -> SavedModel:
        return SavedModel(algorithm=algorithm, kind=self.kind, settings=self.model_dump(), references=self.references)


def restored(saved: SavedModel) -> Model:
    import_module(find_algorithm(saved.algorithm).module)  # which defines the kind, or imports it
    model = _KINDS[saved.kind].model_validate(saved.settings)
    if model.references != saved.references:
        raise ValueError("it names the wrong reference rows")
    return model


class Centers(Model):
    """A new row goes to its nearest centre."""

    kind = "centers"
    arrays = frozendict(centers="float64 clusters features")

    def label(self, new: Space, fitted: Fitted) -> Ints:
        # A centre with no label competes if its cluster was called noise, but not if it simply held no row.
        competing = slice(None if fitted.drops_small_clusters else max(1, fitted.n_clusters))
        found = self.best_cluster(new.points, *(fitted.arrays[name][competing] for name in self.arrays))
        return np.where(found < fitted.n_clusters, found, NOISE).astype(np.int32)

    def best_cluster(self, points: Floats, *arrays: Any) -> Ints:
        return nearest_centers(make_tiles(points), *arrays)


class NearestRows(Model):
    """A new row takes the label of the nearest reference row."""

    kind = "nearest_rows"
    arrays = frozendict(labels="int32 rows")
    references = "labels"

    def label(self, new: Space, fitted: Fitted) -> Ints:
        rows, points = self.candidates(fitted)
        if not len(rows):
            return np.full(len(new.points), NOISE, np.int32)
        if new.metric.kind == MATRIX:  # a new row holds its distances to the fitted rows
            nearest, distances = new.points[:, rows].argmin(axis=1), new.points[:, rows].min(axis=1)
        else:
            assert points is not None
            nearest, distances = _nearest_among(points, new.points, new.metric)
        found = fitted.arrays["labels"][rows[nearest]]
        return np.where(self.is_noise(new, fitted, found, distances), NOISE, found).astype(np.int32)

    def candidates(self, fitted: Fitted) -> tuple[np.ndarray, Floats | None]:
        """The rows that a new one may join, and their points."""
        return reference_rows(self.references, fitted.arrays), fitted.references

    def is_noise(self, new: Space, fitted: Fitted, found: Ints, distances: Floats) -> Any:
        """For each new row, from the label of its nearest candidate and the distance to it."""
        return False


def _nearest_among(known: Floats, points: Floats, metric: Metric) -> tuple[Any, Floats]:
    tree = build_tree(Space(np.vstack([known, points]), metric))
    is_new = (tree.order >= len(known)).astype(np.int32)
    found = nearest_allowed(tree, 1, is_new, is_new, np.ones_like(is_new))  # the known points ignore everything
    positions = np.argsort(tree.order)[len(known) :]
    return tree.order[found.positions[positions, 0]], lengths(metric, found.keys[positions, 0])
