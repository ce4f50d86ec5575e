import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn.cluster import Birch
from sklearn.tree import DecisionTreeRegressor

from kume.algorithms.specs.errors import InvalidInput
from tests.support import graph_oracles
from tests.support import tree_oracles as oracle
from tests.support.data import groups
from tests.support.jobs import canonical, labels_of, run

SHAPES = pytest.mark.parametrize(("features", "seed"), [(1, 0), (2, 1), (3, 2), (9, 3)])


@SHAPES
def test_diana(features, seed):
    points = groups(90, features, seed=seed, apart=2)[0]
    for k in (2, 5, 30, 89):
        assert labels_of("diana", points, {"k": k}) == oracle.diana(cdist(points, points), k)
    tree = run("diana", points, {"k": 2}).arrays["linkage"]
    assert hierarchy.is_valid_linkage(tree) and tree[-1, 2] == pytest.approx(cdist(points, points).max())


@SHAPES
def test_cure(features, seed):
    points = groups(50, features, seed=seed, apart=2)[0]
    assert labels_of("cure", points, {"k": 4, "representatives": 3}) == oracle.cure(points, 4, 3, 0.3)
    points = groups(300, features, seed=seed, apart=2)[0]
    for params, linkage in (({"shrink": 1}, "centroid"), ({"shrink": 0, "representatives": 300}, "single")):
        np.testing.assert_allclose(
            run("cure", points, {"k": 1, **params}).arrays["linkage"], hierarchy.linkage(points, linkage)
        )


@SHAPES
@pytest.mark.parametrize("threshold", [0, 0.1, 0.3, 0.7, 1])
def test_genie(features, seed, threshold):
    points = groups(150, features, seed=seed, apart=2)[0]
    distances = cdist(points, points)
    edges = sorted(graph_oracles.kruskal(distances), key=lambda edge: distances[edge])
    for k in (2, 6, 40):
        assert labels_of("genie", points, {"k": k, "gini_threshold": threshold}) == oracle.genie(
            150, edges, k, threshold
        )


@SHAPES
def test_monothetic_is_a_regression_tree_on_itself(features, seed):
    points = groups(400, features, seed=seed, apart=2)[0]
    for k in (2, 9):
        outcome = run("monothetic", points, {"k": k})
        expected = canonical(DecisionTreeRegressor(max_leaf_nodes=k).fit(points, points).apply(points))
        assert outcome.arrays["labels"].tolist() == expected
        assert canonical(hierarchy.fcluster(outcome.arrays["linkage"], k, "maxclust")) == expected


@pytest.mark.parametrize("seed", range(4))
def test_monothetic_splits_binary_data_by_association(seed):
    random = np.random.default_rng(seed)
    rows = random.random((80, 6)) + random.random((80, 1)) * random.random(6) > 0.8

    def association(one, other):
        return abs((one & other).sum() * (~one & ~other).sum() - (one & ~other).sum() * (~one & other).sum())

    best = np.argmax([sum(association(rows[:, i], rows[:, j]) for j in range(6) if j != i) for i in range(6)])
    assert labels_of("monothetic", rows, {"k": 2}) == canonical(rows[:, best].astype(int))


@SHAPES
@pytest.mark.parametrize(("branching", "k"), [(3, None), (16, 4), (50, None)])
def test_birch_agrees_with_scikit_learn(features, seed, branching, k):
    points, threshold = groups(1500, features, seed=seed, apart=3)[0], 0.03 * features**2
    theirs = Birch(threshold=threshold, branching_factor=branching, n_clusters=k).fit(points)
    outcome = run("birch", points, {"threshold": threshold, "branching": branching, "k": k})
    assert outcome.summary.model["subclusters"] == len(theirs.subcluster_centers_)
    assert outcome.arrays["labels"].tolist() == canonical(theirs.labels_)


def test_birch_says_when_it_has_too_few_subclusters():
    points = groups(300)[0]
    assert "Only 3 clusters came out of the 9" in run("birch", points, {"threshold": 3, "k": 9}).summary.warnings[0]
    assert run("birch", points, {"k": 40}).summary.n_clusters == 40


@pytest.mark.parametrize(("seed", "theta"), [(0, 0.3), (1, 0.45), (2, 0.5), (3, 0.6)])
def test_rock(seed, theta):
    random = np.random.default_rng(seed)
    records = random.integers(3, size=(3, 12))[random.integers(3, size=70)].astype(float)
    changed = random.random(records.shape)
    records = np.where(
        changed < 0.05, np.nan, np.where(changed < 0.25, random.integers(3, size=records.shape), records)
    )
    outcome = run("rock", records, {"k": 3, "theta": theta})
    assert outcome.arrays["labels"].tolist() == oracle.rock(records, 3, theta)
    assert (outcome.summary.metric, outcome.summary.n_dropped) == ("jaccard", 0)


def test_bond_energy_on_the_known_affinities():
    outcome = run("bond_energy", [[45, 0, 45, 0], [0, 80, 5, 75], [45, 5, 53, 3], [0, 75, 3, 78]], {"k": 2})
    assert outcome.summary.model["bond_sum"] == 17_165 and outcome.arrays["labels"].tolist() == [0, 1, 0, 1]
    assert all(outcome.arrays[name].tolist() in ([0, 2, 1, 3], [3, 1, 2, 0]) for name in ("order", "column_order"))
    with pytest.raises(InvalidInput, match=r"row 1.*minmax"):
        run("bond_energy", [1, -2], {"k": 2})


@pytest.mark.parametrize("seed", range(4))
def test_bond_energy_is_best_insertion(seed):
    rows = np.random.default_rng(seed).random((24, 9)) ** 3
    arrays = run("bond_energy", rows, {"k": 3}).arrays
    for name, expected in (("order", oracle.bond_order(rows)), ("column_order", oracle.bond_order(rows.T))):
        assert arrays[name].tolist() in (expected, expected[::-1])
