import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from kume.algorithms.evaluation.plausibility.evidence import NAMES
from kume.algorithms.evaluation.plausibility.judge import WEIGHTS_FILE
from kume.algorithms.selection import auto, search
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.table import Column
from tests.support.data import groups
from tests.support.jobs import run
from training import network
from training.examples import example


def in_odd_units():
    points, truth = groups(400, 4, apart=4)
    return np.column_stack([points, np.random.default_rng(1).normal(0, 1000, 400)]), truth


CLEAR = {
    "groups": groups(600, count=5, apart=7),
    "moons": make_moons(600, noise=0.05, random_state=0),
    "circles": make_circles(600, noise=0.04, factor=0.4, random_state=0),
    "odd units": in_odd_units(),
}


def repeated(outcome, points):
    return run(rows=points, **outcome.summary.model["chosen"])


@pytest.mark.parametrize(("points", "truth"), CLEAR.values(), ids=CLEAR)
@pytest.mark.parametrize("told", [False, True])
def test_clear_structure_is_found_and_the_chosen_job_repeats_it(points, truth, told):
    outcome = run("auto", points, {"k": int(truth.max()) + 1} if told else {})
    summary, alone = outcome.summary, repeated(outcome, points)
    assert adjusted_rand_score(truth, outcome.arrays["labels"]) > 0.95
    np.testing.assert_array_equal(alone.arrays["labels"], outcome.arrays["labels"])
    assert summary.algorithm == "auto" and summary.cost.flops > 2 * alone.summary.cost.flops
    assert summary.model["chosen"]["algorithm"] in summary.model["reason"]
    assert told or summary.model["runners_up"]


@pytest.mark.parametrize("shape", ["uniform", "normal"])
@pytest.mark.parametrize("features", [2, 10])
def test_noise_has_no_cluster_structure(shape, features):
    points = getattr(np.random.default_rng(0), shape)(size=(500, features))
    outcome = run("auto", points)
    assert outcome.summary.model["reason"].startswith("No cluster structure")
    assert not outcome.arrays["labels"].any() and not repeated(outcome, points).arrays["labels"].any()
    assert run("auto", points, {"k": 4}).summary.n_clusters == 4


@pytest.mark.parametrize("name", ["groups", "circles"])
def test_a_choice_made_on_a_sample_is_run_on_everything(name, monkeypatch):
    monkeypatch.setattr(search, "SAMPLE_ROWS", 600)
    points, truth = (
        groups(9000, count=4, apart=6)
        if name == "groups"
        else make_circles(9000, noise=0.04, factor=0.4, random_state=0)
    )
    outcome = run("auto", points)
    assert adjusted_rand_score(truth, outcome.arrays["labels"]) > 0.95
    np.testing.assert_array_equal(repeated(outcome, points).arrays["labels"], outcome.arrays["labels"])


@pytest.mark.parametrize("metric", ["euclidean", "hamming", "gower"])
def test_categories(metric):
    random, truth = np.random.default_rng(0), np.arange(300) % 3
    answers = np.where(random.random((14, 300)) < 0.15, random.integers(3, size=(14, 300)), truth).astype(np.int32)
    table = {f"q{index}": Column(codes, ["a", "b", "c"]) for index, codes in enumerate(answers)}
    assert adjusted_rand_score(truth, run("auto", table, metric=metric).arrays["labels"]) > 0.9


def test_the_training_script_writes_weights_like_the_shipped_ones(monkeypatch):
    monkeypatch.setattr(network, "_STEPS", 20)
    fitted, shipped = (
        json.loads(network.fit([example(seed) for seed in (0, 4, 7)])),
        json.loads(WEIGHTS_FILE.read_text()),
    )
    assert list(fitted) == list(shipped) and tuple(fitted["evidence"]) == tuple(shipped["evidence"]) == NAMES


@pytest.mark.parametrize("unit", [1e-6, 1, 1e9])
@pytest.mark.parametrize("name", ["groups", "moons"])
def test_weighted_structure_is_found_and_the_chosen_job_repeats_it(name, unit):
    points, truth = CLEAR[name]
    weights = (np.random.default_rng(0).integers(1, 5, len(points)) * unit).tolist()
    outcome = run("auto", points, weights=weights)
    model = outcome.summary.model
    assert adjusted_rand_score(truth, outcome.arrays["labels"]) > 0.95
    assert all(CATALOG[each["algorithm"]].takes_weights for each in [model["chosen"], *model["runners_up"]])
    alone = run(rows=points, weights=weights, **model["chosen"])
    np.testing.assert_array_equal(alone.arrays["labels"], outcome.arrays["labels"])


def test_structure_that_is_only_in_the_weights_is_found():
    points = np.random.default_rng(0).uniform(0, 20, (4000, 2))
    squares = np.square(points[:, None] - [[4, 4], [15, 6], [9, 16]]).sum(axis=2)
    weights = 1e-6 + 100 * np.exp(-squares.min(axis=1) / 3)
    labels, heavy = run("auto", points, weights=weights.tolist()).arrays["labels"], weights > 10
    assert adjusted_rand_score(squares.argmin(axis=1)[heavy], labels[heavy]) > 0.95


@pytest.mark.parametrize("spread", [0.5, 2])
def test_random_weights_make_no_structure_in_noise(spread):
    random = np.random.default_rng(0)
    outcome = run("auto", random.normal(size=(1000, 2)), weights=random.lognormal(3, spread, 1000).tolist())
    assert outcome.summary.model["reason"].startswith("No cluster structure")
    assert not outcome.arrays["labels"].any()


def test_weights_of_one_change_nothing():
    points = CLEAR["groups"][0]
    plain, weighted = run("auto", points), run("auto", points, weights=[1] * len(points))
    np.testing.assert_array_equal(weighted.arrays["labels"], plain.arrays["labels"])


def test_a_better_choice_that_takes_no_weights_is_named(monkeypatch):
    catalog = {name: replace(entry, takes_weights=name in ("kmeans", "clara")) for name, entry in CATALOG.items()}
    monkeypatch.setattr(auto, "CATALOG", catalog)
    summary = run("auto", CLEAR["circles"][0], weights=[1, 2] * 300).summary
    assert summary.model["chosen"]["algorithm"] in ("kmeans", "clara")
    assert any("2 clusters is more plausible, but it takes no weights" in each for each in summary.warnings)
