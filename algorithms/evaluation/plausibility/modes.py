"""The dense spots of a set of points, and how clearly each stands apart: a merge tree on the neighbour graph."""

import math
from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats, Ints, Longs
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.neighbors.union_find import find, singletons

UNJOINED = 1.5  # the strength of a group that the graph never joins to the rest


class Modes(NamedTuple):
    peaks: Ints  # each mode's densest point
    strengths: Floats  # how much sparser it gets, as a log of distance, before it joins a larger group
    masses: Floats  # its number of points when it joins


def find_modes(neighbors: Ints, edge_levels: Floats, levels: Floats, least_mass: int) -> Modes:
    """Levels are logs of distances: low where points are dense."""
    count = len(levels)
    modes = Modes(np.empty(count, np.int32), np.empty(count), np.empty(count))
    groups = singletons(count), singletons(count), np.ones(count), levels.copy()
    flat = edge_levels.ravel()
    found = _merge(np.ascontiguousarray(neighbors), flat, np.argsort(flat), levels, least_mass, groups, modes)
    return Modes(modes.peaks[:found], modes.strengths[:found], modes.masses[:found])


@kernel
def _merge(
    neighbors: Ints,
    edge_levels: Floats,
    order: Longs,
    levels: Floats,
    least_mass: int,
    groups: tuple[Ints, Ints, Floats, Floats],
    modes: Modes,
) -> int:
    parents, peaks, masses, level_sums = groups
    found, width = 0, neighbors.shape[1]
    for edge in order:
        larger, smaller = find(parents, edge // width), find(parents, neighbors[edge // width, edge % width])
        if larger == smaller:
            continue
        if masses[larger] < masses[smaller]:
            larger, smaller = smaller, larger
        if masses[smaller] >= least_mass:
            strength = min(edge_levels[edge] - level_sums[smaller] / masses[smaller], UNJOINED)
            modes.peaks[found], modes.strengths[found], modes.masses[found] = (
                peaks[smaller],
                max(0.0, strength),
                masses[smaller],
            )
            found += 1
        elif levels[peaks[smaller]] < levels[peaks[larger]]:
            peaks[larger] = peaks[smaller]
        parents[smaller] = larger
        masses[larger] += masses[smaller]
        level_sums[larger] += level_sums[smaller]
    for point in range(len(parents)):
        if parents[point] == point and masses[point] >= least_mass:
            modes.peaks[found], modes.strengths[found], modes.masses[found] = peaks[point], UNJOINED, masses[point]
            found += 1
    return found


@kernel
def account_for_modes(modes: Modes, labels: Ints, shares: Floats, strongest: Ints) -> tuple[float, float, float, float]:
    """A cluster explains the strongest mode in it, and hides any others. Gives the worst hidden mode, the hidden total,
    and the least and the mean strength of the clusters' own modes."""
    peaks, strengths, masses = modes
    strongest[:] = -1
    worst_hidden = all_hidden = 0.0
    for mode in range(len(peaks)):
        cluster, hidden = labels[peaks[mode]], mode
        if cluster >= 0:
            own = strongest[cluster]
            if own < 0 or strengths[mode] * math.log(masses[mode]) > strengths[own] * math.log(masses[own]):
                strongest[cluster], hidden = mode, own
        if hidden >= 0:
            worst_hidden = max(worst_hidden, strengths[hidden] * math.log(masses[hidden]) / 4)
            all_hidden += strengths[hidden] ** 2 * masses[hidden] / len(labels)
    least, mean = UNJOINED, 0.0
    for cluster in range(len(shares)):
        strength = strengths[strongest[cluster]] if strongest[cluster] >= 0 else 0.0
        mean += shares[cluster] * strength
        if shares[cluster] * len(shares) > 0.1:
            least = min(least, strength)
    return worst_hidden, math.sqrt(all_hidden), least, mean
