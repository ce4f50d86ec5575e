"""The sum of the differences between all pairs of cluster sizes, which is the Gini index's numerator, kept up to date
as clusters come and go. Weighted clusters may all differ in size, so the sizes are held in a digital search tree: a
node holds any one size whose leading bits spell the path to it, and the tree needs no balancing."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.compute.kernel import inlined

_NO_CHILD = _ROOT = 0
_BITS_OF_ONE = 1023 << 52
_ZERO_BITS = 4  # that lead in every size from 1 to 2²⁵⁶, once the bits of 1 are subtracted


class SizeTree(NamedTuple):
    sizes: Floats
    counts: Ints  # the clusters of a node's own size; a node with none is free for another size
    subtree_counts: Ints
    subtree_sums: Floats
    children: Ints  # the smaller sizes, then the larger
    last_node: Ints  # one number
    differences: Floats  # one number


def new_size_tree() -> SizeTree:
    sizes, subtree_sums, differences = np.zeros((3, 1))
    counts, subtree_counts, last_node = np.zeros((3, 1), np.int32)
    return SizeTree(sizes, counts, subtree_counts, subtree_sums, np.zeros((1, 2), np.int32), last_node, differences)


def with_room(tree: SizeTree, additions: int) -> SizeTree:
    """A kernel cannot allocate, and each cluster that it adds may need a node."""
    needed = int(tree.last_node[0]) + 1 + additions
    if needed <= len(tree.sizes):
        return tree
    longer = [np.concatenate([each, np.zeros((needed, *each.shape[1:]), each.dtype)]) for each in tree[:-2]]
    return SizeTree._make([*longer, tree.last_node, tree.differences])


@inlined
def recount(tree: SizeTree, size: float, bits: int, change: int) -> None:
    """Adds one cluster, or removes one if the change is −1. Sizes are at least 1, and in the order of their `bits`."""
    path = (bits - _BITS_OF_ONE) << _ZERO_BITS
    node, differences, is_recorded = np.uint32(_ROOT), 0.0, False
    while True:
        differences += tree.counts[node] * abs(tree.sizes[node] - size)
        if not is_recorded:
            tree.subtree_counts[node] += change
            tree.subtree_sums[node] += change * size
            is_recorded = tree.sizes[node] == size if tree.counts[node] else change > 0
            if is_recorded:
                tree.sizes[node] = size
                tree.counts[node] += change
        side, path = int(path < 0), path << 1
        near, far = np.uint32(tree.children[node, side]), np.uint32(tree.children[node, 1 - side])
        if far != _NO_CHILD:  # its sizes are all smaller than this one, or all larger
            differences += abs(tree.subtree_sums[far] - tree.subtree_counts[far] * size)
        if is_recorded and (near == _NO_CHILD or not tree.subtree_counts[near]):
            break
        if near == _NO_CHILD:
            tree.last_node[0] += 1
            tree.children[node, side] = near = np.uint32(tree.last_node[0])
        node = near
    tree.differences[0] += change * differences
