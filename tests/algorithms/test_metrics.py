import numpy as np
import pytest
from scipy.spatial.distance import cdist, squareform
from sklearn.metrics.pairwise import haversine_distances

from kume.algorithms.specs.errors import InvalidInput
from tests.support import graph_oracles as oracle
from tests.support.data import IRIS, awkward
from tests.support.jobs import labels_of, run

ONE_EDGE = {"cut": "length", "threshold": 5000}


def case(metric, features):
    """Distinct points, in the order of their coordinates, and their distances by another library."""
    random = np.random.default_rng(features)
    points = random.normal(size=(200, features)) + 4 * random.integers(3, size=(200, 1))
    match metric:
        case "haversine":
            points = random.uniform([-90, -180], [90, 360], (200, 2))
            return points, haversine_distances(np.radians(points)) * 6_371_008.8
        case "hamming" | "jaccard":
            points = np.unique(random.integers(2 if metric == "jaccard" else 3, size=(150, features + 5)), axis=0)
            counts = np.rint(cdist(points, points, "hamming") * points.shape[1])
            return points, counts if metric == "hamming" else np.round(cdist(points, points, metric), 12)
        case "manhattan" | "chebyshev":
            points = np.unique(np.rint(points * 8), axis=0)
            return points, cdist(points, points, metric.replace("manhattan", "cityblock"))
    options = {"mahalanobis": {"VI": np.linalg.inv(np.cov(points.T))}, "minkowski": {"p": 3.5}}.get(metric, {})
    distances = cdist(points, points, metric, **options)
    return points, np.minimum(distances, distances.T) * (1 - np.eye(200))


@pytest.mark.parametrize(
    "metric", ["manhattan", "chebyshev", "minkowski", "mahalanobis", "hamming", "jaccard", "cosine", "haversine"]
)
@pytest.mark.parametrize("features", [2, 5])
def test_every_search_honours_the_metric(metric, features, search_path):
    points, distances = case(metric, features)
    fields, rows = {"metric": metric, "minkowski_p": 3.5 if metric == "minkowski" else None}, np.arange(len(points))
    for name, defined in (("mst", oracle.kruskal), ("relative_neighborhood", oracle.relative_neighborhood)):
        outcome = run(name, points, **fields)
        assert set(oracle.served_edges(outcome, rows)) == defined(distances)
        np.testing.assert_allclose(outcome.arrays["lengths"], distances[tuple(outcome.arrays["edges"].T)], atol=1e-12)
    mutual = run("mutual_neighborhood", points, **fields)
    assert set(oracle.served_edges(mutual, rows)) == oracle.mutual_pairs(distances, 10, 20)
    threshold = float(np.quantile(distances, 0.05))
    expected = oracle.nearest_neighbor(distances, threshold)
    assert labels_of("nearest_neighbor", points, {"threshold": threshold}, **fields) == expected


@pytest.mark.parametrize("family", ["random", "tied"])
def test_a_euclidean_matrix_gives_the_gabriel_graph_of_its_points(family):
    sites = oracle.distinct(awkward(family, 3, 0))[0]
    found = oracle.served_edges(run("gabriel", cdist(sites, sites), kind="distances"), np.arange(len(sites)))
    assert set(found) == oracle.gabriel(oracle.squared_distances(sites))


def test_gabriel_refuses_a_matrix_that_is_not_euclidean():
    with pytest.raises(InvalidInput, match="relative_neighborhood"):
        run("gabriel", cdist(IRIS, IRIS, "cityblock"), kind="distances")


def test_a_matrix_is_never_guessed_from_its_shape():
    matrix = squareform([1, 5, 4])
    assert sorted(run("mst", matrix, kind="distances").arrays["lengths"]) == [1, 4]
    assert min(run("mst", matrix).arrays["lengths"]) == pytest.approx(3**0.5)


@pytest.mark.parametrize(
    ("matrix", "kind", "message"),
    [
        ([[0, 1], [2, 0]], "distances", r"cell \(0, 1\) is 1, but cell \(1, 0\) is 2.*symmetric"),
        ([[0, 1], [1, 3]], "distances", r"cell \(1, 1\) is 3.*diagonal"),
        ([[0, -1], [-1, 0]], "distances", r"cell \(0, 1\) is -1.*negative"),
        ([[0, np.nan], [1, 0]], "distances", r"cell \(0, 1\).*missing"),
        ([[1, 2], [2, 2]], "similarities", r"cell \(0, 0\) is 1.*largest"),
    ],
)
def test_a_wrong_matrix_is_refused_by_its_cell(matrix, kind, message):
    with pytest.raises(InvalidInput, match=message):
        run("mst", matrix, kind=kind)


def test_the_date_line_is_no_boundary():
    summary = run("mst", [[0, 179.99], [0, -179.99]], ONE_EDGE, metric="haversine").summary
    assert summary.n_clusters == 1 and np.abs(summary.clusters[0].center) == pytest.approx([0, 180])


@pytest.mark.parametrize(
    ("rows", "fields", "message"),
    [
        ([[10, 20], [120, 30]], {"metric": "haversine"}, "row 1, column 'column_1': 120 is out of range"),
        ([[1, 2, 3]], {"metric": "haversine"}, "two number features"),
        ([[1, 2]], {"metric": "haversine", "preprocess": {"scale": "standard"}}, "plain degrees"),
        ([[1, 2], [0, 0]], {"metric": "cosine"}, "row 1 is all zeros"),
        ([[1, 2], [2, 4], [3, 6], [5, 10]], {"metric": "mahalanobis"}, "follows from the others"),
        ([[1, 2]], {"metric": "minkowski"}, "minkowski_p"),
        ([1, 2, 1e200], {}, "row 2, column 'column_1'.*larger unit"),
        ([1e-200, 2e-200], {}, "change their unit"),
    ],
)
def test_what_a_metric_cannot_measure_is_explained(rows, fields, message):
    with pytest.raises(InvalidInput, match=message):
        run("mst", rows, **fields)


@pytest.mark.parametrize("power", [3, 4, 16, 2.5])
def test_whole_and_other_minkowski_powers(power):
    points, _ = case("euclidean", 4)
    outcome = run("mst", points, metric="minkowski", minkowski_p=power)
    distances = cdist(points, points, "minkowski", p=power)
    assert set(oracle.served_edges(outcome, np.arange(len(points)))) == oracle.kruskal(distances)
    np.testing.assert_allclose(outcome.arrays["lengths"], distances[tuple(outcome.arrays["edges"].T)])
