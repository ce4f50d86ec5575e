import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist
from sklearn import metrics
from sklearn.datasets import make_moons

from kume.algorithms.evaluation.agreement import adjusted_rand, contingency
from kume.algorithms.evaluation.cophenetic import cophenetic_figures
from kume.algorithms.evaluation.information import mutual_information_scores
from kume.algorithms.evaluation.labels import by_first_appearance
from kume.algorithms.neighbors.metrics import Space
from tests.support.data import IRIS, SPECIES, groups
from tests.support.jobs import run
from tests.support.labelled import summary_of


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


def dbcv_by_definition(points, labels, weights=None):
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
        total += np.average(labels == label, weights=weights) * (gap - sparseness[label]) / max(gap, sparseness[label])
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


def noise_apart(labels):
    return np.where(labels < 0, labels.max() + 1 + np.arange(len(labels)), labels)


@pytest.mark.parametrize("unit", [1, 0.1])
@pytest.mark.parametrize(("rows", "k"), [(6, 6), (40, 15), (300, 3)])
def test_weighted_scores_are_those_of_repeated_rows(rows, k, unit):
    points, truth = groups(rows, apart=2)
    random = np.random.default_rng(rows)
    labels = np.argsort(np.argsort(points[:, 0])) * k // rows
    labels[::7] = -1
    copies = np.append(1, random.integers(1, 6, rows - 1))
    summary = summary_of(points, labels, weights=copies * unit, truth=truth.tolist())
    assert summary.n_noise == (labels < 0).sum()
    scores, confusion = summary.scores, summary.confusion
    points, labels, truth = (
        np.repeat(each, copies, axis=0) for each in (points, by_first_appearance(np.int32(labels)).labels, truth)
    )
    clustered, apart = (points[labels >= 0], labels[labels >= 0]), noise_apart(labels)
    assert scores.silhouette == pytest.approx(metrics.silhouette_score(*clustered))
    assert scores.adjusted_rand == pytest.approx(metrics.adjusted_rand_score(truth, apart))
    assert scores.normalized_mutual_info == pytest.approx(metrics.normalized_mutual_info_score(truth, apart))
    assert scores.adjusted_mutual_info == pytest.approx(metrics.adjusted_mutual_info_score(truth, apart))
    assert scores.purity == pytest.approx(
        metrics.cluster.contingency_matrix(truth, apart).max(axis=0).sum() / len(truth)
    )
    assert scores.davies_bouldin == pytest.approx(metrics.davies_bouldin_score(*clustered), abs=1e-6)
    if k < rows:  # otherwise there is no spread within clusters
        assert scores.calinski_harabasz == pytest.approx(metrics.calinski_harabasz_score(*clustered))
    for name, counts in zip(confusion.classes, confusion.counts, strict=True):
        assert counts == pytest.approx(
            [unit * (labels[truth == int(name)] == each).sum() for each in confusion.clusters]
        )


@pytest.mark.parametrize("heaviest", [3, 4000])
def test_agreement_with_noise_on_both_sides_or_large_overlaps(heaviest):
    random = np.random.default_rng(0)
    one, other = random.integers(-1 if heaviest == 3 else 0, 2, (2, 50), np.int32)
    copies = random.integers(1, heaviest + 1, 50)
    table = contingency(one, other, copies.astype(float))
    repeated = noise_apart(np.repeat(one, copies)), noise_apart(np.repeat(other, copies))
    assert adjusted_rand(table) == pytest.approx(metrics.adjusted_rand_score(*repeated), abs=1e-12)
    assert mutual_information_scores(table)[1] == pytest.approx(metrics.adjusted_mutual_info_score(*repeated), abs=1e-9)


def test_agreement_stays_in_range_under_any_weights():
    random = np.random.default_rng(0)
    for _ in range(400):
        rows, spread = random.integers(1, 30), random.choice([0.2, 2, 15])
        one, other = (random.integers(-1, random.integers(1, 20), rows, np.int32) for _ in range(2))
        weights = 10 ** random.uniform(-spread, spread, rows)
        table = contingency(one, other, weights)
        normalized, adjusted = mutual_information_scores(table)
        assert -1 <= adjusted_rand(table) <= 1 + 1e-9 and adjusted - 1e-9 <= normalized <= 1 + 1e-9
        same = contingency(one, np.where(one < 0, -1, 20 - one), weights)
        assert (adjusted_rand(same), *mutual_information_scores(same)) == (1, 1, 1)


def test_huge_weights_leave_nothing_to_chance():
    points, truth = groups(90, apart=2)
    labels = np.digitize(points[:, 0], [1, 3])
    scores = summary_of(points, labels, weights=np.full(90, 1e15), truth=truth.tolist()).scores
    assert scores.adjusted_mutual_info == pytest.approx(metrics.normalized_mutual_info_score(truth, labels))
    many = np.repeat(truth, 1000), np.repeat(labels, 1000)
    assert scores.adjusted_rand == pytest.approx(metrics.adjusted_rand_score(*many), abs=1e-4)


def skewed(rows):
    """Two wide groups that overlap, and two tight ones of few rows, which hold half of the weight."""
    random = np.random.default_rng(0)
    labels, points = np.arange(rows) % 2, random.normal(size=(rows, 2))
    points[:, 0] += labels
    weights = random.integers(1, 3, rows)
    points[:20], weights[:20] = points[:20] / 10 + 5 * (labels[:20, None] + 1), rows * 1.5 // 20
    labels[:20] += 2
    return points, labels, weights


def test_a_sampled_silhouette_estimates_the_weighted_one():
    points, labels, weights = skewed(6000)
    totals, own = np.bincount(labels, weights), (np.arange(6000), labels)
    sums = np.vstack([cdist(some, points) @ (np.eye(4)[labels] * weights[:, None]) for some in np.split(points, 12)])
    within, means = sums[own] / (totals[labels] - 1), sums / totals
    means[own] = np.inf
    widths = (means.min(axis=1) - within) / np.maximum(means.min(axis=1), within)
    scores = summary_of(points, labels, weights=weights).scores
    assert scores.silhouette_sample_size == 5000
    assert scores.silhouette == pytest.approx(np.average(widths, weights=weights), abs=0.01)


def test_dbcv_weighs_clusters_but_not_densities():
    points, labels, weights = skewed(120)
    assert summary_of(points, labels, weights=weights).scores.dbcv == pytest.approx(
        dbcv_by_definition(points, labels, weights)
    )


def test_plausibility_follows_the_weight():
    points, truth = groups(6000, count=4)
    labels = np.where(truth < 2, truth, 2 + np.arange(6000) % 2)  # two groups are found, and two mixed up
    good, bad = (summary_of(points, labels, weights=np.where(heavy, 1000, 1)) for heavy in (truth < 2, truth >= 2))
    assert good.scores.plausibility > 0.7 > 0.3 > bad.scores.plausibility


@pytest.mark.parametrize(("rows", "tolerance"), [(2, 1e-9), (60, 1e-9), (3300, 0.01)])
def test_weighted_cophenetic_correlation_is_that_of_repeated_rows(rows, tolerance):
    points, copies = groups(rows, apart=2)[0], np.ones(rows, int)
    copies[:2] = rows // 10 + 2
    linkage = hierarchy.linkage(points, "average")
    pairs = np.append(np.outer(copies, copies)[np.triu_indices(rows, 1)], (copies * (copies - 1) // 2).sum())
    (xx, xy), (_, yy) = np.cov(np.append(pdist(points), 0), np.append(hierarchy.cophenet(linkage), 0), fweights=pairs)
    figures = cophenetic_figures(Space(points), linkage, copies.astype(float), 0)
    assert figures["cophenetic_correlation"] == pytest.approx(xy / np.sqrt(xx * yy), abs=tolerance)


def test_a_least_size_is_a_total_weight_and_1_makes_no_noise():
    labels, weights = np.int32([2] + [1] + [0] * 30), np.array([0.5, 3] + [0.1] * 30)
    assert by_first_appearance(labels, 1, weights).labels[:3].tolist() == [0, 1, 2]
    assert by_first_appearance(labels, 3, weights).labels[:3].tolist() == [-1, 0, 1]
