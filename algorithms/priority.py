"""Priority sampling (Duffield, Lund and Thorup 2007).

A row's chance is in proportion to its weight, none is drawn twice, and the heaviest are certain to be drawn. Sums over
the sample, of rows or of pairs of rows, are unbiased.
"""

import numpy as np

from kume.algorithms.arrays import Floats, Longs


class Priorities:
    """One draw, from which samples of any size up to `most` can be taken."""

    def __init__(
        self, weights: Floats, most: int, random: np.random.Generator, certain: np.ndarray | None = None
    ) -> None:
        priorities = weights / (1 - random.random(len(weights)))
        if certain is not None:
            priorities[certain] = np.inf
        leading = np.argpartition(-priorities, min(most, len(weights) - 1))[: most + 1]
        self._ranked = leading[np.argsort(-priorities[leading])]
        self._weights, self._priorities = weights, priorities[self._ranked]

    def first(self, size: int) -> tuple[Longs, Floats]:
        """The rows, and the weight that each stands for."""
        drawn, threshold = self._ranked[:size], self._priorities[size] if size < len(self._weights) else 0.0
        return drawn, np.maximum(self._weights[drawn], threshold)
