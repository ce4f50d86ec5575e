from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform


def fastcluster_linkage(linkage: str, points: np.ndarray) -> Any:
    import fastcluster

    return (fastcluster.linkage_vector if linkage in ("ward", "centroid") else fastcluster.linkage)(points, linkage)


def genie(points: np.ndarray) -> Any:
    import genieclust

    return genieclust.Genie(20, gini_threshold=0.3).fit_predict(points)


def numpy_diana(points: np.ndarray) -> Any:
    """Splits the widest cluster, by moving the row that most prefers the splinter group until none does."""
    distances, clusters = squareform(pdist(points)), [list(range(len(points)))]
    for _ in range(19):
        widest = max(clusters, key=lambda rows: distances[np.ix_(rows, rows)].max())
        splinter: list[int] = []
        while len(widest) > 1:
            to_own = distances[np.ix_(widest, widest)].sum(axis=1) / (len(widest) - 1)
            gains = to_own - (distances[np.ix_(widest, splinter)].mean(axis=1) if splinter else 0)
            if gains.max() <= 0:
                break
            splinter.append(widest.pop(gains.argmax()))
        clusters.append(splinter)
    return _labels(clusters)


def _labels(clusters: list[list[int]]) -> Any:
    return np.repeat(np.arange(len(clusters)), [len(rows) for rows in clusters])[np.argsort(np.concatenate(clusters))]


def regression_tree(points: np.ndarray) -> Any:
    from sklearn.tree import DecisionTreeRegressor

    return DecisionTreeRegressor(max_leaf_nodes=20).fit(points, points).apply(points)


def scikit_birch(points: np.ndarray) -> Any:
    from sklearn.cluster import Birch

    return Birch(threshold=1, n_clusters=None).fit_predict(points)


def betula_birch(points: np.ndarray) -> Any:
    from betula_cluster import Betula

    options = {"feature": "spherical", "method": "kmeans", "n_init": 1, "max_iter": 1, "max_leaves": 10**6}
    return Betula(threshold=1.0, branching=50, leaf_cap=50, **options).fit_predict(points)


def pyclustering_cure(points: np.ndarray) -> Any:
    from pyclustering.cluster.cure import cure

    return _labels(cure(points.tolist(), 20, 5, 0.3).process().get_clusters())


def pyclustering_rock(points: np.ndarray) -> Any:
    from pyclustering.cluster.rock import rock

    # One column a value. Within this radius, two rows share at least 6 of their 8 values, as at theta 0.5.
    flags = np.hstack([column[:, None] == np.unique(column) for column in points.T]).astype(float)
    return rock(flags.tolist(), 2.1, 20, 0.5).process().get_clusters()


def numpy_bond_energy(points: np.ndarray) -> Any:
    """Best insertion, with each step's gains as one array."""
    padded = np.pad(points, ((0, 1), (0, 0)))
    bonds, order, left = padded @ padded.T, [-1, 0, -1], list(range(1, len(points)))
    while left:
        beside = bonds[order][:, left]
        gains = beside[:-1] + beside[1:] - bonds[order[:-1], order[1:]][:, None]
        gap, row = divmod(int(gains.argmax()), len(left))
        order.insert(gap + 1, left.pop(row))
    return order[1:-1]
