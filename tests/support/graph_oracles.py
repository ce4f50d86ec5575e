"""The graph methods, written straight from their definitions. `keys` is a matrix that sorts as the distances do."""

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tests.support.jobs import canonical

SLACK = 1 + 1e-9


def distinct(points):
    """Distinct rows in the order of their coordinates, each one's first row, and each row's distinct row."""
    return np.unique(points, axis=0, return_index=True, return_inverse=True)


def squared_distances(points):
    return sum(np.subtract.outer(column, column) ** 2 for column in points.T)


def pairs(keys):
    return [(i, j) for i in range(len(keys)) for j in range(i + 1, len(keys))]


def kruskal(keys):
    sets, tree = list(range(len(keys))), set()
    for i, j in sorted(pairs(keys), key=lambda pair: (keys[pair], pair)):
        if sets[i] != sets[j]:
            tree.add((i, j))
            sets = [sets[i] if member == sets[j] else member for member in sets]
    return tree


def components(count, edges):
    ends = np.array(list(edges), int).reshape(-1, 2)
    return connected_components(coo_array((np.ones(len(ends)), ends.T), (count, count)), directed=False)[1]


def zahn_keeps(edge, edges, distances, factor=3, deviations=3, depth=3):
    verdicts = []
    for near, far in (edge, edge[::-1]):
        reached, side = {near}, set()
        for _ in range(depth):
            side |= {other for other in edges if far not in other and reached & set(other)}
            reached |= {end for other in side for end in other}
        if side:
            nearby = np.array([distances[other] for other in side])
            limit = max(factor * nearby.mean(), nearby.mean() + deviations * nearby.std())
            verdicts.append(distances[edge] > limit * SLACK)
    return not (verdicts and all(verdicts))


def keeps(edge, edges, distances, cut, threshold, neighbors=10):
    i, j = edge
    if cut == "length":
        return distances[edge] <= threshold * SLACK
    if cut == "zahn":
        return zahn_keeps(edge, edges, distances, threshold)
    if cut == "local":
        scales = np.sort(distances[[i, j]], axis=1)[:, min(neighbors, len(distances) - 1)]
        return distances[edge] <= threshold * scales.min() * SLACK
    others = np.delete(distances[[i, j]], [i, j], axis=1)
    return not (threshold * others * SLACK < distances[edge]).any()


def served_edges(outcome, of_row):
    return [tuple(sorted(ends)) for ends in of_row[outcome.arrays["edges"]].tolist()]


def partition(count, edges, of_row):
    return canonical(components(count, edges)[of_row])


def relative_neighborhood(keys):
    return {(i, j) for i, j in pairs(keys) if not (np.maximum(keys[i], keys[j]) < keys[i, j]).any()}


def gabriel(keys):
    def witnesses(i, j):
        return (keys[i] + keys[j] <= keys[i, j]) & (np.maximum(keys[i], keys[j]) < keys[i, j])

    return {(i, j) for i, j in pairs(keys) if not witnesses(i, j).any()}


def delaunay_slack(points, i, j):
    """How empty the emptiest sphere through two points is: above 0 the edge is required, and below it forbidden."""
    shifted = (points - points[i]) / np.ptp(points, axis=0).max()
    rest, free = np.delete(shifted, [i, j], axis=0), [(None, None)] * points.shape[1]
    inequalities = np.column_stack([2 * rest, np.ones(len(rest))]), (rest**2).sum(axis=1)
    equality = [[*(2 * shifted[j]), 0]], [shifted[j] @ shifted[j]]
    return -linprog([0] * len(free) + [-1], *inequalities, *equality, bounds=[*free, (None, 1)]).fun


def nearest_neighbor(distances, threshold):
    labels = [0]
    for row in range(1, len(distances)):
        nearest = distances[row, :row].argmin()
        labels.append(labels[nearest] if distances[row, nearest] <= threshold * SLACK else max(labels) + 1)
    return labels


def mutual_pairs(keys, neighbors, threshold):
    others = keys + np.diag(np.full(len(keys), np.inf))
    ranks = 1 + (others[:, None, :] < others[:, :, None]).sum(axis=2)
    return {
        (i, j)
        for i, j in pairs(keys)
        if max(ranks[i, j], ranks[j, i]) <= neighbors and ranks[i, j] + ranks[j, i] <= threshold
    }
