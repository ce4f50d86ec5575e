import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from kume.algorithms.compute import progress
from kume.algorithms.neighbors.nearest_center import make_tiles, nearest_centers
from kume.algorithms.partitional import lloyd, seeding, soft
from kume.algorithms.specs.errors import InvalidInput
from tests.support.data import FAMILIES, IRIS, TUTORIAL, awkward, groups
from tests.support.jobs import canonical, labels_of, run, sizes_of


def test_the_tutorial_example():
    summary = run("kmeans", TUTORIAL, {"k": 2, "init": [0, 0, 0, 1, 1]}).summary
    np.testing.assert_allclose([cluster.center for cluster in summary.clusters], [[11 / 3, 10 / 3], [9.5, 7]])
    assert [cluster.squared_error for cluster in summary.clusters] == pytest.approx([52 / 3, 12.5])
    assert summary.model == {"squared_error": pytest.approx(29.8333, abs=1e-4), "iterations": 1, "converged": True}


def test_stopping_is_not_optimal():
    starts = [[0, *rest] for rest in itertools.product((0, 1), repeat=4) if any(rest)]
    errors = [run("kmeans", TUTORIAL, {"k": 2, "init": start}).summary.model["squared_error"] for start in starts]
    assert Counter(round(error, 2) for error in errors) == {29.83: 6, 30.67: 8, 33.5: 1}


@pytest.mark.parametrize("seed", range(10))
def test_iris_reaches_its_optimum(seed):
    outcome = run("kmeans", IRIS, {"k": 3}, seed=seed)
    assert outcome.summary.model["squared_error"] == pytest.approx(78.8514, abs=1e-4)
    assert sizes_of(outcome) == [62, 50, 38]


def test_random_partitions_find_clear_groups():
    points, truth = groups(300, count=2)
    assert labels_of("kmeans", points, {"k": 2, "init": "random_partition"}) == canonical(truth)


@pytest.mark.parametrize(("rows", "features", "k"), [(500, 1, 4), (30_000, 2, 50), (5000, 16, 33), (2000, 130, 7)])
@pytest.mark.parametrize("iterations", [3, 300])
def test_same_centres_give_the_labels_of_scikit_learn(rows, features, k, iterations):
    points = groups(rows, features, apart=1)[0]
    theirs = KMeans(k, init=points[:k], n_init=1, tol=0, max_iter=iterations).fit(points)
    ours = labels_of("kmeans", points, {"k": k, "init": points[:k].tolist(), "max_iterations": iterations})
    assert ours == canonical(theirs.labels_)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("features", [1, 2, 9, 70])
@pytest.mark.parametrize("outlier", [0, 1e7, 1e30])
def test_the_nearest_centre_is_exact(family, features, outlier):
    points = awkward(family, features, 0, rows=500)
    points[0] += outlier
    centers = np.vstack([points[:9], points[1:9] + 1e-6])
    expected = sum(np.subtract.outer(x, c) ** 2 for x, c in zip(points.T, centers.T, strict=True)).argmin(axis=1)
    np.testing.assert_array_equal(nearest_centers(make_tiles(points), centers), expected)


def test_an_empty_cluster_takes_the_farthest_point():
    assert labels_of("kmeans", [0, 1, 2, 10, 11, 30], {"k": 3, "init": [[1], [11], [1000]]}) == [0, 0, 0, 1, 1, 2]


def test_a_huge_value_passing_through_a_cluster_leaves_its_mean_right():
    outcome = run("kmeans", [0.1, 0.2, 0.6, 1e22, 1.2e22], {"k": 2, "init": [0, 0, 0, 0, 1]})
    assert outcome.arrays["centers"][0, 0] == pytest.approx(0.3)


def test_a_small_remote_cluster_survives_the_sample():
    points = groups(200_000, count=2)[0]
    points[[5, 77_777, 150_000]] += 5000
    assert sizes_of(run("kmeans", points, {"k": 3}))[-1] == 3


def test_a_sample_with_too_few_distinct_rows_still_gives_k_clusters():
    points = np.r_[np.tile([0.0, 100.0], 50_000), [1, 2, 3]]
    assert run("kmeans", points, {"k": 5}).summary.n_clusters == 5


def test_given_centres_are_in_the_original_units():
    centers = IRIS[[0, 60, 120]]
    scaled = (IRIS - IRIS.mean(axis=0)) / IRIS.std(axis=0)
    expected = KMeans(3, init=scaled[[0, 60, 120]], n_init=1, tol=0).fit(scaled).labels_
    found = labels_of("kmeans", IRIS, {"k": 3, "init": centers.tolist()}, preprocess={"scale": "standard"})
    assert found == canonical(expected)


def test_a_converged_partition_is_a_fixed_point():
    points = groups(50_000, 3, apart=2)[0]
    outcome = run("kmeans", points, {"k": 6})
    assert outcome.summary.model["converged"]
    centers = [cluster.center for cluster in outcome.summary.clusters]
    np.testing.assert_array_equal(cdist(points, centers).argmin(axis=1), outcome.arrays["labels"])


@pytest.mark.parametrize(
    ("init", "message"),
    [
        ([0, 1], "2 labels for 5 rows"),
        ([0, 0, 0, 2, 2], "each label from 0 to 1"),
        ([[1, 2]], "2 centres"),
        ("x", "must be"),
    ],
)
def test_a_wrong_start_is_explained(init, message):
    with pytest.raises(InvalidInput, match=message):
        run("kmeans", TUTORIAL, {"k": 2, "init": init})


def test_progress_follows_the_restarts(monkeypatch):
    reached = []
    monkeypatch.setattr(progress, "_reach", reached.append)
    run("kmeans", IRIS, {"k": 3, "restarts": 50})
    heard = np.unique(np.maximum.accumulate(reached))
    assert len(heard) >= 50 and np.diff(heard).max() < 0.05


@pytest.mark.parametrize(("rows", "features", "k"), [(200, 2, 4), (30_000, 3, 9)])
@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_weights_follow_scikit_learn(rows, features, k, unit):
    points, weights = groups(rows, features, apart=1)[0], np.random.default_rng(0).lognormal(size=rows)
    theirs = KMeans(k, init=points[:k], n_init=1, tol=0).fit(points, sample_weight=weights)
    ours = run("kmeans", points, {"k": k, "init": points[:k].tolist()}, weights=(weights * unit).tolist())
    assert ours.arrays["labels"].tolist() == canonical(theirs.labels_)
    assert ours.summary.model["squared_error"] / unit == pytest.approx(theirs.inertia_)


def test_a_huge_weight_passing_through_a_cluster_leaves_its_mean_right():
    outcome = run(
        "kmeans", [1, 2, -90, 90, -91, 91], {"k": 3, "init": [0, 0, 0, 0, 1, 2]}, weights=[0.01, 0.03, *[1e15] * 4]
    )
    assert outcome.arrays["centers"][:, 0] == pytest.approx([1.75, -90.5, 90.5])


def test_a_coreset_stands_for_the_weighted_rows():
    points, truth = groups(50_000)
    weights = np.array([1.0, 10, 100])[truth]
    weights[0] = 1e6
    sample, stands_for = seeding.coreset(points, weights, 5000, np.random.default_rng(0))
    found = np.bincount(np.rint(sample.mean(axis=1) / 12).astype(int), stands_for)
    assert found == pytest.approx(np.bincount(truth, weights), rel=0.2)


def test_long_chunks_are_split_without_changing_the_answer(monkeypatch):
    points = groups(4000, 8, apart=1)[0]
    expected = run("gaussian_mixture", points, {"k": 12, "max_iterations": 5})
    for module, name in ((lloyd, "_LONG_CHUNK"), (seeding, "_MOST_WORK"), (soft, "_MOST_WORK")):
        monkeypatch.setattr(module, name, 1)
    split = run("gaussian_mixture", points, {"k": 12, "max_iterations": 5})
    np.testing.assert_allclose(split.arrays["centers"], expected.arrays["centers"])


@pytest.mark.parametrize("init", ["kmeans++", "random_partition"])
def test_small_inputs_iterate_as_large_ones_do(init, monkeypatch):
    params = {"k": 20, "init": init}
    expected = run("kmeans", IRIS, params)
    monkeypatch.setattr(lloyd, "_SMALL_PASS", 0)
    found = run("kmeans", IRIS, params)
    assert found.summary.model == expected.summary.model
    np.testing.assert_array_equal(found.arrays["labels"], expected.arrays["labels"])
