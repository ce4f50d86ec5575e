"""Row weights in the density, hierarchical and graph methods."""

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, Birch, MeanShift
from sklearn.svm import OneClassSVM
from sklearn.tree import DecisionTreeRegressor

from kume.algorithms.density import mean_shift
from kume.algorithms.hierarchical import diana
from kume.algorithms.hierarchical.genie import by_count, by_weight
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.errors import InvalidInput
from tests.algorithms.test_agglomerative import LINKAGES, tree_of
from tests.support import graph_oracles
from tests.support.data import groups
from tests.support.jobs import canonical, labels_of, run

FAMILIES = ("density", "hierarchical", "graph")
NAMES = [name for name, entry in CATALOG.items() if entry.takes_weights and entry.family in FAMILIES]


def whole(rows, most=4, seed=0):
    return np.random.default_rng(seed).integers(1, most + 1, rows)


def fractions(rows, seed=0):
    return np.random.default_rng(seed).random(rows) ** 2 + 0.001


def needed(name, k=7):
    return {"k": k} if CATALOG[name].needs_k else {}


def assert_like_copies(name, points, weights, params):
    weighted = run(name, points, params, weights=weights.tolist())
    repeated = run(name, np.repeat(points, weights, axis=0), params)
    assert np.repeat(weighted.arrays["labels"], weights).tolist() == repeated.arrays["labels"].tolist()
    assert weighted.summary.params == pytest.approx(repeated.summary.params)
    return weighted, repeated


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("most", "seed"), [(1, 0), (3, 1), (30, 2)])
def test_a_weight_is_that_many_copies_among_overlapping_groups(name, most, seed):
    points = groups(90, seed=seed, apart=2.5)[0][whole(120, 90, seed) - 1]  # some rows are equal already
    assert_like_copies(name, points, whole(120, most, seed + 9), needed(name))


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"dbscan", "hdbscan"}))
def test_equal_shares_give_the_unweighted_labels(name):
    points = groups(150, apart=3)[0]
    assert labels_of(name, points, needed(name), weights=[1 / 150] * 150) == labels_of(name, points, needed(name))


@pytest.mark.parametrize("name", NAMES)
def test_extreme_weights_give_finite_answers_or_a_reason(name):
    points, weights = groups(150, apart=3)[0], 10 ** np.random.default_rng(0).uniform(-15, 15, 150)
    if name == "diana":
        with pytest.raises(InvalidInput, match="less than 1e-12 of the total"):
            run(name, points, needed(name), weights=weights.tolist())
        weights = weights**0.3
    arrays = run(name, points, needed(name), weights=weights.tolist()).arrays
    assert all(np.isfinite(array).all() for array in arrays.values())
    assert "linkage" not in arrays or (
        hierarchy.is_valid_linkage(arrays["linkage"]) and arrays["linkage"][-1, 3] == 150
    )


@pytest.mark.parametrize("scale", [0.05, 1, 6])
@pytest.mark.parametrize("features", [2, 9])
def test_dbscan_has_the_weighted_cores_of_scikit_learn(scale, features, search_path):
    points, weights = groups(900, features, apart=3)[0], fractions(900) * scale
    distances = cdist(points, points)
    for eps in (float(np.quantile(distances, 0.02)), float(np.quantile(distances, 0.25)), None):
        outcome = run("dbscan", points, {"eps": eps, "min_samples": 3}, weights=weights.tolist())
        theirs = DBSCAN(outcome.summary.params["eps"] * (1 + 1e-9), min_samples=3).fit(points, sample_weight=weights)
        labels, cores = outcome.arrays["labels"], theirs.core_sample_indices_
        assert outcome.arrays["core_rows"].tolist() == cores.tolist()
        assert ((labels < 0) == (theirs.labels_ < 0)).all()
        assert canonical(labels[cores]) == canonical(theirs.labels_[cores])
        assert all(labels[row] == labels[cores[distances[row, cores].argmin()]] for row in np.flatnonzero(labels >= 0))
    assert weights[cores].sum() / weights.sum() == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("name", ["dbscan", "hdbscan"])
def test_weights_too_light_for_min_samples_are_explained(name):
    points = groups(3000)[0]
    with pytest.raises(InvalidInput, match=r"min_samples is 5.*add up to 1;"):
        run(name, points, weights=[1 / 3000] * 3000)
    with pytest.raises(InvalidInput, match="1,000 nearest neighbours weigh less"):
        run(name, points, weights=[0.002] * 3000)


@pytest.mark.parametrize(("min_samples", "min_size"), [(1, 2), (5, 4), (14, 3), (25, 9)])
def test_a_heavy_row_may_be_a_cluster_of_hdbscan(min_samples, min_size):
    params = {"min_samples": min_samples, "min_size": min_size}
    for seed in range(3):
        outcomes = assert_like_copies("hdbscan", groups(60, seed=seed, apart=3)[0], whole(60, 12, seed), params)
        ours, theirs = (sorted(cluster.stability for cluster in each.summary.clusters) for each in outcomes)
        assert ours == pytest.approx(theirs)


def test_hdbscan_counts_tenths_of_rows():
    points = groups(600, apart=3)[0]
    tenths = labels_of("hdbscan", points, {"min_samples": 2, "min_size": 3}, weights=[0.1] * 600)
    assert tenths == labels_of("hdbscan", points, {"min_samples": 20, "min_size": 30})


@pytest.mark.parametrize("linkage", LINKAGES)
def test_the_weighted_tree_is_that_of_scipy_on_copies(linkage):
    points, weights = groups(150, 3, apart=2)[0], whole(150)
    expected = hierarchy.linkage(np.repeat(points, weights, axis=0), linkage)[-149:, 2]
    for rows, kind in ((points, "table"), (cdist(points, points), "distances")):
        for scale in (1, 1e-4):
            found = tree_of(rows, linkage, kind=kind, weights=(weights * scale).tolist())
            assert hierarchy.is_valid_linkage(found) and found[-1, 3] == 150
            np.testing.assert_allclose(found[:, 2], expected * (scale**0.5 if linkage == "ward" else 1), rtol=1e-6)


@pytest.mark.parametrize("coefficients", [(0.625, -0.25, 0), (0.5, 0, 0.3), (0.3, 0.1, -0.2), (0.75, -0.5, 0.25)])
def test_flexible_linkage_merges_copies_one_at_a_time(coefficients):
    points, weights = groups(40, 3, apart=2)[0][whole(50, 40) - 1], whole(50, seed=1)
    params = dict(zip(("alpha", "beta", "gamma"), coefficients, strict=True))
    expected = tree_of(np.repeat(points, weights, axis=0), "flexible", params)[-49:, 2]
    np.testing.assert_allclose(tree_of(points, "flexible", params, weights=weights.tolist())[:, 2], expected)


def test_flexible_linkage_refuses_fractions():
    with pytest.raises(InvalidInput, match="must be whole numbers"):
        tree_of([1, 2, 4], "flexible", weights=[1, 0.5, 2])


@pytest.mark.parametrize("threshold", [0, 0.2, 0.5])
def test_genie_with_sizes_that_all_differ(threshold, monkeypatch):
    monkeypatch.setattr(by_weight, "_SLICE", 7)
    points, weights = groups(120, apart=2)[0], fractions(120)
    distances, labels = cdist(points, points), np.arange(120)
    edges = sorted(graph_oracles.kruskal(distances), key=lambda edge: distances[edge])
    while len(edges) >= 6:
        of_label = np.bincount(labels, weights)
        sizes = of_label[of_label > 0]
        gini = np.abs(np.subtract.outer(sizes, sizes)).sum() / 2 / (len(edges) * sizes.sum())
        edge = next(each for each in edges if gini <= threshold or sizes.min() in of_label[labels[list(each)]])
        edges.remove(edge)
        labels[labels == labels[edge[0]]] = labels[edge[1]]
    params = {"k": 6, "gini_threshold": threshold}
    assert labels_of("genie", points, params, weights=weights.tolist()) == canonical(labels)


@pytest.mark.parametrize("threshold", [0, 0.1, 0.3, 1])
def test_genie_makes_one_tree_by_count_and_by_weight(threshold, monkeypatch):
    monkeypatch.setattr(by_count, "_SLICE", 7)
    points, params = np.round(groups(3000, apart=2)[0], 1), {"k": 1, "gini_threshold": threshold}
    trees = [run("genie", points, params, weights=weights).arrays["linkage"] for weights in (None, [1] * 3000)]
    np.testing.assert_array_equal(*trees)


@pytest.mark.parametrize(("branching", "most"), [(3, 5), (50, 40)])
def test_birch_is_that_of_scikit_learn_on_copies(branching, most):
    points, weights = groups(200, apart=3)[0], whole(200, most)
    theirs = Birch(threshold=0.3, branching_factor=branching, n_clusters=None).fit(np.repeat(points, weights, axis=0))
    ours = run("birch", points, {"threshold": 0.3, "branching": branching}, weights=weights.tolist())
    centers = ours.arrays["subcluster_centers"]
    assert len(centers) == len(theirs.subcluster_centers_)
    assert cdist(centers, theirs.subcluster_centers_).min(axis=1).max() < 1e-9


def test_mean_shift_is_that_of_scikit_learn_on_copies():
    points, weights = groups(80, apart=3)[0], whole(80)
    theirs = MeanShift(bandwidth=1.2).fit(np.repeat(points, weights, axis=0))
    ours = labels_of("mean_shift", points, {"bandwidth": 1.2}, weights=(weights / 1000).tolist())
    assert ours == canonical(theirs.predict(points))


def test_monothetic_is_a_weighted_regression_tree():
    points, weights = groups(300, 9, apart=2)[0], fractions(300)
    theirs = DecisionTreeRegressor(max_leaf_nodes=9).fit(points, points, sample_weight=weights)
    assert labels_of("monothetic", points, {"k": 9}, weights=weights.tolist()) == canonical(theirs.apply(points))
    assert_like_copies("monothetic", (points > points.mean(axis=0)) * 1.0, whole(300, 9), {"k": 9})


def test_the_weighted_sphere_is_that_of_scikit_learn():
    points, weights = groups(200, apart=3)[0], fractions(200)
    theirs = OneClassSVM(gamma=0.5, nu=0.4, tol=1e-9).fit(points, sample_weight=weights)
    arrays = run("svc", points, {"q": 0.5, "outlier_fraction": 0.4}, weights=weights.tolist()).arrays
    ours = np.exp(-0.5 * cdist(points, arrays["support_points"], "sqeuclidean")) @ arrays["support_weights"]
    np.testing.assert_allclose(ours, theirs.score_samples(points) / theirs.dual_coef_.sum(), atol=1e-6)


@pytest.mark.parametrize(("name", "module"), [("diana", diana), ("mean_shift", mean_shift)])
def test_pausing_for_ctrl_c_changes_no_label(name, module, monkeypatch):
    points, weights = groups(120, apart=2)[0], whole(120).tolist()
    expected = labels_of(name, points, needed(name), weights=weights)
    monkeypatch.setattr(module, "_CELLS_A_CALL", 1)
    assert labels_of(name, points, needed(name), weights=weights) == expected
