"""Puts labels into the form that users see."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Ints, Longs
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.neighbors.centers import cluster_sizes
from kume.algorithms.specs.result import NOISE

_LISTED = 100


class Numbering(NamedTuple):
    labels: Ints
    former: Ints  # each cluster's label before
    sizes: Longs
    shown: Ints  # the label that users see for each cluster
    shown_labels: Ints  # and for each point


def by_first_appearance(labels: Ints, min_size: int = 1) -> Numbering:
    """Numbers clusters from 0, and makes noise of those below the size."""
    sizes = cluster_sizes(labels, int(labels.max()) + 1)
    renamed, former = np.empty_like(labels), np.empty(len(sizes), np.int32)
    count = _renumber(labels, sizes, min_size, np.full(len(sizes), NOISE, np.int32), renamed, former)
    return Numbering(renamed, former[:count], sizes[former[:count]], np.arange(count, dtype=np.int32), renamed)


def as_they_are(labels: Ints) -> Numbering:
    """For a prediction, whose labels are the fitted job's, and may skip some."""
    numbering = by_first_appearance(labels)
    return numbering._replace(shown=numbering.former, shown_labels=labels)


def largest(sizes: Longs) -> Longs:
    """The ones that a result has room to list, in their order."""
    return np.sort(np.argsort(-sizes, kind="stable")[: min(_LISTED, np.count_nonzero(sizes))])


@kernel
def _renumber(labels: Ints, sizes: Longs, min_size: int, names: Ints, renamed: Ints, former: Ints) -> int:
    count = 0
    for row in range(len(labels)):
        label = labels[row]
        if label >= 0 and names[label] == NOISE and sizes[label] >= min_size:
            names[label], former[count] = count, label
            count += 1
        renamed[row] = names[label] if label >= 0 else NOISE
    return count
