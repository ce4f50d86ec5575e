"""The nearest-neighbour search. Sixteen nearby queries walk the tree together, one in each vector lane.

Every point has an integer tag, and every query ignores a range of tags. That one rule finds the nearest other point,
the nearest earlier point, and the nearest point of another component. Equal keys go to the lower `tree.order`.
A `Weighting`, such as core distances, may raise the keys between points. It is not the user's row weights.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints, Longs, aligned
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.lanes import Vector, bits, larger, load, select, smaller, spread, store
from kume.algorithms.neighbors.metrics import (
    BATCH,
    PACKET,
    keys_to_box,
    keys_to_points,
    new_batch,
    new_packet,
    put_in_packet,
)
from kume.algorithms.neighbors.screen import GROUP, Screen, center_queries, key_bounds, next_group_within, screens_of
from kume.algorithms.neighbors.tree import ROOT, STACK_SIZE, Tree, is_leaf, push_children

NOBODY = -1  # the position given when no point was found
# A candidate is one integer: its `tree.order` in the high 32 bits, so that one comparison breaks ties, and its position
# in the low 32. This sentinel compares above every real candidate, and its low bits read as NOBODY.
_NO_CANDIDATE = (1 << 63) - 1
_CELLS_A_CALL = 1 << 31  # about as many coordinates as a thread compares in a third of a second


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
    """One thread's working memory: a packet of queries and the best candidates for each."""

    queries: Ints  # their positions
    packet: Floats
    ignored: Ints  # the first and the last tag that each query ignores
    weights: Floats
    keys: Floats
    candidates: Longs
    stack: Ints
    passed: Ints  # the positions, in a batch of points, that are within some query's reach
    passed_keys: Floats


Searcher = tuple[Search, Screen | None]


def searchers(tree: Tree, count: int, with_positions: int) -> Callable[[], Searcher]:
    """Makes each thread's working memory for the `count` least keys, and the points of the first `with_positions`."""
    new_screen = screens_of(tree, count)

    def new_searcher() -> Searcher:
        search = Search(
            np.empty(PACKET, np.int32),
            new_packet(tree.points),
            aligned((2, PACKET), np.int32),
            aligned((PACKET,), fill=1),
            aligned((count, PACKET)),
            aligned((with_positions, PACKET), np.int64),
            np.empty(STACK_SIZE, np.int32),
            np.empty(BATCH, np.int32),
            new_batch(),
        )
        return search, new_screen()

    return new_searcher


def chunk_size(tree: Tree) -> int:
    """Queries in a chunk: enough to hide the cost of a call, and few enough to keep every thread busy."""
    return PACKET * int(np.clip(len(tree.points) // (32 * PACKET), 16, 512))


def packets_a_call(tree: Tree) -> int:
    """How many a kernel may search for before it returns, since Ctrl-C cannot stop it midway. The points that a search
    visits about double with each feature, until they are all of them."""
    count, features = tree.points.shape
    visited = min(count, 128 << features) if len(tree.starts) > 2 else count
    return max(1, int(_CELLS_A_CALL // (PACKET * visited * features)))


def tag_tree(tree: Tree, of_point: Ints) -> Tags:
    tags = Tags(of_point, np.empty_like(tree.starts), np.empty_like(tree.starts))
    _span_nodes(tree.starts, tree.stops, *tags)
    return tags


def weigh_tree(tree: Tree, kind: int, of_point: Floats) -> Weighting:
    lowest, highest = np.empty((2, len(tree.starts)))
    _span_nodes(tree.starts, tree.stops, of_point, lowest, highest)
    return Weighting(kind, of_point, lowest)


@inlined
def _weighted(kind: int, keys: Vector, own: Vector, other: float) -> Vector:
    if kind == REACH:
        return larger(larger(keys, own), other)
    return keys * (own * (2 * other) / (own + other))


@inlined
def set_query(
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
    search.ignored[0, lane], search.ignored[1, lane], search.keys[0, lane] = first_tag, last_tag, reach


@inlined
def found_position(search: Search, place: int, lane: int) -> int:
    return np.int32(search.candidates[place, lane] & 0xFFFFFFFF)  # type: ignore[no-any-return,return-value,unused-ignore]


@kernel
def search_packet(tree: Tree, tags: Tags, weighting: Weighting, search: Search, screen: Screen | None) -> None:
    packet, stack, reach = search.packet, search.stack, load(search.keys, (0, 0), PACKET)
    _fill(search.keys, reach)
    _fill(search.candidates, spread(_NO_CANDIDATE, PACKET))
    if screen is not None:
        _fill(screen.ceilings, reach)
    stack[0], height = ROOT, 1
    while height:
        height -= 1
        node = stack[height]
        wanted = _allows(search, tags.lowest[node], tags.highest[node])
        if not bits(wanted):
            continue
        if node != ROOT:
            keys = keys_to_box(tree.metric, packet, tree.lows, tree.highs, node)
            if weighting.kind != PLAIN:
                keys = _weighted(weighting.kind, keys, load(search.weights, 0, PACKET), weighting.lowest[node])
            if not bits(wanted & (keys <= reach)):
                continue
        if not is_leaf(tree, node):
            height = push_children(tree, node, packet, stack, height)
        elif screen is not None:
            reach = _screen_leaf(tree, tags, weighting, search, screen, node, reach)
        else:
            reach = _try_points(tree, tags, weighting, search, tree.starts[node], tree.stops[node], reach)
    if screen is not None:
        _try_shortlist(tree, tags, weighting, search, screen, reach)


@inlined
def _allows(search: Search, lowest_tag: int, highest_tag: int) -> Vector:
    return (lowest_tag < load(search.ignored, (0, 0), PACKET)) | (highest_tag > load(search.ignored, (1, 0), PACKET))


@kernel
def _try_points(
    tree: Tree, tags: Tags, weighting: Weighting, search: Search, start: int, stop: int, reach: Vector
) -> Vector:
    """Keeps those that are among a query's best so far, and gives the key that a point must then beat."""
    for first in range(start, stop, BATCH):
        passed = 0  # counted without a branch, which would be mispredicted at every other point
        keys_to_points(tree.metric, search.packet, tree.points, first, min(stop, first + BATCH), search.passed_keys)
        for place in range(min(stop - first, BATCH)):
            position = np.uint64(first + place)
            keys, tag = load(search.passed_keys, (place, 0), PACKET), tags.of_point[position]
            close = (keys <= reach) & _allows(search, tag, tag)
            store(search.passed_keys, (passed, 0), select(close, keys, np.nan))
            search.passed[np.uint64(passed)] = position
            passed += bits(close) != 0
        for index in range(passed):
            keys, point = load(search.passed_keys, (index, 0), PACKET), np.uint32(search.passed[index])
            if weighting.kind != PLAIN:
                weighted = _weighted(weighting.kind, keys, load(search.weights, 0, PACKET), weighting.of_point[point])
                keys = select((keys <= reach) & (weighted <= reach), weighted, np.nan)
            reach = smaller(_insert(search, keys, np.int64(tree.order[point]) << 32 | np.int64(point)), reach)
    return reach


@kernel
def _screen_leaf(
    tree: Tree, tags: Tags, weighting: Weighting, search: Search, screen: Screen, leaf: int, reach: Vector
) -> Vector:
    """Shortlists the points that may be within reach. Their upper bounds shrink the reach, which rules most of
    them out again before their exact keys are computed."""
    norms = center_queries(screen, search.packet, tree.points, tree.starts[leaf])
    group, stop = tree.starts[leaf] // GROUP, (tree.stops[leaf] + GROUP - 1) // GROUP
    while True:
        group, members = next_group_within(screen, group, stop, norms, reach)
        if not members:
            return reach
        for position in range(group * GROUP, min(len(tree.points), (group + 1) * GROUP)):
            if not members >> position % GROUP & 1:
                continue
            floors, ceilings = key_bounds(screen, position, norms)
            if weighting.kind != PLAIN:
                own, other = load(search.weights, 0, PACKET), weighting.of_point[position]
                floors = _weighted(weighting.kind, floors, own, other)
                ceilings = _weighted(weighting.kind, ceilings, own, other)
            close = (floors <= reach) & _allows(search, tags.of_point[position], tags.of_point[position])
            if bits(close):
                reach = smaller(_insert_keys(screen.ceilings, 0, select(close, ceilings, np.nan)), reach)
                if screen.listed[0] == len(screen.shortlist):
                    reach = _try_shortlist(tree, tags, weighting, search, screen, reach)
                screen.shortlist[screen.listed[0]] = position
                store(screen.floors, (screen.listed[0], 0), select(close, floors, np.nan))
                screen.listed[0] += 1
        group += 1


@kernel
def _try_shortlist(
    tree: Tree, tags: Tags, weighting: Weighting, search: Search, screen: Screen, reach: Vector
) -> Vector:
    for index in range(screen.listed[0]):
        if bits(load(screen.floors, (index, 0), PACKET) <= reach):
            position = screen.shortlist[index]
            reach = _try_points(tree, tags, weighting, search, position, position + 1, reach)
    screen.listed[0] = 0
    return reach


@inlined
def _fill(rows: np.ndarray, lanes: Vector) -> None:
    for row in range(len(rows)):
        store(rows, (row, 0), lanes)


@inlined
def _insert(search: Search, keys: Vector, candidate: np.int64) -> Vector:
    """One step of insertion sort in every lane at once, which gives the last keys. A lane with NaN stays as it is."""
    moving_keys, moving_candidates = keys, spread(candidate, PACKET)
    for place in range(len(search.candidates)):
        held_keys, held_candidates = load(search.keys, (place, 0), PACKET), load(search.candidates, (place, 0), PACKET)
        ahead = (keys < held_keys) | ((keys == held_keys) & (candidate < held_candidates))
        store(search.keys, (place, 0), select(ahead, moving_keys, held_keys))
        store(search.candidates, (place, 0), select(ahead, moving_candidates, held_candidates))
        moving_keys, moving_candidates = select(ahead, held_keys, keys), select(ahead, held_candidates, candidate)
    return _insert_keys(search.keys, len(search.candidates), moving_keys)


@inlined
def _insert_keys(ascending: Floats, first: int, keys: Vector) -> Vector:
    moving = keys
    for place in range(first, len(ascending)):
        held = load(ascending, (place, 0), PACKET)
        store(ascending, (place, 0), smaller(moving, held))
        moving = larger(held, keys)
    return load(ascending, (len(ascending) - 1, 0), PACKET)


@kernel
def _span_nodes(starts: Ints, stops: Ints, of_point: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> None:
    for node in range(len(starts) - 1, 0, -1):
        if 2 * node >= len(starts):
            low = high = of_point[starts[node]]
            for position in range(np.uint64(starts[node]), np.uint64(stops[node])):
                low, high = min(low, of_point[position]), max(high, of_point[position])
            lowest[node], highest[node] = low, high
        else:
            lowest[node] = min(lowest[2 * node], lowest[2 * node + 1])
            highest[node] = max(highest[2 * node], highest[2 * node + 1])
