"""Finds the closest two clusters, merge after merge, by lazy nearest neighbours (Müllner 2011).

A cluster looks for its nearest when it is made, and again only when it comes to the front and that neighbour has
changed since. Of any two clusters the newer has seen the older, so the least key is never above the least distance.
A cluster that knows its runner-up can wait until that key comes to the front. Without this, one growing cluster that is
everyone's nearest, as is usual in high dimension, would make everyone look after every merge.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.compute import progress
from kume.algorithms.compute.arithmetic import place_of_least
from kume.algorithms.compute.kernel import inlined
from kume.algorithms.neighbors.metrics import PACKET, Space
from kume.algorithms.neighbors.nearest import nearest_neighbors
from kume.algorithms.neighbors.tree import build_tree

_GONE = np.iinfo(np.int32).max  # when a cluster that was merged into another changed: later than any look
_CELLS_A_SLICE = 1 << 27


class Merging(NamedTuple):
    """A cluster goes by the number of its lowest point."""

    keys: Floats  # padded to whole packets with infinity
    runners_up: Floats  # keys
    nearest: Ints
    looked_at: Ints  # in merges so far
    changed_at: Ints
    sizes: Ints  # in points
    ends: Ints
    heights: Floats


def start_merging(count: int) -> Merging:
    """Every cluster starts out needing to look."""
    keys = np.pad(np.full(count, -np.inf), (0, -count % PACKET), constant_values=np.inf)
    times = np.full(count, -1, np.int32), np.zeros(count, np.int32)
    record = np.empty((count - 1, 2), np.int32), np.empty(count - 1)
    return Merging(keys, np.full(count, -np.inf), np.zeros(count, np.int32), *times, np.ones(count, np.int32), *record)


def start_from_neighbors(space: Space) -> Merging:
    merging = start_merging(len(space.points))
    if len(space.points) > 1:
        tree = build_tree(space)
        found = nearest_neighbors(tree, 1)
        merging.keys[tree.order], merging.nearest[tree.order] = found.keys[:, 0], tree.order[found.positions[:, 0]]
        merging.looked_at[:] = 0
    return merging


def run_merges(merges: int, cells: int, merge_some: Callable[..., int], *arguments: Any) -> int:
    """Calls `merge_some(start, stop, *arguments)`, which gives the merges made so far, a slice at a time. The more
    `cells` one merge reads, the shorter the slices, so that Ctrl-C need not wait."""
    size = min(256, _CELLS_A_SLICE // cells + 1)
    for start in range(0, merges, size):
        stop = min(merges, start + size)
        if (made := merge_some(start, stop, *arguments)) < stop:
            return made
        progress.report(stop / merges)
    return merges


@inlined
def front(merging: Merging) -> tuple[int, bool]:
    """The cluster with the least key, and whether that key is still true."""
    while True:
        cluster = place_of_least(merging.keys)
        is_true = merging.looked_at[cluster] >= merging.changed_at[merging.nearest[cluster]]
        if is_true or not merging.keys[cluster] < merging.runners_up[cluster]:
            return cluster, is_true
        merging.keys[cluster] = merging.runners_up[cluster]


@inlined
def note_nearest(merging: Merging, cluster: int, nearest: int, key: float, merges: int) -> None:
    merging.keys[cluster], merging.nearest[cluster], merging.looked_at[cluster] = key, nearest, merges


@inlined
def record_merge(merging: Merging, cluster: int, merge: int) -> tuple[int, int]:
    """Merges a cluster with its nearest, and gives the one that stays and the one that goes. Sizes are not updated."""
    stays, goes = min(cluster, merging.nearest[cluster]), max(cluster, merging.nearest[cluster])
    merging.ends[merge, 0], merging.ends[merge, 1], merging.heights[merge] = stays, goes, merging.keys[cluster]
    merging.keys[goes], merging.changed_at[goes], merging.changed_at[stays] = np.inf, _GONE, merge + 1
    return stays, goes
