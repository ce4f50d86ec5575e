import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from kume.algorithms.specs.errors import InvalidInput
from tests.support import graph_oracles as oracle
from tests.support.data import CRABS, FAMILIES, IRIS, awkward, groups
from tests.support.jobs import canonical, labels_of, run, sizes_of

ORACLES = {"mst": oracle.kruskal, "relative_neighborhood": oracle.relative_neighborhood, "gabriel": oracle.gabriel}
GRAPHS = [*ORACLES, "delaunay"]


def edge_sets(points):
    return [{tuple(sorted(ends)) for ends in run(name, points).arrays["edges"].tolist()} for name in GRAPHS]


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
        {"cut": "local", "threshold": 0.5, "neighbors": 18},
        {"cut": "local", "threshold": 0.4, "neighbors": 25},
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


GRID = np.indices((5, 5)).reshape(2, -1).T


@pytest.mark.parametrize(
    ("points", "counts"),
    [
        ([[0, 0], [0, 1], [1, 0], [1, 1]], [3, 4, 4, 5]),
        (GRID[(GRID < 3).all(axis=1)], [8, 12, 12, 16]),
        (GRID, [24, 40, 40, 56]),
        (GRID * 0.1 + 1.7e9, [24, 40, 40, 56]),
        ([[x, 2 * x] for x in range(5)], [4, 4, 4, 4]),
        ([[x * np.e, x * np.pi] for x in range(50)], [49, 49, 49, 49]),
        ([[0, 0], [4, 0], [2, 3]], [2, 2, 3, 3]),
        (CRABS, [199, 242, 509, 4124]),
    ],
)
def test_known_edge_counts(points, counts):
    assert [len(edges) for edges in edge_sets(points)] == counts


@pytest.mark.parametrize("points", [IRIS, IRIS + 1.7e9, IRIS * 0.001])
def test_the_edges_of_iris(points):
    *counts, triangulated = (len(edges) for edges in edge_sets(points))
    assert counts == [148, 205, 415] and 1767 <= triangulated <= 1790


def near_copies(features):
    points = np.random.default_rng(features).random((60, features))
    return np.vstack([points, np.nextafter(points[:20], 2), points[:10] + 1e-9])


@pytest.mark.parametrize(
    "points",
    [
        IRIS,
        [[0, 0], [1e5, 0], [1e5, 1]],
        [[0, 0], [1e9, 0], [1e9, 1], [2e9, 5]],
        [0.3, 0.1 + 0.2, np.pi, 100, -np.e],
        *(near_copies(features) for features in (1, 2, 3, 4)),
        *(awkward(family, features, 2) for family in FAMILIES for features in (2, 3)),
        groups(20_000, apart=3)[0],
        groups(3000, 3, apart=3)[0],
        groups(500)[0] @ np.random.default_rng(0).normal(size=(2, 3)),
    ],
)
def test_each_graph_holds_the_one_before(points):
    tree, lunes, balls, triangulation = edge_sets(points)
    assert tree <= lunes <= balls <= triangulation


@pytest.mark.parametrize("features", [2, 3])
def test_map_coordinates_change_no_graph(features):
    points = np.random.default_rng(0).random((200, features))
    assert edge_sets(points + np.array([500_000, 5_000_000, 0])[:features]) == edge_sets(points)


@pytest.mark.parametrize("name", ["relative_neighborhood", "gabriel"])
@pytest.mark.parametrize("features", [2, 3, 6])
def test_pruning_loses_no_edge_between_uneven_groups(name, features):
    random = np.random.default_rng(features)
    scales = 10.0 ** random.integers(-4, 1, size=(9, 1))
    which = random.integers(9, size=700)
    points = random.normal(size=(9, features))[which] * 4 + random.normal(size=(700, features)) * scales[which]
    sites, _, of_row = oracle.distinct(points)
    assert set(oracle.served_edges(run(name, points), of_row)) == ORACLES[name](oracle.squared_distances(sites))


def test_urquhart_tells_the_graphs_apart():
    counts = [run(name, IRIS, {"cut": "urquhart", "threshold": 3}).summary.n_clusters for name in GRAPHS]
    assert counts == [11, 6, 3, 2]


def test_fragments_come_with_advice():
    (warning,) = run("gabriel", groups(5000)[0], {"threshold": 0.3}).summary.warnings
    assert "min_cluster_size" in warning and "raise params.threshold" in warning


def test_an_exploding_triangulation_is_refused():
    with pytest.raises(InvalidInput, match=r"gabriel.*preprocess\.components"):
        run("delaunay", groups(500, 12)[0])
    assert run("delaunay", groups(500, 12)[0], preprocess={"components": [1, 2]}).summary.cost.flops_exact
    assert not run("delaunay", IRIS).summary.cost.flops_exact
