"""The rules that decide which edges of a proximity graph stay."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Flags, Floats, Ints
from kume.algorithms.compute.arithmetic import SLACK, mean_and_deviation
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.graph.zahn import zahn_kept
from kume.algorithms.neighbors.metrics import lengths as to_lengths
from kume.algorithms.neighbors.nearest import Neighbors, keys_at_rank, nearest_neighbors
from kume.algorithms.neighbors.tree import Tree
from kume.algorithms.specs.graph import GraphParams

_DEFAULT_FACTORS = {"zahn": 3.0, "urquhart": 4.0, "local": 0.6, "length": 0.0}
_CHUNK = 1 << 17


class Surroundings(NamedTuple):
    """All that the cuts need at their defaults."""

    listed: Neighbors  # with keys at the usual rank
    concentration: float


def survey_surroundings(tree: Tree, count: int = 2) -> Surroundings:
    """A graph's builder may ask for longer lists, to start from."""
    listed = nearest_neighbors(tree, count, [_usual_rank(tree) // 3 + 1, _usual_rank(tree)])
    return Surroundings(listed._replace(at_ranks=listed.at_ranks[1:].copy()), _concentration(tree, listed))


def _usual_rank(tree: Tree) -> int:
    return min(GraphParams().neighbors, len(tree.points) - 1)


def kept_edges(
    tree: Tree, around: Surroundings, ends: Ints, lengths: Floats, params: GraphParams
) -> tuple[Flags, float]:
    """Which edges stay, and the threshold that decided it."""
    threshold = _DEFAULT_FACTORS[params.cut] if params.threshold is None else params.threshold
    kept, listed = np.ones(len(ends), np.bool_), around.listed
    if not len(ends):
        return kept, threshold
    match params.cut:
        case "length":
            if params.threshold is None:
                threshold, _ = mean_and_deviation(_scales(tree, listed, 10))
            kept = lengths <= threshold * SLACK
        case "local":
            scales = _scales(tree, listed, params.neighbors)
            if params.threshold is None:
                threshold = max(threshold, around.concentration)
            map_chunks(_local, len(ends), _CHUNK, ends, lengths, scales, threshold * SLACK, kept)
        case "urquhart" if len(tree.points) > 2:
            first, second = _scales(tree, listed, 1), _scales(tree, listed, 2)
            map_chunks(_urquhart, len(ends), _CHUNK, ends, lengths, listed, first, second, threshold * SLACK, kept)
        case "zahn":
            kept = zahn_kept(len(tree.points), ends, lengths, threshold, params.deviations, params.depth)
    return kept, threshold


def _scales(tree: Tree, listed: Neighbors, rank: int) -> Floats:
    """Each point's distance to its neighbour of this rank."""
    rank = min(rank, len(tree.points) - 1)
    if rank <= listed.keys.shape[1]:
        return to_lengths(tree.metric, listed.keys[:, rank - 1])
    return to_lengths(tree.metric, listed.at_ranks[0] if rank == _usual_rank(tree) else keys_at_rank(tree, rank))


def _concentration(tree: Tree, listed: Neighbors) -> float:
    """The median distance to the 7th neighbour over that to the 20th: 0.6 in the plane, and nearer 1 as dimensions
    are added and all neighbours become equally far. A smaller factor would cut most edges there."""
    near, far = (to_lengths(tree.metric, keys[:: len(keys) // 2000 + 1]) for keys in listed.at_ranks)
    return round(float(np.median(near / np.maximum(far, 1e-300))), 2)


@kernel
def _local(start: int, stop: int, ends: Ints, lengths: Floats, scales: Floats, factor: float, kept: Flags) -> None:
    """Keeps an edge that is short on the scale of both its ends."""
    for edge in range(start, stop):
        kept[edge] = lengths[edge] <= factor * min(scales[ends[edge, 0]], scales[ends[edge, 1]])


@kernel
def _urquhart(
    start: int,
    stop: int,
    ends: Ints,
    lengths: Floats,
    listed: Neighbors,
    first: Floats,
    second: Floats,
    factor: float,
    kept: Flags,
) -> None:
    """Urquhart (1982): cuts an edge if some third point is much closer to either end."""
    for edge in range(start, stop):
        for side in range(2):
            point, other = ends[edge, side], ends[edge, 1 - side]
            third = second[point] if listed.positions[point, 0] == other else first[point]
            kept[edge] &= lengths[edge] <= factor * third
