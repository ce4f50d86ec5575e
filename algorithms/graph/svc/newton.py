"""Newton steps for the sphere's free weights. Pairwise steps crawl along the nearly flat directions that close points
make; this follows them to the end, fixing each weight that reaches a bound on the way."""

import numpy as np

from kume.algorithms.arrays import Floats, Longs
from kume.algorithms.compute.arithmetic import add_multiple
from kume.algorithms.compute.kernel import inlined, kernel
from kume.algorithms.compute.linear_algebra import positive_definite_inverse
from kume.algorithms.compute.run import current_run

_CELLS_A_CALL = 1 << 28  # that a kernel may read before Ctrl-C gets its turn
_DAMPING = 1e-10  # keeps the matrix invertible when points nearly coincide


def newton_descent(matrix: Floats, weights: Floats, caps: Floats, values: Floats) -> None:
    """Improves the weights in place, and keeps `values` equal to f."""
    free = np.flatnonzero((weights > 0) & (weights < caps))
    if len(free) < 3:
        return
    curvature = matrix[np.ix_(free, free)]
    np.fill_diagonal(curvature, 1 + _DAMPING)
    inverse = positive_definite_inverse(curvature)
    if inverse is not None:
        moved = weights[free]
        _descend(inverse, moved, caps[free], values[free])
        _accept_if_better(matrix, free, moved, weights, caps, values, values.copy())


def _descend(inverse: Floats, weights: Floats, caps: Floats, values: Floats) -> None:
    """Each constraint is kept as its image under the inverse, made orthonormal to the earlier ones, so adding one
    needs no new factorisation."""
    count, size = len(weights), max(1, _CELLS_A_CALL // inverse.size)
    step, constraints = np.zeros(count), np.empty_like(inverse)
    _first_step(inverse, values, step, constraints)
    for start in range(1, count, size):
        current_run().stop_if_asked()
        if _follow_steps(start, min(count, start + size), inverse, weights, caps, step, constraints):
            return


@kernel
def _first_step(inverse: Floats, values: Floats, step: Floats, constraints: Floats) -> None:
    """Under the one constraint that the weights keep their sum."""
    count = len(step)
    constraints[0, :] = 0.0
    for point in range(count):
        add_multiple(step, values[0] - values[point], inverse[point])
        add_multiple(constraints[0], 1.0, inverse[point])
    norm = drift = 0.0
    for point in range(count):
        norm, drift = norm + constraints[0, point], drift + step[point]
    _constrain(step, drift, constraints[0], norm)


@kernel
def _follow_steps(
    start: int, stop: int, inverse: Floats, weights: Floats, caps: Floats, step: Floats, constraints: Floats
) -> bool:
    """Fixes one weight at each turn, and says whether the descent has ended."""
    count = len(weights)
    for fixed in range(start, stop):
        share, blocking = 1.0, -1
        for point in range(count):
            room = caps[point] - weights[point] if step[point] > 0 else weights[point]
            if room < share * abs(step[point]):
                share, blocking = room / abs(step[point]), point
        for point in range(count):
            weights[point] = min(max(weights[point] + share * step[point], 0.0), caps[point])
        if blocking < 0:
            return True
        weights[blocking] = caps[blocking] if step[blocking] > 0 else 0.0
        image = constraints[fixed]
        for point in range(count):
            image[point], step[point] = inverse[blocking, point], (1 - share) * step[point]
        for earlier in range(fixed):
            add_multiple(image, -constraints[earlier, blocking], constraints[earlier])
        if image[blocking] <= 0:
            return True
        _constrain(step, step[blocking], image, image[blocking])
        for point in range(count):
            if weights[point] == 0 or weights[point] == caps[point]:
                step[point] = 0.0  # rounding leaves a trace
    return False


@inlined
def _constrain(step: Floats, excess: float, image: Floats, norm: float) -> None:
    add_multiple(step, -excess / norm, image)
    scale = norm**-0.5
    for point in range(len(image)):
        image[point] *= scale


@kernel
def _accept_if_better(
    matrix: Floats, free: Longs, moved: Floats, weights: Floats, caps: Floats, values: Floats, after: Floats
) -> None:
    """An ill-conditioned inverse can mislead, so the sum is restored and the objective checked."""
    drift, roomiest, most_room = 0.0, 0, 0.0
    for index in range(len(free)):
        drift += moved[index] - weights[free[index]]
        room = min(moved[index], caps[free[index]] - moved[index])
        if room > most_room:
            roomiest, most_room = index, room
    if abs(drift) >= most_room:
        return
    moved[roomiest] -= drift
    for index in range(len(free)):
        add_multiple(after, moved[index] - weights[free[index]], matrix[free[index]])
    change = 0.0
    for index in range(len(free)):
        point = free[index]
        change += (moved[index] - weights[point]) * (values[point] + after[point] - 2 * values[free[0]])
    if change < 0:
        for index in range(len(free)):
            weights[free[index]] = moved[index]
        for point in range(len(values)):
            values[point] = after[point]
