import numpy as np
import pytest
from scipy.spatial.distance import squareform

from tests.support import graph_oracles as oracle
from tests.support.data import FAMILIES, IRIS, awkward
from tests.support.jobs import labels_of, run, sizes_of


@pytest.mark.parametrize("family", FAMILIES)
def test_nearest_neighbor_is_the_double_loop(family, search_path):
    for features in range(1, 11):
        points = awkward(family, features, seed=3)
        distances = np.sqrt(oracle.squared_distances(points))
        earlier = np.array([distances[row, :row].min() for row in range(1, len(points))])
        default = run("nearest_neighbor", points)
        assert default.summary.params["threshold"] == pytest.approx(earlier.mean() + 3 * earlier.std())
        for threshold in np.quantile(earlier, [0.5, 0.9], method="lower").tolist():
            expected = oracle.nearest_neighbor(distances, threshold)
            assert labels_of("nearest_neighbor", points, {"threshold": threshold}) == expected


@pytest.mark.parametrize(("threshold", "sizes"), [(1, [59, 50, 28, 13]), (1.5, [100, 50]), (None, [72, 50, 28])])
def test_nearest_neighbor_on_iris(threshold, sizes):
    assert sizes_of(run("nearest_neighbor", IRIS, {"threshold": threshold})) == sizes


def test_nearest_neighbor_depends_on_order_and_takes_a_matrix():
    assert labels_of("nearest_neighbor", [0, 2, 1], {"threshold": 1}) == [0, 1, 0]
    assert labels_of("nearest_neighbor", [0, 1, 2], {"threshold": 1}) == [0, 0, 0]
    matrix = squareform([1, 2, 2, 3, 2, 4, 3, 1, 5, 3])
    assert labels_of("nearest_neighbor", matrix, {"threshold": 2}, kind="distances") == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("family", FAMILIES)
def test_mutual_neighborhood_is_the_rank_matrix(family, search_path):
    for features in range(1, 11):
        points = awkward(family, features, seed=4)
        sites, _, of_row = oracle.distinct(points)
        for neighbors, threshold in ((1, 2), (4, 8), (10, 9), (500, 30)):
            expected = oracle.mutual_pairs(oracle.squared_distances(sites), neighbors, threshold)
            outcome = run("mutual_neighborhood", points, {"neighbors": neighbors, "threshold": threshold})
            kept = [
                edge
                for edge, keep in zip(oracle.served_edges(outcome, of_row), outcome.arrays["kept"], strict=True)
                if keep
            ]
            assert sorted(kept) == sorted(expected)
            assert outcome.arrays["labels"].tolist() == oracle.partition(len(sites), expected, of_row)


@pytest.mark.parametrize(("neighbors", "sizes"), [(10, [95, 48, 4, 1, 1, 1]), (15, [99, 50, 1]), (20, [100, 50])])
def test_mutual_neighborhood_on_iris(neighbors, sizes):
    assert sizes_of(run("mutual_neighborhood", IRIS, {"neighbors": neighbors})) == sizes
