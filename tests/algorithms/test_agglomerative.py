import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist, squareform

from kume.algorithms.specs.errors import InvalidInput
from tests.support import tree_oracles as oracle
from tests.support.data import IRIS, awkward, groups
from tests.support.jobs import canonical, labels_of, run

LINKAGES = ["single", "complete", "average", "weighted", "centroid", "median", "ward"]


def tree_of(rows, linkage, params=None, **fields):
    return run("agglomerative", rows, {"linkage": linkage, "k": 1, **(params or {})}, **fields).arrays["linkage"]


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize(("rows", "features"), [(2, 2), (40, 1), (1500, 2), (400, 20)])
def test_the_tree_is_that_of_scipy(linkage, rows, features):
    points = groups(rows, features, apart=3)[0]
    expected = hierarchy.linkage(points, linkage)
    np.testing.assert_allclose(tree_of(points, linkage), expected, rtol=1e-9)
    if rows < 1000:
        np.testing.assert_allclose(tree_of(cdist(points, points), linkage, kind="distances"), expected, rtol=1e-6)


@pytest.mark.parametrize("linkage", LINKAGES)
def test_copies_and_offsets_leave_the_heights_of_scipy(linkage):
    points = groups(120, 3)[0][np.random.default_rng(0).integers(120, size=300)]
    found = tree_of(points + 1e6, linkage)
    assert hierarchy.is_valid_linkage(found)
    np.testing.assert_allclose(found[:, 2], hierarchy.linkage(points, linkage)[:, 2], atol=1e-7)


@pytest.mark.parametrize(
    "points", [awkward("tied", 2, 0), np.indices((12, 9)).reshape(2, -1).T, np.arange(90.0)[:, None] ** 2]
)
def test_among_ties_ward_always_merges_a_closest_pair(points):
    clusters = {row: [row] for row in range(len(points))}
    for node, (one, other, height, _) in enumerate(tree_of(points, "ward"), len(points)):
        sizes = np.array([len(members) for members in clusters.values()])
        means = [points[members].mean(axis=0) for members in clusters.values()]
        distances = cdist(means, means) * np.sqrt(2 / np.add.outer(1 / sizes, 1 / sizes))
        assert height == pytest.approx(squareform(distances, checks=False).min())
        assert height == pytest.approx(distances[list(clusters).index(one), list(clusters).index(other)])
        clusters[node] = clusters.pop(one) + clusters.pop(other)


@pytest.mark.parametrize("coefficients", [(0.625, -0.25, 0), (0.5, 0, 0.3), (0.3, 0.1, -0.2), (0.9, -0.5, 0.1)])
def test_free_coefficients_follow_the_update(coefficients):
    points = groups(60, 3, apart=2)[0]
    found = tree_of(points, "flexible", dict(zip(("alpha", "beta", "gamma"), coefficients, strict=True)))
    np.testing.assert_allclose(found[:, 2], oracle.flexible_heights(cdist(points, points), *coefficients))


def test_known_heights():
    matrix = squareform([6, 8, 2, 7, 1, 5, 3, 10, 9, 4])
    assert tree_of(matrix, "single", kind="distances")[:, 2].tolist() == [1, 2, 3, 4]
    assert tree_of(matrix, "complete", kind="distances")[:, 2].tolist() == [1, 2, 7, 10]
    assert tree_of(squareform([1, 5, 4]), "single", kind="distances")[:, 2].tolist() == [1, 4]


@pytest.mark.parametrize(("linkage", "correlation"), [("single", 0.8639), ("average", 0.8770), ("ward", 0.8728)])
def test_cophenetic_correlation_of_iris(linkage, correlation):
    outcome = run("agglomerative", IRIS, {"linkage": linkage, "k": 3})
    found = outcome.summary.model["cophenetic_correlation"]
    assert found == pytest.approx(hierarchy.cophenet(outcome.arrays["linkage"], pdist(IRIS))[0])
    assert found == pytest.approx(correlation, abs=5e-4)


def test_a_large_cophenetic_correlation_is_sampled_and_says_so():
    points = groups(4000, apart=4)[0]
    outcome = run("agglomerative", points, {"k": 3})
    model, expected = outcome.summary.model, hierarchy.cophenet(outcome.arrays["linkage"], pdist(points))[0]
    assert (model["cophenetic_correlation"], model["cophenetic_sample_size"]) == (
        pytest.approx(expected, abs=0.01),
        3000,
    )
    assert "cophenetic" not in outcome.summary.arrays


def test_cuts_agree_with_scipy():
    points = groups(300, apart=3)[0]
    tree = hierarchy.linkage(points, "average")
    for params, criterion in (({"k": 7}, "maxclust"), ({"threshold": 1.5}, "distance")):
        expected = hierarchy.fcluster(tree, *params.values(), criterion)
        assert labels_of("agglomerative", points, {"linkage": "average", **params}) == canonical(expected)


def test_deep_inverted_and_tied_trees():
    assert tree_of(np.arange(3000.0) ** 2, "single")[:, 2].tolist() == list(range(1, 5999, 2))
    assert labels_of("agglomerative", [[0, 0], [1, 0], [0.5, 0.9]], {"linkage": "centroid", "k": 2}) == [0, 0, 1]
    assert labels_of("agglomerative", [0, 1, 2, 3], {"linkage": "single", "k": 2}) == [0, 0, 0, 1]


def test_single_linkage_ignores_row_order_among_ties():
    points, order = awkward("tied", 2, 0, rows=100), np.random.default_rng(0).permutation(100)
    one, other = (labels_of("agglomerative", rows, {"linkage": "single", "k": 9}) for rows in (points, points[order]))
    assert canonical(np.array(one)[order]) == other


def test_impossible_requests_are_explained():
    with pytest.raises(InvalidInput, match="either k or threshold"):
        run("agglomerative", IRIS)
    with pytest.raises(InvalidInput, match=r"ward linkage.*not for manhattan"):
        run("agglomerative", IRIS, {"k": 2}, metric="manhattan")
    with pytest.raises(InvalidInput, match="needs Euclidean distances"):
        run("agglomerative", cdist(IRIS, IRIS, "cityblock"), {"k": 2}, kind="distances")
