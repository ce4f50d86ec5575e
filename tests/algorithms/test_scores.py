import numpy as np
import pytest
from sklearn import metrics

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
    assert scores.silhouette_sample_size is None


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


def test_one_cluster_has_no_internal_scores_and_a_warning():
    summary = run("mst", IRIS, {"threshold": 1000}, truth=SPECIES).summary
    assert (summary.scores.silhouette, summary.scores.davies_bouldin, summary.scores.adjusted_rand) == (None, None, 0)
    assert "lower params.threshold" in summary.warnings[0]
