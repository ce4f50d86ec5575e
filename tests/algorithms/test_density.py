import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, HDBSCAN, MeanShift, estimate_bandwidth
from sklearn.metrics import adjusted_rand_score

from tests.support import graph_oracles as oracle
from tests.support.data import FAMILIES, IRIS, awkward, groups
from tests.support.jobs import canonical, labels_of, predicted, run, sizes_of


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("min_samples", [1, 2, 5, 12])
def test_dbscan_has_the_cores_and_noise_of_scikit_learn(family, min_samples, search_path):
    for features in (1, 2, 3, 8):
        points = awkward(family, features, 0, rows=400)
        distances = np.sqrt(oracle.squared_distances(points))
        for share in (0.01, 0.04, 0.2):
            eps = float(np.quantile(distances[distances > 0], share, method="lower"))
            theirs = DBSCAN(eps, min_samples=min_samples, metric="precomputed").fit(distances)
            arrays, cores = (
                run("dbscan", points, {"eps": eps, "min_samples": min_samples}).arrays,
                theirs.core_sample_indices_,
            )
            labels = arrays["labels"]
            assert arrays["core_rows"].tolist() == cores.tolist() and ((labels < 0) == (theirs.labels_ < 0)).all()
            assert canonical(labels[cores]) == canonical(theirs.labels_[cores])
            for row in np.flatnonzero(labels >= 0):
                assert labels[row] in labels[cores[distances[row, cores] == distances[row, cores].min()]]


def test_dbscan_joins_thin_clusters_across_many_rows():
    points = np.random.default_rng(0).random((200_000, 2))
    theirs = DBSCAN(0.0027, min_samples=3).fit(points)  # where clusters are just about to merge into one
    labels, cores = (
        run("dbscan", points, {"eps": 0.0027, "min_samples": 3}, threads=2).arrays["labels"],
        theirs.core_sample_indices_,
    )
    assert canonical(labels[cores]) == canonical(theirs.labels_[cores])


def test_dbscan_on_known_inputs():
    outcome = run("dbscan", IRIS, {"eps": 0.5})
    assert (sizes_of(outcome), outcome.summary.n_noise) == ([84, 49], 17)
    outcome = run("dbscan", np.array([0, 1, 2, 10, 11, 12]) + 1.7e9, {"eps": 1.5, "min_samples": 2})
    assert (sizes_of(outcome), outcome.summary.scores.silhouette) == ([3, 3], pytest.approx(0.866, abs=5e-4))
    assert labels_of("dbscan", [[0, 179.99], [0, -179.99]], {"eps": 5000, "min_samples": 2}, metric="haversine") == [
        0,
        0,
    ]


def test_a_wide_radius_takes_linear_memory():
    summary = run("dbscan", np.random.default_rng(0).random((30_000, 2)), {"eps": 2}).summary
    assert summary.n_clusters == 1 and summary.cost.peak_memory_bytes < 30_000 * 400


def test_the_default_radius_repeats_when_given():
    points = groups(1000)[0]
    default = run("dbscan", points)
    assert default.summary.model["core_rows"] == pytest.approx(900, abs=2)
    assert labels_of("dbscan", points, {"eps": default.summary.params["eps"]}) == default.arrays["labels"].tolist()


def hdbscan_by_levels(distances, min_samples, min_size):
    """Removes all edges of one length at a time, longest first."""
    cores = np.sort(distances, axis=1)[:, min_samples - 1]
    reach = np.maximum(distances, np.maximum.outer(cores, cores))
    levels = np.unique([reach[edge] for edge in oracle.kruskal(reach)])[::-1]

    def follow(members, birth):
        """The best total stability under a cluster, and the clusters that have it."""
        whole, stability, parts = members, 0, []
        for level in levels[levels < birth]:
            pieces = oracle.components(len(members), np.argwhere(reach[np.ix_(members, members)] < level))
            parts = [members[pieces == piece] for piece in np.flatnonzero(np.bincount(pieces) >= min_size)]
            staying = parts[0] if len(parts) == 1 else []
            stability += (len(members) - len(staying)) * (1 / level - 1 / birth)
            if len(parts) != 1:
                break
            members = staying
        below = [follow(part, level) for part in parts]
        if birth < np.inf and stability >= sum(total for total, _ in below):
            return stability, [whole]
        return sum(total for total, _ in below), [cluster for _, clusters in below for cluster in clusters]

    labels = np.full(len(distances), -1)
    for label, members in enumerate(follow(np.arange(len(distances)), np.inf)[1]):
        labels[members] = label
    return canonical(labels)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("features", [2, 5])
def test_hdbscan_treats_equal_heights_as_one_step(family, features, search_path):
    points = awkward(family, features, 1)
    for min_samples, min_size in ((9, 3), (8, 10)):
        expected = hdbscan_by_levels(np.sqrt(oracle.squared_distances(points)), min_samples, min_size)
        assert labels_of("hdbscan", points, {"min_samples": min_samples, "min_size": min_size}) == expected


@pytest.mark.parametrize(("features", "min_samples"), [(2, 1), (2, 10), (6, 5)])
def test_hdbscan_agrees_with_scikit_learn_up_to_ties(features, min_samples):
    points = groups(2000, features, count=6, apart=3)[0]
    theirs = HDBSCAN(min_cluster_size=25, min_samples=min_samples, copy=True).fit_predict(points)
    ours = labels_of("hdbscan", points, {"min_samples": min_samples, "min_size": 25})
    assert adjusted_rand_score(ours, theirs) >= (1 if min_samples == 1 else 0.99)


@pytest.mark.parametrize(("features", "bandwidth"), [(1, 0.7), (2, 1.5), (2, None), (5, 2.5)])
def test_mean_shift_agrees_with_scikit_learn(features, bandwidth):
    points = groups(250, features, count=4, apart=3)[0]
    outcome, theirs = run("mean_shift", points, {"bandwidth": bandwidth}), MeanShift(bandwidth=bandwidth).fit(points)
    assert outcome.summary.params["bandwidth"] == pytest.approx(bandwidth or estimate_bandwidth(points))
    assert outcome.arrays["labels"].tolist() == canonical(theirs.labels_)
    assert cdist(outcome.arrays["centers"], theirs.cluster_centers_).min(axis=1).max() < 1e-6


def test_binned_seeds_find_the_same_groups():
    points, truth = groups(5000)
    outcome = run("mean_shift", points, {"bandwidth": 3})
    assert (outcome.summary.params["seeds"], outcome.arrays["labels"].tolist()) == ("bins", canonical(truth))


@pytest.mark.parametrize(("name", "params"), [("dbscan", {}), ("hdbscan", {}), ("svc", {"outliers": "noise"})])
def test_a_remote_new_row_is_noise(name, params):
    points = groups(300)[0]
    outcome = run(name, points, params)
    center = points[outcome.summary.clusters[1].typical_row]
    assert predicted(outcome, [center + 0.01, [500, 500]]) == [1, -1]
