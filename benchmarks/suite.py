"""A folder of labelled sets: `NAME.data.gz`, with one `NAME.labelsN.gz` for each reference labelling (0 is noise)."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import adjusted_rand_score

from kume.algorithms.arrays import Floats


class LabelledSet(NamedTuple):
    name: str
    points: Floats
    references: list[np.ndarray]

    @property
    def k(self) -> int:
        return int(self.references[0].max())

    def score(self, labels: np.ndarray) -> float:
        """The adjusted Rand index against the best reference. Its noise is left out, and each point that the method
        calls noise is a cluster of its own."""
        apart = np.where(labels < 0, labels.max() + 1 + np.arange(len(labels)), labels)
        return max(float(adjusted_rand_score(each[each > 0], apart[each > 0])) for each in self.references)


def labelled_sets(folder: Path) -> list[LabelledSet]:
    sets = []
    for path in sorted(folder.rglob("*.data.gz")):
        name = path.name.removesuffix(".data.gz")
        references = [np.loadtxt(each, int) for each in sorted(path.parent.glob(f"{name}.labels*.gz"))]
        sets.append(LabelledSet(f"{path.parent.name}/{name}", np.loadtxt(path, ndmin=2), references))
    if not sets:
        raise SystemExit(f"there is no *.data.gz under {folder}")
    return sets
