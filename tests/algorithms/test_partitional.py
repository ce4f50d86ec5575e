import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.mixture import GaussianMixture

from kume.algorithms.partitional import som
from kume.algorithms.partitional.weights import capped
from tests.support.data import IRIS, groups
from tests.support.jobs import canonical, labels_of, run, sizes_of


@pytest.mark.filterwarnings("ignore:Best performing")
@pytest.mark.parametrize("covariance", ["full", "tied", "diagonal", "spherical"])
@pytest.mark.parametrize(("rows", "features"), [(300, 1), (5003, 3), (700, 20)])
def test_mixtures_follow_scikit_learn_from_the_same_start(covariance, rows, features, monkeypatch):
    points, truth = groups(rows, features, apart=0.8)
    points = (points - points.mean(axis=0)) / points.std(axis=0)  # so that the two ridges are the same
    monkeypatch.setattr(
        GaussianMixture, "_initialize_parameters", lambda self, x, *_, **__: self._initialize(x, np.eye(3)[truth])
    )
    theirs = GaussianMixture(3, covariance_type=covariance.removesuffix("onal"), max_iter=12, tol=0).fit(points)
    params = {"k": 3, "covariance": covariance, "init": truth.tolist(), "max_iterations": 12, "tolerance": 0}
    outcome = run("gaussian_mixture", points, params)
    model, predicted = outcome.summary.model, theirs.predict(points)
    assert (model["log_likelihood"], model["bic"]) == pytest.approx((theirs.score(points) * rows, theirs.bic(points)))
    assert outcome.arrays["labels"].tolist() == canonical(predicted)
    order = list(dict.fromkeys([*predicted, 0, 1, 2]))
    np.testing.assert_allclose(outcome.arrays["memberships"], theirs.predict_proba(points)[:, order], atol=1e-6)
    assert (model["iterations"], model["converged"]) == (12, False) and "max_iterations" in outcome.summary.warnings[-1]


def test_the_mixture_of_iris():
    outcome = run("gaussian_mixture", IRIS, {"k": 3})
    assert (outcome.summary.model["log_likelihood"], sizes_of(outcome)) == (
        pytest.approx(-180.185, abs=1e-3),
        [55, 50, 45],
    )


@pytest.mark.parametrize("covariance", ["full", "tied", "diagonal", "spherical"])
def test_a_singular_covariance_is_regularised_on_the_scale_of_the_data(covariance):
    points, truth = groups(200, count=2)
    points = np.column_stack([points, points[:, 0], np.full(200, 0.1)]) * 1e6
    assert labels_of("gaussian_mixture", points, {"k": 2, "covariance": covariance}) == canonical(truth)


@pytest.mark.parametrize("fuzziness", [1.3, 2, 3])
def test_fuzzy_cmeans_alternates_as_defined(fuzziness):
    points = groups(1001, 3, apart=2)[0]
    centers = points[:4] + 0.1
    params = {"k": 4, "fuzziness": fuzziness, "init": centers.tolist(), "max_iterations": 7, "tolerance": 0}
    for _ in range(8):
        distances = cdist(points, centers)
        shares = 1 / ((distances[:, :, None] / distances[:, None, :]) ** (2 / (fuzziness - 1))).sum(axis=2)
        centers = (shares**fuzziness).T @ points / (shares**fuzziness).sum(axis=0)[:, None]
    outcome = run("fuzzy_cmeans", points, params)
    assert outcome.summary.model["objective"] == pytest.approx((shares**fuzziness * distances**2).sum())
    order = list(dict.fromkeys(shares.argmax(axis=1)))
    np.testing.assert_allclose(outcome.arrays["memberships"], shares[:, order], atol=1e-6)


def test_fuzzy_iris():
    outcome = run("fuzzy_cmeans", IRIS, {"k": 3})
    assert (outcome.summary.model["objective"], sizes_of(outcome)) == (pytest.approx(60.5057, abs=1e-4), [60, 50, 40])


@pytest.mark.parametrize(("name", "params"), [("pam", {}), ("clara", {"sample_size": 150})])
def test_the_medoids_of_iris(name, params):
    outcome = run(name, IRIS, {"k": 3, **params})
    assert outcome.summary.model["total_distance"] == pytest.approx(98.13115, abs=1e-5)
    assert [cluster.medoid for cluster in outcome.summary.clusters] == [7, 78, 112]


@pytest.mark.parametrize(
    ("name", "rows", "params"),
    [
        ("pam", 300, {"k": 1}),
        ("pam", 300, {"k": 6}),
        ("pam", 2500, {"k": 4}),
        ("clarans", 60, {"k": 4, "max_failures": 5000}),
    ],
)
def test_no_single_swap_improves_the_medoids(name, rows, params):
    points = groups(rows, 3, apart=1)[0]
    outcome, distances = run(name, points, params, metric="manhattan"), cdist(points, points, "cityblock")
    medoids, cost = outcome.arrays["medoids"], outcome.summary.model["total_distance"]
    assert outcome.arrays["labels"].tolist() == distances[medoids].argmin(axis=0).tolist()
    assert cost == pytest.approx(distances[medoids].min(axis=0).sum())
    for slot in range(len(medoids)):
        others = distances[np.delete(medoids, slot)].min(axis=0, initial=np.inf)
        assert np.minimum(distances, others).sum(axis=1).min() >= cost * (1 - 1e-9)


@pytest.mark.parametrize("name", ["clara", "clarans"])
def test_sampling_comes_close_to_pam(name):
    points = groups(1500, count=5, apart=5)[0]
    outcome, best = run(name, points, {"k": 5}), run("pam", points, {"k": 5}).summary.model["total_distance"]
    cost = cdist(points, points[outcome.arrays["medoids"]]).min(axis=1).sum()
    assert outcome.summary.model["total_distance"] == pytest.approx(cost) and best * 0.999 <= cost < best * 1.1


def test_clara_finds_rows_that_a_sample_would_miss():
    assert run("clara", [0] * 5000 + [1, 2], {"k": 3}).summary.n_clusters == 3


def test_breeding_beats_restarts_with_as_many_flops():
    random = np.random.default_rng(0)
    points = random.uniform(0, 60, (100, 2))[random.integers(100, size=3000)] + random.normal(size=(3000, 2))
    bred = run("genetic_kmeans", points, {"k": 100}).summary
    restarts = 1 + 10 * bred.cost.flops // run("kmeans", points, {"k": 100}).summary.cost.flops
    restarted = run("kmeans", points, {"k": 100, "restarts": restarts + 2}).summary
    assert restarted.cost.flops >= bred.cost.flops and bred.model["squared_error"] < restarted.model["squared_error"]
    centers = np.array([cluster.center for cluster in bred.clusters])
    assert bred.model["squared_error"] == pytest.approx(cdist(points, centers, "sqeuclidean").min(axis=1).sum())


def test_the_map_is_trained_as_defined():
    points, random = groups(200, 3, apart=2)[0], np.random.default_rng(0)
    units, grid = points[random.choice(200, 20, replace=False)], np.indices((4, 5)).reshape(2, -1).T
    for step, row in enumerate(random.integers(200, size=1000, dtype=np.int32)):
        rate, width = 0.5 * (som._LAST_RATE / 0.5) ** (step / 1000), 2.5 * (0.3 / 2.5) ** (step / 1000)
        winner = cdist(points[[row]], units).argmin()
        units += (
            rate
            * np.exp(-((grid - grid[winner]) ** 2).sum(axis=1, keepdims=True) / (2 * width**2))
            * (points[row] - units)
        )
    outcome = run("som", points, {"rows": 4, "columns": 5, "epochs": 5})
    assert outcome.arrays["labels"].tolist() == canonical(cdist(points, units).argmin(axis=1))
    assert outcome.summary.model["quantization_error"] == pytest.approx(cdist(points, units).min(axis=1).mean())


BY_CENTERS = [
    ("kmeans", {"k": 5}),
    ("genetic_kmeans", {"k": 9, "generations": 20}),
    *(("gaussian_mixture", {"k": 4, "covariance": each}) for each in ("full", "tied", "diagonal", "spherical")),
    *(("fuzzy_cmeans", {"k": 4, "fuzziness": each}) for each in (1.5, 2)),
    ("som", {}),
]
BY_MEDOIDS = [(name, {"k": 3}) for name in ("pam", "clara", "clarans")]


def whole_weights(rows):
    return np.random.default_rng(1).integers(1, 5, rows)


@pytest.mark.parametrize(
    ("name", "params", "rows"),
    [
        *((*each, 301) for each in BY_CENTERS),
        ("pam", {"k": 3}, 90),
        ("kmeans", {"k": 7}, 21_000),
        ("gaussian_mixture", {"k": 3}, 21_000),
    ],
)
def test_whole_weights_are_copies(name, params, rows):
    points, weights = groups(rows, apart=2)[0], whole_weights(rows)
    weighted = run(name, points, params, weights=weights.tolist())
    copied = run(name, np.repeat(points, weights, axis=0), params)
    np.testing.assert_array_equal(np.repeat(weighted.arrays["labels"], weights), copied.arrays["labels"])
    assert weighted.summary.model == pytest.approx(copied.summary.model, rel=1e-9)


@pytest.mark.parametrize(("name", "params"), BY_CENTERS + BY_MEDOIDS)
def test_the_unit_of_the_weights_changes_no_label(name, params):
    points, weights = groups(301, apart=2)[0], whole_weights(301)
    assert labels_of(name, points, params, weights=[1] * 301) == labels_of(name, points, params)
    expected = labels_of(name, points, params, weights=weights.tolist())
    for unit in (1e-15, 0.3, 1e14):
        assert labels_of(name, points, params, weights=(weights * unit).tolist()) == expected


@pytest.mark.parametrize(("name", "rows"), [("pam", 300), ("pam", 2500), ("clarans", 60)])
def test_no_single_swap_improves_weighted_medoids(name, rows):
    points, weights = groups(rows, 3, apart=1)[0], np.random.default_rng(0).lognormal(size=rows)
    params = {"k": 4} | ({"max_failures": 50_000} if name == "clarans" else {})
    outcome, distances = run(name, points, params, weights=weights.tolist()), cdist(points, points)
    medoids, cost = outcome.arrays["medoids"], outcome.summary.model["total_distance"]
    assert cost == pytest.approx(distances[medoids].min(axis=0) @ weights)
    for slot in range(4):
        others = distances[np.delete(medoids, slot)].min(axis=0)
        assert (np.minimum(distances, others) @ weights).min() >= cost * (1 - 1e-9)


@pytest.mark.parametrize(("name", "rows"), [("kmeans", 30_000), ("pam", 2500), ("clara", 5000), ("clarans", 2000)])
def test_samples_follow_the_weights(name, rows):
    """Nearly all rows are a light, distant cloud, which would take every centre if each row counted once."""
    heavy, truth = groups(60)
    points = np.vstack([heavy, np.random.default_rng(0).normal(100, 30, (rows, 2))])
    assert labels_of(name, points, {"k": 3}, weights=[1] * 60 + [1e-9] * rows)[:60] == canonical(truth)


@pytest.mark.parametrize(("name", "rows"), [("kmeans", 30_000), ("pam", 2500), ("clara", 5000), ("clarans", 2000)])
def test_a_few_heavy_rows_do_not_hide_the_others_from_a_sample(name, rows):
    light, truth = groups(rows, count=4)
    points = np.vstack([[[-20, 0], [0, -20]], light])
    assert labels_of(name, points, {"k": 6}, weights=[1e12] * 2 + [1] * rows) == canonical([4, 5, *truth])


@pytest.mark.parametrize(
    ("weights", "rows", "expected"),
    [
        ([1, 2, 3], 2, [1, 2, 3]),
        ([1, 90, 2, 3], 2, [1, 6, 2, 3]),
        ([1, 90, 2, 80], 3, [1, 3, 2, 3]),
        ([2, 9], 5, [2, 2]),
    ],
)
def test_capping_lowers_only_the_largest_weights(weights, rows, expected):
    assert capped(np.array(weights, float), rows).tolist() == expected
