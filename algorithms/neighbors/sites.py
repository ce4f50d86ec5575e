"""The **sites** of a space are its distinct points. Every method that ignores row order starts from a tree of them."""

from typing import NamedTuple

from kume.algorithms.arrays import Ints
from kume.algorithms.compute import progress
from kume.algorithms.compute.gather import looked_up
from kume.algorithms.neighbors.decimals import on_integers
from kume.algorithms.neighbors.distinct import distinct_points
from kume.algorithms.neighbors.metrics import Space
from kume.algorithms.neighbors.tree import Tree, build_tree
from kume.algorithms.neighbors.union_find import singletons


class Sites(NamedTuple):
    tree: Tree
    first_points: Ints  # for each position in the tree, its first copy in the space
    of_point: Ints  # for each point of the space, its position in the tree


def find_sites(space: Space) -> Sites:
    return distinct_sites(on_integers(space))


def distinct_sites(space: Space) -> Sites:
    with progress.step(0, 0.4):
        distinct = distinct_points(space)
    with progress.step(0.4, 1):
        tree = build_tree(space, rows=distinct.first_rows)
    positions = singletons(len(tree.order))
    positions[tree.order] = positions.copy()
    return Sites(tree, looked_up(distinct.first_rows, tree.order), looked_up(positions, distinct.of_row))
