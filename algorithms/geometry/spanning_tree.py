"""The minimum spanning tree, by Borůvka's (1926) rounds: every component takes its shortest edge to another.

Most points find that edge in their neighbour lists. The rest search the tree, and only while they could still beat
their component's best. Edges are ordered by key, then by the `tree.order` of their ends, so the tree is unique.
"""

import math
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints, Longs
from kume.algorithms.compute import progress
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.run import current_run
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.geometry.edges import Edges
from kume.algorithms.neighbors.metrics import PACKET
from kume.algorithms.neighbors.nearest import Neighbors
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
from kume.algorithms.neighbors.tree import Tree
from kume.algorithms.neighbors.union_find import number_sets, singletons, unite

LISTED = 5  # neighbours to start from: more save little time, and take much memory
_REMEMBERED = 64  # components whose best key a chunk remembers


class _Exits(NamedTuple):
    """Each point's nearest point in another component. Where that is NOBODY, the key is a lower bound."""

    components: Ints
    targets: Ints
    keys: Floats
    sources: Ints  # the points that have a target; each chunk lists its own, from the chunk's start


class _Best(NamedTuple):
    """The point with each component's shortest exit."""

    sources: Ints
    keys: Floats


def spanning_tree(tree: Tree, neighbors: Neighbors, weighting: Weighting = UNWEIGHTED) -> Edges:
    """The neighbours must have been found under the same weighting."""
    count = remaining = len(tree.points)
    edges = Edges(np.empty((count - 1, 2), np.int32), np.empty(count - 1))
    exits = _Exits(singletons(count), np.full(count, NOBODY, np.int32), np.zeros(count), np.empty(count, np.int32))
    size = chunk_size(tree)
    rounds = max(1.0, math.log(count, 3))

    new_searcher = searchers(tree, 1, 1)

    def scratch() -> tuple[Searcher, _Best]:
        """With a small hash table from component to the best key in this chunk."""
        return new_searcher(), _Best(np.empty(_REMEMBERED, np.int32), np.empty(_REMEMBERED))

    def keep_best(counts: list[int]) -> None:
        _keep_best(tree.order, exits, size, np.array(counts), best)

    while remaining > 1:
        done = 1 - math.log(remaining, count)
        with progress.step(done, min(1.0, done + 1 / rounds)):
            best = _Best(np.full(remaining, NOBODY, np.int32), np.full(remaining, np.inf))
            keep_best(map_chunks(_exits_from_lists, count, size, neighbors, exits))
            arguments = tree, tag_tree(tree, exits.components), weighting, exits, best
            keep_best(map_chunks(_exits_from_tree, count, size, *arguments, scratch=scratch))
            merged = singletons(remaining)
            _join(exits, best, merged, edges, count - remaining)
            remaining = number_sets(merged)
            map_chunks(_rename, count, 8 * size, exits.components, merged)
    return edges


@kernel
def _exits_from_lists(start: int, stop: int, neighbors: Neighbors, exits: _Exits) -> int:
    """Takes exits from the neighbour lists, and gives the number of points that have one."""
    components, listed, found = exits.components, neighbors.positions.shape[1], 0
    for point in range(np.uint64(start), np.uint64(stop)):
        target, own = exits.targets[point], components[point]
        if target == NOBODY and exits.keys[point] > 0:
            continue  # its list ran out in an earlier round
        if target == NOBODY or components[np.uint32(target)] == own:
            target, key = NOBODY, neighbors.keys[point, listed - 1]
            for place in range(listed - 1, -1, -1):  # backwards, so that it needs no branch to stop at the first
                other = neighbors.positions[point, np.uint64(place)]
                is_outside, listed_key = components[np.uint32(other)] != own, neighbors.keys[point, np.uint64(place)]
                target, key = other if is_outside else target, listed_key if is_outside else key
            exits.targets[point], exits.keys[point] = target, max(exits.keys[point], key)
        exits.sources[np.uint64(start + found)] = point
        found += target != NOBODY
    return found


@inlined
def _ends_in_order(order: Ints, exits: _Exits, point: int) -> np.int64:
    one, other = np.int64(order[point]), np.int64(order[exits.targets[point]])
    return min(one, other) << 32 | max(one, other)


@kernel
def _keep_best(order: Ints, exits: _Exits, size: int, counts: Longs, best: _Best) -> None:
    for chunk in range(len(counts)):
        for point in exits.sources[chunk * size : chunk * size + counts[chunk]]:
            component, key = np.uint32(exits.components[np.uint32(point)]), exits.keys[np.uint32(point)]
            rival, least = best.sources[component], best.keys[component]
            wins = key < least
            if key == least:
                wins = _ends_in_order(order, exits, point) < _ends_in_order(order, exits, rival)
            best.sources[component], best.keys[component] = point if wins else rival, key if wins else least


@inlined
def _reach(best: _Best, seen: _Best, component: int) -> float:
    slot = component % _REMEMBERED
    return float(seen.keys[slot] if seen.sources[slot] == component else best.keys[component])


def _exits_from_tree(
    start: int,
    stop: int,
    tree: Tree,
    tags: Tags,
    weighting: Weighting,
    exits: _Exits,
    best: _Best,
    own: tuple[Searcher, _Best],
) -> int:
    """Searches for the points that might beat their component's best, and gives the number that found an exit."""
    own[1].sources.fill(NOBODY)
    point, listed, packets = start, start, packets_a_call(tree)
    while point < stop:
        current_run().stop_if_asked()
        point, listed = _search_packets(point, stop, listed, packets, tree, tags, weighting, exits, best, own)
    return listed - start


@kernel
def _search_packets(
    point: int,
    stop: int,
    listed: int,
    packets: int,
    tree: Tree,
    tags: Tags,
    weighting: Weighting,
    exits: _Exits,
    best: _Best,
    own: tuple[Searcher, _Best],
) -> tuple[int, int]:
    """Returns after so many packets, with the next point, and the next free place in `exits.sources`."""
    (search, screen), seen = own
    queries = search.queries
    for _ in range(packets):
        filled = 0
        while point < stop and filled < PACKET:
            if exits.targets[point] == NOBODY and exits.keys[point] <= _reach(best, seen, exits.components[point]):
                queries[filled] = point
                filled += 1
            point += 1
        if not filled:
            break
        for lane in range(PACKET):
            query = queries[min(lane, filled - 1)]
            component = exits.components[query]
            set_query(search, lane, tree, weighting, query, component, component, _reach(best, seen, component))
        search_packet(tree, tags, weighting, search, screen)
        for lane in range(filled):
            query, key = queries[lane], search.keys[0, lane]
            exits.targets[query], exits.keys[query] = found_position(search, 0, lane), key
            if exits.targets[query] != NOBODY:
                component = exits.components[query]
                slot = component % _REMEMBERED
                seen.keys[slot], seen.sources[slot] = min(key, _reach(best, seen, component)), component
                exits.sources[listed] = query
                listed += 1
    return point, listed


@kernel
def _join(exits: _Exits, best: _Best, merged: Ints, edges: Edges, added: int) -> None:
    for component in range(len(merged)):
        source = best.sources[component]
        target = exits.targets[source]
        if unite(merged, component, exits.components[target]):
            edges.ends[added, 0], edges.ends[added, 1], edges.keys[added] = source, target, best.keys[component]
            added += 1


@kernel
def _rename(start: int, stop: int, components: Ints, names: Ints) -> None:
    for point in range(np.uint64(start), np.uint64(stop)):
        components[point] = names[components[point]]
