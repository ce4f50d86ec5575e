"""All that a finished job leaves, whether it is in memory, in the database or in a model file."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np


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
