from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import OneClassSVM

from kume.algorithms.compute.kernel import kernel
from kume.algorithms.compute.lanes import exponential, load, store
from kume.algorithms.graph.svc import segments
from tests.support import graph_oracles as oracle
from tests.support.data import CRAB_CLASSES, CRABS, FAMILIES, IRIS, SPECIES, awkward, groups
from tests.support.jobs import canonical, run, sizes_of


def errors(labels, truth):
    members = [Counter(np.array(truth)[labels == label]) for label in set(labels.tolist())]
    return sum(counts.total() - max(counts.values()) for counts in members)


@pytest.mark.parametrize(
    ("points", "truth", "components", "q", "p", "sizes", "wrong", "rho"),
    [
        (IRIS, SPECIES, [1, 2], 6, 0.6, [50, 49, 35, 16], 3, 0.070414),
        (IRIS, SPECIES, [1, 2, 3], 7, 0.7, [52, 50, 48], 4, 0.043659),
        (IRIS, SPECIES, [1, 2, 3, 4], 9, 0.75, [64, 50, 36], 14, 0.029687),
        (CRABS, CRAB_CLASSES, [2, 3], 4.8, 0.7, [51, 50, 48, 34, 17], 13, None),
    ],
)
def test_known_results(points, truth, components, q, p, sizes, wrong, rho):
    outcome = run("svc", points, {"q": q, "outlier_fraction": p}, preprocess={"components": components})
    assert (sizes_of(outcome), errors(outcome.arrays["labels"], truth)) == (sizes, wrong)
    assert rho is None or outcome.summary.model["rho"] == pytest.approx(rho, abs=1e-6)


def check_against_the_definition(points, params):
    """The weights must meet the conditions of optimality, and the labels those of testing every pair."""
    outcome = run("svc", points, params | {"outliers": "noise"})
    points = points - points[0]
    q, model, arrays = outcome.summary.params["q"], outcome.summary.model, outcome.arrays
    cap, rho = 1 / (len(points) * params["outlier_fraction"]), model["rho"]
    weights = np.zeros(len(points))
    weights[arrays["support_vectors"]] = arrays["support_weights"]

    def f(places):
        return np.exp(-q * cdist(places, points[weights > 0], "sqeuclidean")) @ weights[weights > 0]

    inner = np.setdiff1d(np.arange(len(points)), arrays["bounded_support_vectors"])
    assert weights.sum() == pytest.approx(1) and 0 <= weights.min() <= weights.max() <= cap * (1 + 1e-9)
    np.testing.assert_allclose(weights[arrays["bounded_support_vectors"]], cap)
    assert f(points[inner]).min() >= rho * (1 - 1e-7) and f(points[weights > 0]).max() <= rho * (1 + 1e-7)
    assert model["radius"] ** 2 == pytest.approx(1 - 2 * rho + weights @ f(points))

    shares = np.arange(1, 21)[:, None, None] / 21
    joined = []
    for place, row in enumerate(inner):
        samples = points[row] + shares * (points[inner[: place + 1]] - points[row])
        inside = (f(samples.reshape(-1, points.shape[1])).reshape(20, -1) >= rho * (1 - 1e-7)).all(axis=0)
        joined += [(place, other) for other in np.flatnonzero(inside)]
    expected = np.full(len(points), -1)
    expected[inner] = oracle.components(len(inner), joined)
    assert (model["labeling"], arrays["labels"].tolist()) == ("all_pairs", canonical(expected))
    return outcome


@pytest.mark.parametrize("family", FAMILIES)
def test_small_inputs_meet_the_definition(family, search_path):
    for features in range(1, 11):
        points = awkward(family, features, seed=5, rows=70)
        q = run("svc", points).summary.params["q"] * (1, 4)[features % 2]
        check_against_the_definition(points, {"q": q, "outlier_fraction": (0.005, 0.1, 0.5)[features % 3]})


@pytest.mark.parametrize(("features", "q", "p"), [(2, 1.5, 0.1), (2, 6, 0.3), (3, 1, 0.4)])
def test_larger_inputs_meet_the_definition_and_agree_with_scikit_learn(features, q, p, monkeypatch):
    monkeypatch.setattr(segments, "_ALLOWANCE", 3000)  # so that searches are broken off and taken up again
    points = groups(600, features, count=5, apart=3.2)[0]
    outcome = check_against_the_definition(points, {"q": q, "outlier_fraction": p})
    theirs = OneClassSVM(nu=p, gamma=q, tol=1e-9).fit(points)
    assert outcome.summary.model["rho"] == pytest.approx(theirs.offset_[0] / (600 * p), abs=1e-6)
    assert outcome.summary.n_clusters > 1


def test_outliers_join_the_nearest_inner_row():
    points = groups(300, apart=4)[0]
    noisy, whole = (run("svc", points, {"outliers": choice}).arrays["labels"] for choice in ("noise", "nearest"))
    assert whole.tolist() == canonical(noisy[noisy >= 0][cdist(points, points[noisy >= 0]).argmin(axis=1)])


def test_a_restricted_test_says_so(monkeypatch):
    monkeypatch.setattr(segments, "BUDGET", 100)
    summary = run("svc", groups(300, count=8)[0]).summary
    assert summary.model["labeling"] == "restricted" and "not tested" in summary.warnings[0]


@kernel
def exponentials(values):
    for first in range(0, len(values), 16):
        store(values, first, exponential(load(values, first, 16)))


def test_the_vector_exponential_is_accurate():
    values = np.linspace(-700, 700, 16_000)
    expected = np.exp(values)
    exponentials(values)
    np.testing.assert_allclose(values, expected, rtol=2e-14)
