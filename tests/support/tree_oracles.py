"""The hierarchical methods, written straight from their definitions."""

import itertools

import numpy as np
from scipy.spatial.distance import cdist

from tests.support.jobs import canonical


def as_labels(clusters):
    labels = np.empty(sum(map(len, clusters)), int)
    for label, members in enumerate(clusters):
        labels[members] = label
    return canonical(labels)


def flexible_heights(distances, alpha, beta, gamma):
    distances, heights = distances + np.diag(np.full(len(distances), np.inf)), []
    live = list(range(len(distances)))
    while len(live) > 1:
        i, j = min(itertools.combinations(live, 2), key=lambda pair: distances[pair])
        heights.append(distances[i, j])
        live.remove(j)
        for k in set(live) - {i}:
            one, other = distances[k, i], distances[k, j]
            distances[k, i] = distances[i, k] = alpha * (one + other) + beta * heights[-1] + gamma * abs(one - other)
    return heights


def diana(distances, k):
    clusters = [list(range(len(distances)))]
    while len(clusters) < k:
        rest = max(clusters, key=lambda members: distances[np.ix_(members, members)].max())
        splinter = []
        while len(rest) > 1:
            excess = distances[np.ix_(rest, rest)].sum(axis=1) / (len(rest) - 1)
            if splinter:
                excess -= distances[np.ix_(rest, splinter)].mean(axis=1)
            if excess.max() <= 0:
                break
            splinter.append(rest.pop(excess.argmax()))
        clusters.append(splinter)
    return as_labels(clusters)


def cure(points, k, count, shrink):
    def representatives(members):
        own = points[members]
        mean, chosen = own.mean(axis=0), []
        while len(chosen) < min(count, len(own)):
            chosen.append(own[cdist(own, chosen or [mean]).min(axis=1).argmax()])
        return chosen + shrink * (mean - chosen)

    clusters = [([row], points[[row]]) for row in range(len(points))]
    while len(clusters) > k:
        i, j = min(
            itertools.combinations(range(len(clusters)), 2),
            key=lambda pair: cdist(clusters[pair[0]][1], clusters[pair[1]][1]).min(),
        )
        members = clusters[i][0] + clusters.pop(j)[0]
        clusters[i] = (members, representatives(members))
    return as_labels([members for members, _ in clusters])


def genie(count, edges, k, threshold):
    """`edges` are the spanning tree's, shortest first."""
    labels, edges = np.arange(count), list(edges)
    for clusters in range(count, k, -1):
        sizes = np.bincount(labels)
        present = sizes[sizes > 0]
        gini = np.abs(np.subtract.outer(present, present)).sum() / 2 / ((clusters - 1) * count)
        edge = next(each for each in edges if gini <= threshold or sizes[labels[list(each)]].min() == present.min())
        edges.remove(edge)
        labels[labels == labels[edge[1]]] = labels[edge[0]]
    return canonical(labels)


def rock(records, k, theta):
    items = [{(column, value) for column, value in enumerate(record) if not np.isnan(value)} for record in records]
    near = np.array([[len(one & other) / len(one | other) >= theta - 1e-12 for other in items] for one in items], int)
    np.fill_diagonal(near, 0)
    links, power = near @ near, 1 + 2 * (1 - theta) / (1 + theta)
    clusters = [[row] for row in range(len(records))]

    def goodness(pair):
        one, other = (clusters[index] for index in pair)
        return links[np.ix_(one, other)].sum() / (
            (len(one) + len(other)) ** power - len(one) ** power - len(other) ** power
        )

    while len(clusters) > k and goodness(pair := max(itertools.combinations(range(len(clusters)), 2), key=goodness)):
        clusters[pair[0]] += clusters.pop(pair[1])
    labels = np.full(len(records), -1)
    for label, members in enumerate(sorted(clusters, key=len, reverse=True)[:k]):
        labels[members] = label
    return canonical(labels)


def bond_order(rows):
    def bond_sum(order):
        return sum(rows[one] @ rows[other] for one, other in itertools.pairwise(order))

    order = [0]
    while len(order) < len(rows):
        left = set(range(len(rows))) - set(order)
        order = max(([*order[:gap], row, *order[gap:]] for row in left for gap in range(len(order) + 1)), key=bond_sum)
    return order
