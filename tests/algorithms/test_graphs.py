import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from tests.support import graph_oracles as oracle
from tests.support.data import CRABS, FAMILIES, IRIS, awkward, groups
from tests.support.jobs import canonical, labels_of, run, sizes_of

ORACLES = {"mst": oracle.kruskal}
GRAPHS = ["mst"]


@pytest.mark.parametrize("name", ORACLES)
@pytest.mark.parametrize("family", FAMILIES)
def test_the_graph_is_the_one_defined(name, family, search_path):
    for features in range(1, 11):
        points = awkward(family, features, seed=0)
        sites, _, of_row = oracle.distinct(points)
        found = oracle.served_edges(run(name, points), of_row)
        assert sorted(found) == sorted(ORACLES[name](oracle.squared_distances(sites))), features


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("family", ["random", "tied", "duplicated"])
@pytest.mark.parametrize(
    "params",
    [
        {"cut": "zahn", "threshold": 1.2},
        {"cut": "urquhart", "threshold": 2},
        {"cut": "urquhart", "threshold": 0.9},
        {"cut": "local", "threshold": 1, "neighbors": 3},
        {"cut": "local", "threshold": 0.4, "neighbors": 15},
        {"cut": "length", "threshold": 1},
    ],
    ids=str,
)
def test_each_cut_is_the_one_defined(name, family, params):
    points = awkward(family, 2, seed=1)
    sites, _, of_row = oracle.distinct(points)
    outcome = run(name, points, params)
    edges, distances = oracle.served_edges(outcome, of_row), np.sqrt(oracle.squared_distances(sites))
    kept = [bool(oracle.keeps(edge, edges, distances, **params)) for edge in edges]
    assert outcome.arrays["kept"].tolist() == kept
    assert outcome.summary.model["edges_cut"] == kept.count(False)
    staying = [edge for edge, keep in zip(edges, kept, strict=True) if keep]
    assert outcome.arrays["labels"].tolist() == oracle.partition(len(sites), staying, of_row)


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize(("features", "threshold"), [(1, 0.01), (2, 0.2), (4, 0.9)])
def test_a_length_cut_is_single_linkage(name, features, threshold):
    points = groups(3000, features, count=9, apart=5)[0]
    expected = fcluster(linkage(points, "single"), threshold, "distance")
    assert labels_of(name, points, {"cut": "length", "threshold": threshold}) == canonical(expected)


@pytest.mark.parametrize("features", [2, 5, 40])
def test_the_tree_of_many_tight_groups_has_the_least_length(features):
    random = np.random.default_rng(features)
    points = random.normal(size=(150, features))[random.integers(150, size=4000)] + random.normal(
        0, 1e-3, (4000, features)
    )
    np.testing.assert_allclose(np.sort(run("mst", points).arrays["lengths"]), linkage(points, "single")[:, 2])


@pytest.mark.parametrize(("points", "edges", "length"), [(IRIS, 148, 43.52378), (CRABS, 199, 221.01)])
def test_known_spanning_trees(points, edges, length):
    model = run("mst", points).summary.model
    assert (model["edges"], model["total_length"]) == (edges, pytest.approx(length, abs=1e-5))


def test_zahn_on_iris():
    assert sizes_of(run("mst", IRIS, {"cut": "zahn"})) == [100, 49, 1]


def test_a_threshold_allows_for_rounding():
    assert labels_of("mst", [0, 0.1 + 0.2, np.pi], {"cut": "length", "threshold": 0.3}) == [0, 0, 1]


def test_a_large_column_does_not_round_away_a_small_one():
    points = [[1.7e18, 0], [1.7e18, 1], [1.7e18, 50], [1.7e18, 51]]
    assert labels_of("mst", points, {"cut": "length", "threshold": 2}) == [0, 0, 1, 1]
