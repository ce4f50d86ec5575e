"""Puts labels into the form that users see."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Flags, Floats, Ints, Longs
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.neighbors.centers import cluster_weights
from kume.algorithms.specs.result import NOISE

_LISTED = 100
_ROUNDING = 1e-9  # so that fractional weights which add up to a size reach it


class Numbering(NamedTuple):
    labels: Ints
    former: Ints  # each cluster's label before
    sizes: Floats  # total weights
    shown: Ints  # the label that users see for each cluster
    shown_labels: Ints  # and for each point


def by_first_appearance(labels: Ints, min_size: int = 1, weights: Floats | None = None) -> Numbering:
    """Numbers clusters from 0, and makes noise of those that weigh less than the size. A size of 1 keeps them all."""
    sizes = cluster_weights(labels, int(labels.max()) + 1, weights)
    kept = sizes >= (min_size - _ROUNDING if min_size > 1 else 0)
    renamed, former = np.empty_like(labels), np.empty(len(sizes), np.int32)
    count = _renumber(labels, kept, np.full(len(sizes), NOISE, np.int32), renamed, former)
    return Numbering(renamed, former[:count], sizes[former[:count]], np.arange(count, dtype=np.int32), renamed)


def as_they_are(labels: Ints) -> Numbering:
    """For a prediction, whose labels are the fitted job's, and may skip some."""
    numbering = by_first_appearance(labels)
    return numbering._replace(shown=numbering.former, shown_labels=labels)


def largest(sizes: Floats | Longs) -> Longs:
    """The ones that a result has room to list, in their order."""
    return np.sort(np.argsort(-sizes, kind="stable")[: min(_LISTED, np.count_nonzero(sizes))])


@kernel
def _renumber(labels: Ints, kept: Flags, names: Ints, renamed: Ints, former: Ints) -> int:
    count = 0
    for row in range(len(labels)):
        label = labels[row]
        if label >= 0 and names[label] == NOISE and kept[label]:
            names[label], former[count] = count, label
            count += 1
        renamed[row] = names[label] if label >= 0 else NOISE
    return count
