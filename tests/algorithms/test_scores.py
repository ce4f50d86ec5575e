import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.datasets import make_moons

from tests.support.data import IRIS, SPECIES, groups
from tests.support.jobs import run


@pytest.mark.parametrize(("rows", "features", "k"), [(50, 1, 2), (700, 2, 40), (1500, 20, 5)])
def test_scores_agree_with_scikit_learn(rows, features, k):
    points, truth = groups(rows, features, apart=1)
    outcome = run("kmeans", points, {"k": k}, truth=truth.tolist())
    labels, scores = outcome.arrays["labels"], outcome.summary.scores
    assert scores.silhouette == pytest.approx(metrics.silhouette_score(points, labels))
    assert scores.davies_bouldin == pytest.approx(metrics.davies_bouldin_score(points, labels), rel=1e-5)
    assert scores.calinski_harabasz == pytest.approx(metrics.calinski_harabasz_score(points, labels))
    assert scores.adjusted_rand == pytest.approx(metrics.adjusted_rand_score(truth, labels))
    assert scores.normalized_mutual_info == pytest.approx(metrics.normalized_mutual_info_score(truth, labels))
    assert scores.adjusted_mutual_info == pytest.approx(metrics.adjusted_mutual_info_score(truth, labels))
    table, confusion = metrics.cluster.contingency_matrix(truth, labels), outcome.summary.confusion
    assert scores.purity == pytest.approx(table.max(axis=0).sum() / rows)
    assert confusion.counts == table[list(map(int, confusion.classes))].tolist()
    assert scores.silhouette_sample_size is None
    assert scores.dbcv_sample_size == (1000 if rows > 1000 else None)


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "cosine"])
def test_the_silhouette_uses_the_metric_of_the_job(metric):
    outcome = run("mst", IRIS, metric=metric)
    expected = metrics.silhouette_score(IRIS, outcome.arrays["labels"], metric=metric)
    assert outcome.summary.scores.silhouette == pytest.approx(expected)


def test_a_large_silhouette_is_sampled_and_says_so():
    points = groups(8000, apart=4)[0]
    outcome = run("kmeans", points, {"k": 3})
    scores = outcome.summary.scores
    assert scores.silhouette_sample_size == 5000
    assert scores.silhouette == pytest.approx(metrics.silhouette_score(points, outcome.arrays["labels"]), abs=0.01)


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_an_offset_changes_no_score(offset):
    scores = run("kmeans", np.array([0, 1, 2, 10, 11, 12]) + offset, {"k": 2}).summary.scores
    assert (scores.silhouette, scores.calinski_harabasz) == (pytest.approx(0.866, abs=5e-4), pytest.approx(150))


def test_noise_is_left_out_of_internal_scores_and_counts_alone_against_the_truth():
    truth = ["a", "a", "b", "b", "c", "c"]
    summary = run(
        "mst", [0, 1, 10, 11, -50, 60], {"cut": "length", "threshold": 2}, min_cluster_size=2, truth=truth
    ).summary
    assert (summary.n_noise, summary.scores.silhouette) == (2, pytest.approx(0.900, abs=5e-4))
    assert summary.scores.adjusted_rand == pytest.approx(metrics.adjusted_rand_score(truth, [0, 0, 1, 1, 2, 3]))
    assert (summary.confusion.clusters, summary.confusion.counts) == ([0, 1, -1], [[2, 0, 0], [0, 2, 0], [0, 0, 2]])


def test_one_cluster_has_no_internal_scores_and_a_warning():
    summary = run("mst", IRIS, {"threshold": 1000}, truth=SPECIES).summary
    assert (summary.scores.silhouette, summary.scores.davies_bouldin, summary.scores.adjusted_rand) == (None, None, 0)
    assert "lower params.threshold" in summary.warnings[0]


def dbcv_by_definition(points, labels):
    cores, inner, sparseness = np.zeros(len(points)), {}, {}
    for label in set(labels):
        members = np.flatnonzero(labels == label)
        distances = cdist(points[members], points[members])
        inverse = 1 / (distances + np.diag(np.full(len(members), np.inf)))
        cores[members] = ((inverse ** points.shape[1]).sum(axis=1) / (len(members) - 1)) ** (-1 / points.shape[1])
        reach, inside, edges = np.maximum(distances, np.maximum.outer(cores[members], cores[members])), [0], []
        while outside := [each for each in range(len(members)) if each not in inside]:
            new, old = divmod(reach[np.ix_(outside, inside)].argmin(), len(inside))
            edges.append((inside[old], outside[new]))
            inside.append(outside[new])
        is_inner = np.bincount(np.ravel(edges)) > 1
        inner[label] = members[is_inner]
        sparseness[label] = max(
            [reach[edge] for edge in edges if is_inner[list(edge)].all()] or [reach[edge] for edge in edges]
        )
    reach, total = np.maximum(cdist(points, points), np.maximum.outer(cores, cores)), 0
    for label, members in inner.items():
        gap = min(reach[np.ix_(members, others)].min() for other, others in inner.items() if other != label)
        total += (labels == label).mean() * (gap - sparseness[label]) / max(gap, sparseness[label])
    return total


@pytest.mark.parametrize("features", [1, 2, 6])
def test_dbcv_is_as_defined(features):
    points = groups(200, features, apart=3)[0]
    outcome = run("kmeans", points, {"k": 4})
    assert outcome.summary.scores.dbcv == pytest.approx(dbcv_by_definition(points, outcome.arrays["labels"]))


def test_dbcv_prefers_the_moons_where_the_silhouette_prefers_blobs():
    points = make_moons(400, noise=0.04, random_state=0)[0]
    moons, blobs = (run(name, points, {"k": 2}).summary.scores for name in ("genie", "kmeans"))
    assert moons.dbcv > 0 > blobs.dbcv and moons.silhouette < blobs.silhouette
