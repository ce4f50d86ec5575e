"""Lists of every point's nearest neighbours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints, Longs
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.metrics import PACKET
from kume.algorithms.neighbors.search import (
    NOBODY,
    UNWEIGHTED,
    Searcher,
    Tags,
    Weighting,
    chunk_size,
    found_position,
    packets_a_call,
    search_packet,
    searchers,
    set_query,
    tag_tree,
)
from kume.algorithms.neighbors.tree import ROOT, Tree


class Neighbors(NamedTuple):
    """For each position in a tree, its nearest points, nearest first."""

    positions: Ints
    keys: Floats
    at_ranks: Floats  # (rank, position): keys without their points, which are far cheaper to sort and store


def nearest_neighbors(
    tree: Tree, count: int, ranks: Sequence[int] = (), reach: float = np.inf, weighting: Weighting = UNWEIGHTED
) -> Neighbors:
    """Each point's `count` nearest other points, and its keys at some `ranks`, counted from 1. Where there are too
    few points, all the others and the farthest."""
    own, others = np.arange(len(tree.points), dtype=np.int32), len(tree.points) - 1
    ranks = [min(rank, others) for rank in ranks]
    return nearest_allowed(tree, min(count, others), own, own, own, ranks, reach, weighting)


def keys_at_rank(tree: Tree, rank: int) -> Floats:
    """0 at rank 0, which is the point itself."""
    keys: Floats = nearest_neighbors(tree, 0, [rank]).at_ranks[0]
    return keys


def nearest_allowed(
    tree: Tree,
    count: int,
    tags: Ints,
    first_ignored: Ints,
    last_ignored: Ints,
    ranks: Sequence[int] = (),
    reach: float = np.inf,
    weighting: Weighting = UNWEIGHTED,
) -> Neighbors:
    """Each point's nearest among those whose tags it does not ignore. Missing ones are NOBODY, at the reach."""
    total, deepest = len(tree.points), max([count, *ranks])
    found = Neighbors(np.empty((total, count), np.int32), np.empty((total, count)), np.zeros((len(ranks), total)))
    if deepest:
        wanted = first_ignored, last_ignored, float(reach), np.array(ranks, np.int64)
        arguments = tree, tag_tree(tree, tags), weighting, *wanted, found
        size = min(chunk_size(tree), PACKET * packets_a_call(tree))
        map_chunks(_search_all, total, size, *arguments, scratch=searchers(tree, deepest, count))
    return found


@kernel
def _search_all(
    start: int,
    stop: int,
    tree: Tree,
    tags: Tags,
    weighting: Weighting,
    first_tags: Ints,
    last_tags: Ints,
    reach: float,
    ranks: Longs,
    found: Neighbors,
    searcher: Searcher,
) -> None:
    search, screen = searcher
    point = start
    while point < stop:
        filled = 0
        while point < stop and filled < PACKET:
            if first_tags[point] > tags.lowest[ROOT] or last_tags[point] < tags.highest[ROOT]:
                search.queries[filled] = point
                filled += 1
            else:  # it ignores everything, and would waste a lane
                found.positions[point, :], found.keys[point, :], found.at_ranks[:, point] = NOBODY, reach, reach
            point += 1
        if not filled:
            break
        for lane in range(PACKET):
            query = search.queries[min(lane, filled - 1)]
            set_query(search, lane, tree, weighting, query, first_tags[query], last_tags[query], reach)
        search_packet(tree, tags, weighting, search, screen)
        for lane in range(filled):
            query = np.uint32(search.queries[lane])
            for place in range(len(search.candidates)):
                found.positions[query, place] = found_position(search, place, lane)
                found.keys[query, place] = search.keys[place, lane]
            for index in range(len(ranks)):
                found.at_ranks[index, query] = search.keys[ranks[index] - 1, lane]
