"""Disjoint sets over an array of parents. A set's root is its lowest member."""

import numpy as np

from kume.algorithms.arrays import Flags, Ints
from kume.algorithms.compute.kernel import inlined, kernel


def singletons(count: int) -> Ints:
    return np.arange(count, dtype=np.int32)


@inlined
def find(parents: Ints, member: int) -> int:
    at = np.uint32(member)  # unsigned, so that indexing need not look for negative places
    while np.uint32(parents[at]) != at:
        parents[at] = parents[np.uint32(parents[at])]
        at = np.uint32(parents[at])
    return np.int64(at)  # type: ignore[return-value]


@inlined
def unite(parents: Ints, one: int, other: int) -> bool:
    """Joins two members' sets, and says whether they were apart."""
    one, other = find(parents, one), find(parents, other)
    parents[max(one, other)] = min(one, other)
    return one != other


@kernel
def number_sets(parents: Ints) -> int:
    """Overwrites each parent with its set's number, counting from 0, and gives the number of sets."""
    sets = 0
    for member in range(len(parents)):
        if parents[member] == member:
            parents[member] = sets
            sets += 1
        else:
            parents[member] = parents[parents[member]]  # parents come first, so this one is numbered already
    return sets


@kernel
def unite_kept(parents: Ints, edges: Ints, kept: Flags) -> None:
    for edge in range(len(edges)):
        one, other = np.uint32(edges[edge, 0]), np.uint32(edges[edge, 1])
        if kept[edge] & (parents[one] != parents[other]):
            unite(parents, one, other)  # type: ignore[arg-type]


def components(count: int, edges: Ints, kept: Flags) -> Ints:
    """Labels the connected components that the kept edges make."""
    labels = singletons(count)
    unite_kept(labels, edges, kept)
    number_sets(labels)
    return labels
