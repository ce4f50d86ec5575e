"""All that a finished job leaves, whether it is in memory, in the database or in a model file."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.result import DROPPED, Summary
from kume.algorithms.specs.table import Table


class SavedModel(BaseModel):
    """Enough to restore a model from the result's arrays. Reading it needs none of the numerics."""

    algorithm: str  # the one that fitted it, which `auto` may have chosen
    kind: str
    settings: dict[str, Any]
    references: str | None  # the array that names the fitted rows whose features it needs


class Trained(NamedTuple):
    """All that labelling new rows takes."""

    recipe: Recipe
    params: dict[str, Any]  # with defaults resolved
    n_clusters: int
    preparation: str  # as JSON
    model: SavedModel
    arrays: Mapping[str, np.ndarray]
    references: Callable[[], Table]  # the features of the model's reference rows; empty if it has none
    job_id: str = ""


class Outcome(NamedTuple):
    summary: Summary
    trained: Trained


def reference_rows(name: str | None, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """`labels` stands for every row that has one."""
    if name is None:
        return np.empty(0, np.int64)
    return np.flatnonzero(arrays[name] != DROPPED) if name == "labels" else arrays[name]


def reference_table(
    read: Callable[[Sequence[str]], Table], recipe: Recipe, model: SavedModel, arrays: Mapping[str, np.ndarray]
) -> Table:
    """A matrix needs none: each new row brings its own distances to the fitted rows."""
    names = recipe.features or []
    if recipe.kind != "table" or not len(rows := reference_rows(model.references, arrays)):
        return {}
    table = read(names)
    return {name: table[name]._replace(values=table[name].values[rows]) for name in names}


class LazyArrays(Mapping[str, np.ndarray]):
    """A result's arrays, each read when first asked for."""

    def __init__(self, names: Iterable[str], read: Callable[[str], np.ndarray]) -> None:
        self._names, self._read = list(names), read
        self._found: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._names:
            raise KeyError(name)
        if name not in self._found:
            self._found[name] = _cophenetic(self["linkage"]) if name == "cophenetic" else self._read(name)
        return self._found[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<arrays: {', '.join(self._names)}>"


def kept_arrays(arrays: Mapping[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
    """Those worth storing: the cophenetic matrix is large, and quick to work out again."""
    return ((name, arrays[name]) for name in arrays if name != "cophenetic")


def _cophenetic(linkage: np.ndarray) -> np.ndarray:
    """The height at which each pair first joins."""
    count = len(linkage) + 1
    heights, members = np.zeros((count, count)), {leaf: [leaf] for leaf in range(count)}
    for node, (one, other, height, _) in enumerate(linkage.tolist(), count):
        left, right = members.pop(int(one)), members.pop(int(other))
        heights[np.ix_(left, right)] = heights[np.ix_(right, left)] = height
        members[node] = left + right
    return heights
