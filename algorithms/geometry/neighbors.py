"""The nearest-neighbour search. Sixteen nearby queries walk the tree together, one in each vector lane.

Every point has an integer tag, and every query ignores a range of tags. That one rule finds the nearest other point,
the nearest earlier point, and the nearest point of another component. Equal keys go to the lower `tree.order`.
Points may also carry weights, which raise the keys between them.
"""

from typing import NamedTuple

import numpy as np

from algorithms.arrays import Floats, Ints, Longs
from algorithms.compute.kernel import helper, inlined, kernel
from algorithms.compute.lanes import Vector, bits, larger, load, select, smaller, spread, store
from algorithms.compute.threads import map_chunks
from algorithms.geometry.metrics import PACKET, keys_to_box, keys_to_point, new_packet, put_in_packet
from algorithms.geometry.tree import ROOT, STACK_SIZE, Tree, is_leaf, push_children

NOBODY = -1
# A found point is held as its order above its position, so one comparison breaks ties. This is nobody, and loses all.
_NO_FIND = (1 << 63) - 1


class Neighbors(NamedTuple):
    """For each position in a tree, its nearest points, nearest first. There may be more keys than positions."""

    positions: Ints
    keys: Floats


class Weighting(NamedTuple):
    """REACH takes the largest of a key and its ends' weights. WARD multiplies a key by their harmonic mean."""

    kind: int
    of_point: Floats
    lowest: Floats  # within each node


PLAIN, REACH, WARD = range(3)
UNWEIGHTED = Weighting(PLAIN, np.empty(0), np.empty(0))


class Tags(NamedTuple):
    of_point: Ints
    lowest: Ints  # within each node
    highest: Ints


class Search(NamedTuple):
    """One thread's working memory: a packet of queries and the best finds of each."""

    packet: Floats
    ignored: Ints  # the first and the last tag that each query ignores
    weights: Floats
    keys: Floats
    finds: Longs
    stack: Ints


def new_search(tree: Tree, count: int, named: int) -> Search:
    return Search(
        new_packet(tree.points),
        np.empty((2, PACKET), np.int32),
        np.ones(PACKET),
        np.empty((count, PACKET)),
        np.empty((named, PACKET), np.int64),
        np.empty(STACK_SIZE, np.int32),
    )


def chunk_size(tree: Tree) -> int:
    """Queries in a chunk: enough to hide the cost of a call, and few enough to keep every thread busy."""
    return PACKET * int(np.clip(len(tree.points) // (32 * PACKET), 16, 512))


def tag_tree(tree: Tree, of_point: Ints) -> Tags:
    tags = Tags(of_point, np.empty_like(tree.starts), np.empty_like(tree.starts))
    _span_nodes(tree, *tags)
    return tags


def weigh_tree(tree: Tree, kind: int, of_point: Floats) -> Weighting:
    lowest, highest = np.empty((2, len(tree.starts)))
    _span_nodes(tree, of_point, lowest, highest)
    return Weighting(kind, of_point, lowest)


def nearest_neighbors(
    tree: Tree, count: int, named: int | None = None, reach: float = np.inf, weighting: Weighting = UNWEIGHTED
) -> Neighbors:
    """Each point's `count` nearest other points, or all of them if there are fewer. Only the first `named` get
    positions: a key alone costs a quarter as much to keep in order."""
    own = np.arange(len(tree.points), dtype=np.int32)
    return nearest_allowed(tree, min(count, len(own) - 1), own, own, own, named, reach, weighting)


def nearest_allowed(
    tree: Tree,
    count: int,
    tags: Ints,
    first_ignored: Ints,
    last_ignored: Ints,
    named: int | None = None,
    reach: float = np.inf,
    weighting: Weighting = UNWEIGHTED,
) -> Neighbors:
    """Each point's nearest among those whose tags it does not ignore. Missing ones are NOBODY, at the reach."""
    total, named = len(tree.points), count if named is None else min(named, count)
    found = Neighbors(np.empty((total, named), np.int32), np.empty((total, count)))
    if count:
        arguments = tree, tag_tree(tree, tags), weighting, first_ignored, last_ignored, float(reach), found
        map_chunks(_search_all, total, chunk_size(tree), *arguments, scratch=lambda: new_search(tree, count, named))
    return found


@inlined
def weighted(kind: int, keys: Vector, own: Vector, other: float) -> Vector:
    if kind == REACH:
        return larger(larger(keys, own), other)
    return keys * (own * (2 * other) / (own + other))


@helper
def ask(
    search: Search,
    lane: int,
    tree: Tree,
    weighting: Weighting,
    position: int,
    first_tag: int,
    last_tag: int,
    reach: float,
) -> None:
    """Puts a query in a lane. It will find only points whose key is at most `reach`."""
    put_in_packet(search.packet, lane, tree.points, position)
    if weighting.kind != PLAIN:
        search.weights[lane] = weighting.of_point[position]
    search.ignored[0, lane], search.ignored[1, lane] = first_tag, last_tag
    for place in range(len(search.keys)):
        search.keys[place, lane] = reach
    for place in range(len(search.finds)):
        search.finds[place, lane] = _NO_FIND


@helper
def found_position(search: Search, place: int, lane: int) -> int:
    return np.int32(search.finds[place, lane] & 0xFFFFFFFF)  # type: ignore[no-any-return,return-value,unused-ignore]


@kernel
def search_packet(tree: Tree, tags: Tags, weighting: Weighting, search: Search) -> None:
    packet, stack, last = search.packet, search.stack, len(search.keys) - 1
    first_ignored, last_ignored = load(search.ignored, (0, 0), PACKET), load(search.ignored, (1, 0), PACKET)
    reach = load(search.keys, (last, 0), PACKET)
    weights = load(search.weights, 0, PACKET)
    stack[0], height = ROOT, 1
    while height:
        height -= 1
        node = stack[height]
        wanted = (tags.lowest[node] < first_ignored) | (tags.highest[node] > last_ignored)
        if not bits(wanted):
            continue
        if node != ROOT:
            keys = keys_to_box(tree.metric, packet, tree.lows, tree.highs, node)
            if weighting.kind != PLAIN:
                keys = weighted(weighting.kind, keys, weights, weighting.lowest[node])
            if not bits(wanted & (keys <= reach)):
                continue
        if not is_leaf(tree, node):
            height = push_children(tree, node, packet, stack, height)
            continue
        for position in range(np.uint64(tree.starts[node]), np.uint64(tree.stops[node])):
            keys = keys_to_point(tree.metric, packet, tree.points, position)
            tag = tags.of_point[position]
            close = (keys <= reach) & ((tag < first_ignored) | (tag > last_ignored))
            if weighting.kind != PLAIN and bits(close):
                keys = weighted(weighting.kind, keys, weights, weighting.of_point[position])
                close &= keys <= reach
            if bits(close):
                _insert(search, select(close, keys, np.nan), np.int64(tree.order[position]) << 32 | np.int64(position))
                reach = load(search.keys, (last, 0), PACKET)


@helper
def _insert(search: Search, keys: Vector, find: np.int64) -> None:
    """One step of insertion sort in every lane at once. A lane whose key is NaN stays as it is."""
    moving_keys, moving_finds = keys, spread(find, PACKET)
    for place in range(len(search.finds)):
        held_keys, held_finds = load(search.keys, (place, 0), PACKET), load(search.finds, (place, 0), PACKET)
        ahead = (keys < held_keys) | ((keys == held_keys) & (find < held_finds))
        store(search.keys, (place, 0), select(ahead, moving_keys, held_keys))
        store(search.finds, (place, 0), select(ahead, moving_finds, held_finds))
        moving_keys, moving_finds = select(ahead, held_keys, moving_keys), select(ahead, held_finds, moving_finds)
    for place in range(len(search.finds), len(search.keys)):
        held_keys = load(search.keys, (place, 0), PACKET)
        store(search.keys, (place, 0), smaller(moving_keys, held_keys))
        moving_keys = larger(held_keys, moving_keys)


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
    found: Neighbors,
    search: Search,
) -> None:
    for first in range(start, stop, PACKET):
        for lane in range(PACKET):
            position = min(first + lane, stop - 1)
            ask(search, lane, tree, weighting, position, first_tags[position], last_tags[position], reach)
        search_packet(tree, tags, weighting, search)
        for lane in range(min(PACKET, stop - first)):
            for place in range(len(search.finds)):
                found.positions[first + lane, place] = found_position(search, place, lane)
            for place in range(len(search.keys)):
                found.keys[first + lane, place] = search.keys[place, lane]


@kernel
def _span_nodes(tree: Tree, of_point: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> None:
    for node in range(len(tree.starts) - 1, 0, -1):
        if is_leaf(tree, node):
            low = high = of_point[tree.starts[node]]
            for position in range(np.uint64(tree.starts[node]), np.uint64(tree.stops[node])):
                low, high = min(low, of_point[position]), max(high, of_point[position])
            lowest[node], highest[node] = low, high
        else:
            lowest[node] = min(lowest[2 * node], lowest[2 * node + 1])
            highest[node] = max(highest[2 * node], highest[2 * node + 1])
