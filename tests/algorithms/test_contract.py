"""What every algorithm promises, just by being in the catalog."""

import gc
import json

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import kume
from kume.algorithms.specs.algorithm import EUCLIDEAN_METRICS, Shape
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.errors import InvalidInput
from tests.support.data import groups
from tests.support.jobs import canonical, predicted, run

pytestmark = pytest.mark.parametrize("entry", CATALOG.values(), ids=CATALOG)

# One decimal place makes ties and a few copies.
POINTS = np.round(groups(240, apart=5)[0] + 10, 1)


def positive(rows, **options):
    return groups(rows, **options)[0] + 10


def outcome(entry, points, k=3, **fields):
    params = {"k": k} if entry.needs_k else {}
    if "linkage" in entry.params.model_fields and fields.get("metric", "euclidean") not in EUCLIDEAN_METRICS:
        params["linkage"] = "average"
    return run(entry.name, points, params, **fields)


def labels(entry, points, **fields):
    return outcome(entry, points, **fields).arrays["labels"].tolist()


def test_labels_each_row_by_first_appearance_and_leaves_the_input_alone(entry):
    points = POINTS.copy()
    points[7, 1] = np.nan
    before = points.copy()
    result = outcome(entry, points)
    found, summary = result.arrays["labels"], result.summary
    assert found.tolist() == canonical(found) and len(found) == len(points)
    assert summary.n_clusters == found.max() + 1 and summary.n_noise == (found == -1).sum()
    assert np.flatnonzero(found == -2).tolist() == ([] if entry.reads_items else [7])
    np.testing.assert_array_equal(points, before)
    json.dumps(summary.model_dump(), allow_nan=False)
    assert 0 < result.progress <= 1 + 1e-9
    assert entry.params.model_validate(summary.params)


def test_threads_change_neither_labels_nor_flops(entry):
    fits = [rows for rows in (1500, 6000, 40_000) if entry.estimate(*_sized(entry, rows)).flops < 1e9]
    points = positive(max(fits, default=700), apart=3)
    one, two = (outcome(entry, points, threads=threads) for threads in (1, 2))
    np.testing.assert_array_equal(one.arrays["labels"], two.arrays["labels"])
    assert one.summary.cost.flops == two.summary.cost.flops


def _sized(entry, rows):
    return Shape(rows, 2), entry.params.model_validate({"k": 3} if entry.needs_k else {})


def test_cost_repeats_and_grows_with_the_rows(entry):
    small = outcome(entry, positive(100)).summary.cost
    gc.collect()  # empties Python's lists of reusable objects, which must not show
    again, large = (outcome(entry, positive(rows)).summary.cost for rows in (100, 800))
    assert 0 < small.flops == again.flops < large.flops
    assert small.peak_memory_bytes == pytest.approx(again.peak_memory_bytes, rel=0.05, abs=16_384)


def test_declared_invariances_hold(entry):
    expected = labels(entry, POINTS)
    if "unit" in entry.invariances:
        assert labels(entry, POINTS * 1000) == labels(entry, POINTS * 0.001) == expected
    if "offset" in entry.invariances:
        assert labels(entry, POINTS + 1.7e9) == expected
    if "row_order" in entry.invariances:
        for seed in range(3):
            order = np.random.default_rng(seed).permutation(len(POINTS))
            assert labels(entry, POINTS[order]) == canonical(np.array(expected)[order])


@pytest.mark.parametrize(
    "rows",
    [
        [[1, 2]],
        [[1, 2], [3, 5]],
        [[4, 4]] * 6,
        [[1], [2], [9], [10]],
        [[1, 2, 3, 4, 5], [2, 2, 3, 4, 5], [9, 1, 9, 1, 9]],
    ],
    ids=["one row", "two rows", "all equal", "one column", "wide"],
)
def test_smallest_inputs(entry, rows):
    distinct = len({tuple(row) for row in rows})
    result = outcome(entry, rows, k=min(2, distinct))
    assert len(result.arrays["labels"]) == len(rows) and result.summary.n_clusters <= distinct
    json.dumps(result.summary.model_dump(), allow_nan=False)
    assert all(np.isfinite(array).all() for array in result.arrays.values())


def test_copies_share_a_label(entry):
    result = outcome(entry, [[1, 1], [5, 6], [1, 1], [6, 5], [9, 9], [1, 1], [2, 9]])
    assert len(set(result.arrays["labels"][[0, 2, 5]].tolist())) == 1
    assert all(np.isfinite(array).all() for array in result.arrays.values())


def test_k_above_the_distinct_rows_is_refused(entry):
    params = {"k": 4}
    expected = "3 distinct rows" if "k" in entry.params.model_fields else "unknown name 'k'"
    with pytest.raises(InvalidInput, match=expected):
        run(entry.name, [0, 5, 9] * 4, params)


def test_a_matrix_gives_what_its_points_give_or_is_refused(entry):
    points = groups(90, apart=9)[0]
    distances = cdist(points, points)
    if entry.takes_matrices:
        expected = labels(entry, points)
        assert labels(entry, distances, kind="distances") == expected
        assert labels(entry, 100 - distances, kind="similarities") == expected
    else:
        with pytest.raises(InvalidInput, match=r"these take a matrix: .*mst"):
            run(entry.name, distances, {"k": 3} if entry.needs_k else {}, kind="distances")


def test_each_listed_metric_runs_and_any_other_is_refused(entry):
    for metric in CATALOG["mst"].metrics:
        fields = {"metric": metric, "minkowski_p": 3 if metric == "minkowski" else None}
        if metric in (*entry.metrics, "euclidean"):
            assert len(labels(entry, POINTS[:80], k=1 if metric == "jaccard" else 3, **fields)) == 80
        else:
            with pytest.raises(InvalidInput, match=f"these take {metric}"):
                labels(entry, POINTS, **fields)


@pytest.mark.parametrize("min_cluster_size", [1, 25])
def test_predicting_the_fitted_rows_gives_their_labels(entry, min_cluster_size):
    points = positive(200, apart=5)
    points[3, 0] = np.nan
    steps = {} if entry.reads_items else {"scale": "minmax"}
    result = outcome(entry, points, preprocess=steps, min_cluster_size=min_cluster_size)
    assert predicted(result, points[::-1]) == result.arrays["labels"][::-1].tolist()
    if entry.takes_matrices:
        similarities = 100 - cdist(points[4:], points[4:])
        result = outcome(entry, similarities, kind="similarities")
        assert predicted(result, similarities[:50]) == result.arrays["labels"][:50].tolist()


def keywords(entry):
    return {"k": 3} if entry.needs_k else {}


def test_a_saved_model_predicts_what_the_fitted_one_does(entry, tmp_path):
    new = np.random.default_rng(0).uniform(2, 28, (300, 2)).round(1)
    result = kume.cluster(POINTS, entry.name, **keywords(entry))
    result.save(tmp_path / "model.kume")
    loaded = kume.load(tmp_path / "model.kume")
    assert loaded.to_dict() == result.to_dict()
    np.testing.assert_array_equal(loaded.predict(new).labels, result.predict(new).labels)


def test_the_layout_and_the_width_of_the_input_change_nothing(entry):
    points = (POINTS * 8).round() / 8  # which single precision holds exactly
    frozen = points.copy()
    frozen.flags.writeable = False
    expected = kume.cluster(points, entry.name, **keywords(entry))
    for given in (frozen, points.astype(np.float32), np.asfortranarray(points), points.repeat(2, axis=1)[:, ::2]):
        result = kume.cluster(given, entry.name, **keywords(entry))
        np.testing.assert_array_equal(result.labels, expected.labels)
        np.testing.assert_array_equal(result.predict(given).labels, expected.predict(points).labels)
        np.testing.assert_array_equal(given, points)


@pytest.mark.parametrize("seed", range(2))
def test_a_whole_weight_is_that_many_copies_or_is_refused(entry, seed):
    points, weights = positive(100, apart=7, seed=seed), np.random.default_rng(seed).integers(1, 5, 100)
    if not entry.takes_weights:
        with pytest.raises(InvalidInput, match=f"{entry.name} is not defined for weighted rows; these take .*kmeans"):
            kume.cluster(points, entry.name, weights=weights, **keywords(entry))
        return
    weighted = kume.cluster(points, entry.name, weights=weights, **keywords(entry))
    copied = kume.cluster(points.repeat(weights, axis=0), entry.name, **keywords(entry))
    np.testing.assert_array_equal(weighted.labels.repeat(weights), copied.labels)
    assert [each.size for each in weighted.clusters] == [each.size for each in copied.clusters]
    np.testing.assert_allclose(*([each.center for each in result.clusters] for result in (weighted, copied)))
    assert weighted.scores.silhouette == pytest.approx(copied.scores.silhouette)
    assert weighted.params == pytest.approx(copied.params)


@pytest.mark.parametrize("stack", ["embedded"], indirect=True)
def test_python_the_client_and_http_give_the_same_labels_and_flops(entry, service):
    fields = {"seed": 5, **({"weights": [1 + row % 3 for row in range(len(POINTS))]} if entry.takes_weights else {})}
    here = kume.cluster(POINTS, entry.name, **keywords(entry), **fields)
    with kume.Client(service.url) as client:
        remote = client.cluster(POINTS, entry.name, **keywords(entry), **fields)
        assert (remote.labels.tolist(), remote.cost.flops) == (here.labels.tolist(), here.cost.flops)
    plain = service.result(data=POINTS.tolist(), algorithm=entry.name, params=keywords(entry), **fields)
    assert (plain["labels"], plain["cost"]["flops"]) == (here.labels.tolist(), here.cost.flops)
