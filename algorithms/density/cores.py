"""Core distances: how far each site must reach to hold enough rows, its own copies included."""

import numpy as np

from kume.algorithms.arrays import Floats, Longs
from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.nearest import Neighbors
from kume.algorithms.neighbors.search import NOBODY


def core_keys(listed: Neighbors, copies: Longs, min_samples: int) -> Floats:
    """Infinite where the list runs out first."""
    keys = np.empty(len(copies))
    map_chunks(_core_keys, len(keys), 1 << 16, listed, copies, min_samples, keys, quietly=True)
    return keys


@kernel
def _core_keys(start: int, stop: int, listed: Neighbors, copies: Longs, min_samples: int, keys: Floats) -> None:
    for site in range(start, stop):
        held, place, key = copies[site], 0, 0.0
        while held < min_samples and place < listed.keys.shape[1]:
            if listed.positions[site, place] != NOBODY:
                held += copies[listed.positions[site, place]]
            key, place = listed.keys[site, place], place + 1
        keys[site] = key if held >= min_samples else np.inf
