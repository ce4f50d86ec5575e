import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn import preprocessing
from sklearn.decomposition import PCA

from kume.algorithms.preparation.prepare import prepare
from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.table import Column
from tests.support.data import CRABS, IRIS
from tests.support.jobs import labels_of, run, table_of


def prepared(rows, seed=0, **preprocess):
    table = table_of(rows)
    return prepare(table, Recipe(algorithm="mst", features=list(table), preprocess=preprocess, seed=seed))


@pytest.mark.parametrize(
    ("scale", "theirs"),
    [("standard", preprocessing.scale), ("minmax", preprocessing.minmax_scale), ("robust", preprocessing.robust_scale)],
)
def test_scalings_agree_with_scikit_learn_and_zero_a_constant(scale, theirs):
    np.testing.assert_allclose(prepared(CRABS, scale=scale).space.points, theirs(CRABS), atol=1e-12)
    assert not prepared([0.1] * 1000, scale=scale).space.points.any()


def test_the_steps_run_in_order_and_repeat_on_new_rows():
    result = prepared(CRABS, log=["column_1"], scale="standard", components=[2, 3])
    logged = np.column_stack([np.log1p(CRABS[:, 0]), CRABS[:, 1:]])
    expected = PCA().fit_transform(preprocessing.scale(logged))[:, 1:3]
    np.testing.assert_allclose(result.space.points, expected, atol=1e-9)
    np.testing.assert_allclose(result.preparation.apply(CRABS[:5]), expected[:5], atol=1e-9)


@pytest.mark.parametrize("snr_db", [-5, 10, 30])
def test_noise_has_the_requested_ratio_in_each_feature(snr_db):
    clean = np.random.default_rng(0).random((100_000, 3)) * [1, 100, 0.01] + [0, 1.7e9, 0]
    noise = prepared(clean, snr_db=snr_db).space.points - clean
    np.testing.assert_allclose(10 * np.log10(clean.var(axis=0) / noise.var(axis=0)), snr_db, atol=0.2)


def test_noise_follows_the_seed():
    first, again, other = (prepared(IRIS, seed, snr_db=10).space.points for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).all()


def test_missing_values_are_dropped_filled_or_refused():
    rows = [1, np.nan, 2, 9]
    assert prepared(rows).rows.tolist() == [0, 2, 3]
    assert prepared(rows, missing="median").space.points.ravel().tolist() == [1, 2, 2, 9]
    with pytest.raises(InvalidInput, match="row 1, column 'column_1' is missing"):
        prepared(rows, missing="error")


@pytest.mark.parametrize(
    ("preprocess", "message"),
    [
        ({"log": ["column_1"]}, "row 1, column 'column_1': -3 has no log"),
        ({"components": [3]}, "only 2 principal components"),
        ({"components": [0]}, "greater than or equal to 1"),
    ],
)
def test_impossible_steps_are_explained(preprocess, message):
    with pytest.raises(InvalidInput, match=message):
        run("mst", [[1, 2], [-3, 4], [5, 7]], preprocess=preprocess)


def test_small_clusters_become_noise():
    assert labels_of("mst", [50, 0, 1, 10, 11, 12], {"cut": "length", "threshold": 1}, min_cluster_size=2) == [
        -1,
        0,
        0,
        1,
        1,
        1,
    ]


def test_scaling_keeps_row_order_out_of_ties():
    order = np.random.default_rng(0).permutation(150)
    for fields in (
        {"preprocess": {"scale": "standard"}},
        {"preprocess": {"components": [1, 2]}},
        {"metric": "mahalanobis"},
    ):
        one, other = (np.sort(run("gabriel", rows, **fields).arrays["lengths"]) for rows in (IRIS, IRIS[order]))
        np.testing.assert_array_equal(one, other)


WEIGHTED_STEPS = [
    {"preprocess": {"scale": "standard"}},
    {"preprocess": {"scale": "robust"}},
    {"preprocess": {"scale": "minmax"}},
    {"preprocess": {"missing": "median"}},
    {"preprocess": {"scale": "standard", "components": [1, 3]}},
    {"metric": "mahalanobis"},
]


def prepared_with(table, weights, fields):
    weights = None if weights is None else weights.tolist()
    return prepare(table, Recipe(algorithm="mst", features=list(table), weights=weights, **fields))


@pytest.mark.parametrize("fields", WEIGHTED_STEPS, ids=str)
@pytest.mark.parametrize("unit", [1, 0.125, 0.1])
def test_weights_prepare_as_repeated_rows_do(fields, unit):
    for seed in range(20):
        random = np.random.default_rng(seed)
        values, copies = random.normal(size=(25, 3)).round(1), np.append([1, 0], random.integers(0, 5, 23))
        values[1] = 1e6  # of weight 0, so it must change nothing
        values[random.integers(2, 25, 3), 0] = np.nan
        ours = prepared_with(table_of(values), copies * unit, fields)
        theirs = prepared_with(table_of(np.repeat(values, copies, axis=0)), None, fields)
        assert copies[ours.rows].all() and (ours.weights == copies[ours.rows] * unit).all()
        repeated = np.repeat(ours.space.points, copies[ours.rows], axis=0)
        np.testing.assert_allclose(pdist(repeated), pdist(theirs.space.points), atol=1e-9)
        if "metric" not in fields:  # whitening is defined only up to a rotation
            np.testing.assert_allclose(repeated, theirs.space.points, atol=1e-9)


def test_a_missing_category_is_filled_with_the_heaviest():
    table = {"colour": Column(np.int32([0, 0, 1, -1]), ["red", "green"])}
    filled = prepared_with(table, np.array([1, 1, 3, 1]), {"preprocess": {"missing": "median"}})
    assert filled.original.ravel().tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("weight", [1e6, 1e15])
def test_robust_scaling_under_huge_weights(weight):
    scaled = prepared_with(table_of(np.arange(101)), np.full(101, weight), {"preprocess": {"scale": "robust"}})
    np.testing.assert_allclose(scaled.space.points.ravel(), (np.arange(101) - 50) / 50)
