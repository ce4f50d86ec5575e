import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist
from sklearn.tree import DecisionTreeClassifier

from kume.algorithms.specs.table import Column
from tests.support.data import IRIS, groups
from tests.support.jobs import run, table_of
from tests.support.labelled import summary_of

NAMES = ["sepal_length", "sepal_width", "petal_length", "petal_width"]


def test_the_rule_for_setosa():
    table = {name: Column(values) for name, values in zip(NAMES, IRIS.T, strict=True)}
    summary = run("mutual_neighborhood", table, {"neighbors": 20}, preprocess={"scale": "none"}).summary
    assert [cluster.rule for cluster in summary.clusters] == ["petal_length <= 2.45", "petal_length > 2.45"]
    assert summary.rule_agreement == 1


@pytest.mark.parametrize(("rows", "features", "k"), [(400, 2, 5), (9000, 3, 8)])
def test_rules_never_overlap_and_agree_as_reported(rows, features, k):
    points = groups(rows, features, apart=2)[0] * 100
    outcome = run("kmeans", points, {"k": k}, preprocess={"scale": "standard"})
    labels, summary, named = outcome.arrays["labels"], outcome.summary, list(table_of(points))
    rules = {cluster.label: compile(cluster.rule, "rule", "eval") for cluster in summary.clusters if cluster.rule}
    claims = [
        [label for label, rule in rules.items() if eval(rule, dict(zip(named, row, strict=True)))] for row in points
    ]
    assert {len(each) for each in claims} == {1}
    assert summary.rule_agreement == pytest.approx((np.ravel(claims) == labels).mean())
    assert (
        summary.rule_agreement
        > DecisionTreeClassifier(max_leaf_nodes=k).fit(points, labels).score(points, labels) - 0.02
    )


@pytest.mark.parametrize("features", [2, 3])
def test_typical_and_boundary_rows(features):
    points = groups(600, features)[0]
    points[0] = np.nan
    outcome = run("kmeans", points, {"k": 3})
    for cluster in outcome.summary.clusters:
        members = np.flatnonzero(outcome.arrays["labels"] == cluster.label)
        assert cluster.typical_row == members[cdist([cluster.center], points[members]).argmin()]
        assert len(cluster.boundary_rows) > 3 and set(cluster.boundary_rows) <= set(
            members[ConvexHull(points[members]).vertices]
        )


def mixed_table():
    random = np.random.default_rng(0)
    return {
        "size": Column(random.random(60) * 50),
        "colour": Column(np.arange(60, dtype=np.int32) % 3, ["red", "green", "blue"]),
    }


def test_gower_compares_categories_directly():
    table = mixed_table()
    size, colour = table["size"].values, table["colour"].values
    expected = (np.abs(np.subtract.outer(size, size)) / np.ptp(size) + np.not_equal.outer(colour, colour)) / 2
    arrays = run("mst", table, metric="gower").arrays
    np.testing.assert_allclose(arrays["lengths"], expected[tuple(arrays["edges"].T)])
    clusters = run("pam", table, {"k": 3}, metric="gower").summary.clusters
    assert [cluster.center[1] for cluster in clusters] == ["red", "green", "blue"]
    assert clusters[0].rule == "colour == 'red'" and [each.typical_row % 3 for each in clusters] == [0, 1, 2]


def test_categories_are_otherwise_one_hot():
    table = {"colour": mixed_table()["colour"]}
    assert run("mst", table).arrays["lengths"] == pytest.approx([2**0.5] * 2)
    assert run("mst", table, metric="hamming").arrays["lengths"].tolist() == [1, 1]


def test_a_dominant_column_and_a_code_are_pointed_out():
    random = np.random.default_rng(0)
    table = {
        "income": Column(random.random(99) * 1e4),
        "age": Column(random.random(99) * 50),
        "channel": Column(np.arange(99.0) % 2),
    }
    dominant, code = run("kmeans", table, {"k": 2}).summary.warnings
    assert "'income'" in dominant and "preprocess.scale" in dominant and "'channel'" in code
    assert (
        run("kmeans", table, {"k": 2}, features=["income", "age"], preprocess={"scale": "standard"}).summary.warnings
        == []
    )


def test_rules_find_the_telling_features_among_hundreds():
    points = np.random.default_rng(0).normal(size=(300, 400))
    points[:100, 377] += 30
    points[100:200, 150] += 30
    summary = run("kmeans", points, {"k": 3}).summary
    assert summary.rule_agreement == 1
    assert {word for each in summary.clusters for word in each.rule.split() if "_" in word} == {
        "column_151",
        "column_378",
    }


@pytest.mark.parametrize("metric", ["euclidean", "gower", "haversine"])
def test_weighted_descriptions_are_those_of_repeated_rows(metric):
    random = np.random.default_rng(1)
    points, labels = groups(90, apart=1.5)
    copies = np.where(random.random(90) < 0.1, 20, random.integers(1, 3, 90))
    table = table_of(points)
    if metric != "haversine":
        table["colour"] = Column(random.integers(0, 3, 90, np.int32), ["red", "green", "blue"])
    rows = np.repeat(np.arange(90), copies)
    repeated = {name: Column(column.values[rows], column.levels) for name, column in table.items()}
    ours, theirs = summary_of(table, labels, copies, metric=metric), summary_of(repeated, labels[rows], metric=metric)
    assert ours.rule_agreement == pytest.approx(theirs.rule_agreement)
    for one, other in zip(ours.clusters, theirs.clusters, strict=True):
        assert (one.size, one.rule, one.typical_row) == (other.size, other.rule, rows[other.typical_row])
        assert one.center == pytest.approx(other.center)


def test_a_size_is_an_int_when_it_is_whole():
    for weights, sizes in [(None, "[2, 2]"), ([0.5, 2.5, 0.25, 1], "[3, 1.25]")]:
        assert str([each.size for each in summary_of([0, 1, 8, 9], [0, 0, 1, 1], weights).clusters]) == sizes
