"""Core distances: how far each site must reach to hold `min_samples` rows, or that much weight, its own included."""

import numpy as np

from kume.algorithms.arrays import Floats, Longs
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.metrics import PACKET
from kume.algorithms.neighbors.nearest import Neighbors
from kume.algorithms.neighbors.search import (
    NOBODY,
    UNWEIGHTED,
    Searcher,
    Tags,
    Weighting,
    found_position,
    packets_a_call,
    search_packet,
    searchers,
    set_query,
    tag_tree,
)
from kume.algorithms.neighbors.tree import Tree
from kume.algorithms.neighbors.union_find import singletons
from kume.algorithms.specs.errors import InvalidInput

NEARLY = 1 - 1e-12  # a sum of weights this close to a count reaches it, so that fifty times 0.1 is 5
_MOST_NEIGHBORS = 1000  # as many as the largest min_samples needs of whole rows
_REMEDY = "multiply the weights so that a typical row weighs about 1"


def require_weight(weights: Floats | None, least: int, name: str) -> None:
    """Shares that add up to 1 would quietly make noise of every row."""
    if weights is not None and weights.sum() < least * NEARLY and (weights % 1).any():
        raise InvalidInput(
            f"{name} is {least}, which is a total weight, but all the weights add up to {weights.sum():g}; {_REMEDY}",
            "weights",
        )


def core_keys(tree: Tree, listed: Neighbors, weights: Floats, min_samples: float, reach: float = np.inf) -> Floats:
    """Infinite where there is too little weight within the reach. Among sites that weigh less than 1, a list may end
    too soon: those search again for more and more neighbours, which are not stored."""
    keys, needed = np.empty(len(weights)), min_samples * NEARLY
    map_chunks(_keys_from_lists, len(keys), 1 << 16, listed, weights, needed, keys, quietly=True)
    depth = listed.keys.shape[1]
    while len(unknown := np.flatnonzero(np.isnan(keys))):
        if depth >= len(keys) - 1:  # they have met every other site
            keys[unknown] = np.inf
            break
        depth = min(4 * depth + 4, len(keys) - 1, _MOST_NEIGHBORS)
        _search_deeper(tree, unknown, depth, weights, needed, float(reach), keys)
    return keys


def _search_deeper(
    tree: Tree, sites: Longs, depth: int, weights: Floats, needed: float, reach: float, keys: Floats
) -> None:
    tags, is_last_try = tag_tree(tree, singletons(len(keys))), depth == _MOST_NEIGHBORS < len(keys) - 1

    def search(start: int, stop: int, searcher: Searcher) -> None:
        _keys_from_tree(sites[start:stop], tree, tags, UNWEIGHTED, weights, needed, reach, keys, searcher)
        if is_last_try and np.isnan(keys[sites[start:stop]]).any():
            raise InvalidInput(
                f"min_samples is {needed:g}, which is a total weight, but some rows' {_MOST_NEIGHBORS:,} nearest "
                f"neighbours weigh less than that together; lower min_samples, or {_REMEDY}",
                "weights",
            )

    size = PACKET * min(1 + 256 // depth, packets_a_call(tree))
    map_chunks(search, len(sites), size, scratch=searchers(tree, depth, depth), quietly=True)


@kernel
def _keys_from_lists(start: int, stop: int, listed: Neighbors, weights: Floats, needed: float, keys: Floats) -> None:
    """NaN where a full list holds too little."""
    for site in range(start, stop):
        held, place, key = weights[site], 0, 0.0
        while held < needed and place < listed.keys.shape[1]:
            if listed.positions[site, place] == NOBODY:
                held = key = np.inf
            else:
                held, key = held + weights[listed.positions[site, place]], listed.keys[site, place]
            place += 1
        keys[site] = key if held >= needed else np.nan


@kernel
def _keys_from_tree(
    sites: Longs,
    tree: Tree,
    tags: Tags,
    weighting: Weighting,
    weights: Floats,
    needed: float,
    reach: float,
    keys: Floats,
    searcher: Searcher,
) -> None:
    """Leaves a key as it is where the search, too, finds too little."""
    search, screen = searcher
    for first in range(0, len(sites), PACKET):
        for lane in range(PACKET):
            site = sites[min(first + lane, len(sites) - 1)]
            set_query(search, lane, tree, weighting, site, site, site, reach)
        search_packet(tree, tags, weighting, search, screen)
        for lane in range(min(PACKET, len(sites) - first)):
            site = sites[first + lane]
            held = weights[site]
            for place in range(len(search.keys)):
                other = found_position(search, place, lane)
                if other == NOBODY:
                    keys[site] = np.inf
                    break
                held += weights[other]
                if held >= needed:
                    keys[site] = search.keys[place, lane]
                    break
