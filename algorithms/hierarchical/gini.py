"""The sum of the differences between all pairs of cluster sizes, which is the Gini index's numerator, kept up to date
as clusters come and go. Weighted clusters may all differ in size, so the sizes are held in a digital search tree: a
node holds any one size whose leading bits spell the path to it, and the tree needs no balancing."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.compute.kernel import kernel

_NO_CHILD = _ROOT = 0


class SizeTree(NamedTuple):
    sizes: Floats
    counts: Ints  # the clusters of a node's own size; a node with none is free for another size
    subtree_counts: Ints
    subtree_sums: Floats
    children: Ints  # the smaller sizes, then the larger
    last_node: Ints  # one number
    differences: Floats  # one number


def new_size_tree(most_additions: int) -> SizeTree:
    counts, subtree_counts = np.zeros((2, most_additions), np.int32)
    sizes, subtree_sums = np.zeros((2, most_additions))
    children = np.zeros((most_additions, 2), np.int32)
    return SizeTree(sizes, counts, subtree_counts, subtree_sums, children, np.zeros(1, np.int32), np.zeros(1))


@kernel
def recount(tree: SizeTree, size: float, bits: int, change: int) -> None:
    """Adds one cluster, or removes one if the change is −1. Positive floats are in the order of their `bits`."""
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
        bits <<= 1
        side = int(bits < 0)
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
