"""Range queries, a packet at a time: the leaves that may hold a point within each query's reach."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.lanes import bits, load
from kume.algorithms.neighbors.metrics import PACKET, keys_to_box, new_packet
from kume.algorithms.neighbors.tree import ROOT, STACK_SIZE, Tree, is_leaf


class Ranges(NamedTuple):
    packet: Floats
    reaches: Floats  # keys; negative in an idle lane
    leaves: Ints
    stack: Ints


def new_ranges(tree: Tree) -> Ranges:
    leaves = np.empty(len(tree.starts) // 2, np.int32)
    return Ranges(new_packet(tree.points), np.empty(PACKET), leaves, np.empty(STACK_SIZE, np.int32))


@kernel
def leaves_within(tree: Tree, ranges: Ranges) -> int:
    """Lists the leaves in order, and gives their number."""
    stack, reach, count = ranges.stack, load(ranges.reaches, 0, PACKET), 0
    stack[0], height = ROOT, 1
    while height:
        height -= 1
        node = stack[height]
        if node != ROOT and not bits(keys_to_box(tree.metric, ranges.packet, tree.lows, tree.highs, node) <= reach):
            continue
        if is_leaf(tree, node):
            ranges.leaves[count] = node
            count += 1
        else:
            stack[height], stack[height + 1] = 2 * node + 1, 2 * node
            height += 2
    return count
