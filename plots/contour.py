"""The contour of a support vector clustering."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kume.plots.canvas import INK
from kume.plots.plane import Plane

ARRAYS = ("support_vectors", "bounded_support_vectors", "support_points", "support_weights")
_MOST_TERMS = 5000


def draw_contour(axes: Axes, plane: Plane, arrays: list[np.ndarray], summary: dict[str, Any]) -> bool:
    """Says whether every support vector was used as it is."""
    rows, bounded, supports, weights = arrays
    free = plane.at(np.setdiff1d(rows, bounded))
    axes.plot(*free.T, "o", mfc="none", mec=INK, ms=9 if len(free) < 100 else 5, mew=0.7)

    # The plane's places map linearly into the kernel's space: wholly, or as a cross-section.
    origin, supports = plane.at(rows[:1])[0], (supports - supports[0]) * np.sqrt(summary["params"]["q"])
    into_space = np.linalg.lstsq(np.column_stack([plane.at(rows) - origin, np.ones(len(rows))]), supports)[0]
    cell = 0.05
    while len(supports) > _MOST_TERMS:
        supports, weights = _pooled(supports, weights, cell := 1.5 * cell)
    x, y = np.meshgrid(np.linspace(*axes.get_xlim(), 150), np.linspace(*axes.get_ylim(), 110))
    grid = np.stack([x - origin[0], y - origin[1], np.ones_like(x)], axis=2) @ into_space
    norms = np.square(supports).sum(axis=1)
    squares = (np.square(line).sum(axis=1)[:, None] - 2 * line @ supports.T + norms for line in grid)
    values = np.array([np.exp(-np.minimum(each, 50)) @ weights for each in squares])
    if values.min() < summary["model"]["rho"] < values.max():
        axes.contour(x, y, values, [summary["model"]["rho"]], colors=INK, linewidths=1)
    return len(supports) == len(rows)


def _pooled(points: np.ndarray, weights: np.ndarray, cell: float) -> tuple[np.ndarray, np.ndarray]:
    """One point for each cell of a grid, at its members' weighted mean."""
    _, cells = np.unique(np.rint(points / cell), axis=0, return_inverse=True)
    totals = np.bincount(cells, weights)
    return np.column_stack([np.bincount(cells, weights * column) / totals for column in points.T]), totals
