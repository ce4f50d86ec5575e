"""Vectors, dates, categories and places, from fitting to predicting. A vector's oracle is its dimensions as columns."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import haversine_distances

import kume
from kume.algorithms import model_file
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.outcome import Outcome
from kume.algorithms.specs.table import Column
from tests.support.data import groups
from tests.support.jobs import predicted, run

POINTS = np.abs(groups(60, 4)[0]).astype(np.float32).astype(np.float64)
WIDE = groups(45, 70)[0].astype(np.float32)
PLANS = ["gold", "basic", "trial", "basic"] * 15
NAMES = [f"v[{place}]" for place in range(4)]
SIGNUPS = [f"{year}-0{month}-1{month}" for month in range(1, 10) for year in (2015, 2023)]
MIXED = pd.DataFrame({"age": [21, 60, 23, 62, 22, 61], "plan": list("aaabbb"), "region": list("nnnsss")})


def both_forms(points=POINTS, dtype=np.float32, **others):
    spread = pd.DataFrame(points, columns=NAMES).assign(**others)
    return pd.DataFrame({"v": list(points.astype(dtype))}).assign(**others), spread


def same_result(one, other):
    assert one.labels.tolist() == other.labels.tolist()
    assert (one.clusters, one.scores) == (other.clusters, other.scores)


def saved(result):
    return pickle.loads(pickle.dumps(result))  # by way of the model file


@pytest.mark.parametrize(
    "fields",
    [
        *({"metric": each} for each in ("euclidean", "manhattan", "cosine", "gower", "hamming", "jaccard")),
        *({"preprocess": {"scale": each}} for each in ("standard", "minmax", "robust")),
        {"preprocess": {"snr_db": 20, "components": [1, 3]}},
        {"preprocess": {"missing": "median"}, "weights": [1, 2, 0] * 20},
    ],
    ids=str,
)
@pytest.mark.parametrize("others", [{}, {"age": np.arange(60) % 7 / 2, "plan": PLANS}], ids=["alone", "beside"])
def test_a_vector_clusters_as_its_dimensions_do(fields, others):
    points = POINTS * (np.median(POINTS) < POINTS)  # with zeros, for jaccard
    points[:, 0] = POINTS[:, 0]
    points[4] = np.nan
    vectors, spread = both_forms(points, **others)
    order = [*others][:1], [*others][1:]
    found = kume.cluster(vectors, "pam", k=3, features=[*order[0], "v", *order[1]], **fields)
    expected = kume.cluster(spread, "pam", k=3, features=[*order[0], *NAMES, *order[1]], **fields)
    same_result(found, expected)
    assert found.dimensions == {"v": 4} and len(found.clusters[0].center) == 4 + len(others)
    assert saved(found).predict(vectors).labels.tolist() == expected.predict(spread).labels.tolist()


@pytest.mark.parametrize("algorithm", ["auto", "kmeans", "hdbscan", "rock", "bond_energy"])
def test_a_vector_predicts_and_is_drawn_in_either_form(algorithm):
    vectors, spread = both_forms(np.rint(POINTS) if algorithm == "rock" else POINTS, np.float64)
    params = {"k": 3} if CATALOG[algorithm].needs_k else {}
    found, expected = (
        kume.cluster(vectors, algorithm, **params),
        kume.cluster(spread, algorithm, features=NAMES, **params),
    )
    same_result(found, expected)
    labels = expected.predict(spread).labels.tolist()
    for rows in (vectors, vectors.rename(columns={"v": "other"}).assign(doc="a"), spread, spread.to_numpy()):
        prediction = found.predict(rows)
        assert prediction.labels.tolist() == saved(found).predict(rows).labels.tolist() == labels
        assert any("taken as its dimensions" in each for each in prediction.warnings) == (rows is spread)
    for result in (found, found.predict(spread), expected.predict(vectors)):
        assert result.labels.shape == (60,) and result.plot().axes[0].get_xlabel().startswith("Principal")
    if algorithm != "rock":
        view = "matrix" if algorithm == "bond_energy" else "profiles"
        assert sorted(each.get_text() for each in found.plot(view).axes[0].get_xticklabels()) == NAMES


def test_logs_whitening_and_a_given_start_count_the_dimensions():
    vectors, spread = both_forms()
    shared = {"k": 3, "init": POINTS[:3], "metric": "mahalanobis"}
    found = kume.cluster(vectors, "kmeans", preprocess={"log": ["v"]}, **shared)
    expected = kume.cluster(spread, "kmeans", preprocess={"log": NAMES}, **shared)
    same_result(found, expected)
    drawn = [each.plot().axes[0].lines[0].get_xydata() for each in (expected, found, found.predict(POINTS))]
    np.testing.assert_allclose(drawn[1:], [drawn[0]] * 2, atol=1e-9)


def test_a_block_of_doubles_is_not_copied():
    assert run("kmeans", {"v": Column(POINTS)}, {"k": 3}).fit.prepared.space.points is POINTS


def test_a_job_fitted_on_columns_takes_one_vector():
    for fitted in (run("kmeans", WIDE, {"k": 3}), run("rock", WIDE > 0, {"k": 3})):
        rows = WIDE if fitted.summary.algorithm == "kmeans" else (WIDE > 0).astype(np.float32)
        result = kume.load(model_of(fitted))
        assert result.predict(rows).labels.tolist() == predicted(fitted, rows)
        with pytest.raises(kume.InvalidInput, match="has 69 dimensions, but the job was fitted on 70 columns"):
            result.predict(rows[:, 1:])


def model_of(outcome):
    model_file.write(Outcome(outcome.summary, outcome.fit.trained()), file := io.BytesIO())
    return file


def test_a_wide_matrix_of_distances_predicts():
    distances = np.abs(np.subtract.outer(*[groups(70, 1)[0].ravel()] * 2))
    result = kume.cluster(distances, "pam", k=3, kind="distances")
    assert result.predict(distances[:5]).labels.tolist() == result.labels[:5].tolist()


def test_more_dimensions_than_rows_are_drawn_on_their_principal_components():
    result = kume.cluster(WIDE, "kmeans", k=1)
    expected = PCA(2, svd_solver="full").fit_transform(WIDE.astype(float))
    np.testing.assert_allclose(np.abs(result.plot().axes[0].lines[0].get_xydata()), np.abs(expected), atol=1e-6)
    assert (
        result.plot(x="vector[17]", y="vector[3]").axes[0].lines[0].get_xydata().tolist() == WIDE[:, [17, 3]].tolist()
    )
    with pytest.raises(kume.InvalidInput, match=r"such as vector\[0\]"):
        result.plot(x="vector")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"truth": "v"}, "cannot be the truth"),
        ({"weights": "v"}, "cannot be the weights"),
        ({"metric": "haversine"}, "two number features"),
        ({"algorithm": "kmeans", "init": [[1], [2]]}, "2 centres of 4 numbers"),
    ],
)
def test_what_a_vector_cannot_be(fields, message):
    with pytest.raises(kume.InvalidInput, match=message):
        kume.cluster(both_forms()[0], **{"algorithm": "pam", "k": 2} | fields)


def test_new_rows_must_have_the_fitted_dimensions():
    result = kume.cluster(both_forms()[0], "kmeans", k=3)
    for rows, message in [
        ([{"v": [1, 2, 3]}], "has 3 dimensions, but the job's 'v' has 4"),
        ([{"v": 1}], "holds no vectors"),
        ([[1, 2, 3]], "or 4 columns of numbers in its place; the rows have 3"),
        (WIDE, "has 70 dimensions"),
    ]:
        with pytest.raises(kume.InvalidInput, match=message):
            result.predict(rows)
    assert result.predict([{"v": None}, {"v": POINTS[0].tolist()}]).labels.tolist() == [-2, 0]


@pytest.mark.parametrize("algorithm", ["kmeans", "genie"])
def test_a_date_is_a_point_in_time(algorithm):
    table = pd.DataFrame({"signup": [*SIGNUPS, None]})
    result = kume.cluster(table, algorithm, k=2, features=["signup"])
    assert result.labels.tolist() == [0, 1] * 9 + [-2]
    for cluster in result.clusters:
        own = table[result.labels == cluster.label]
        assert cluster.center == [str(pd.to_datetime(own.signup).mean().round("D").date())]
        assert table.dropna().query(cluster.rule).equals(own)
    assert saved(result).predict([{"signup": "March 5, 2016"}, {"signup": "2030-01-01"}]).labels.tolist() == [0, 1]
    (figure := result.plot()).draw_without_rendering()
    assert "2020" in [each.get_text() for each in figure.axes[0].get_xticklabels()]
    with pytest.raises(kume.InvalidInput, match="must hold dates"):
        result.predict([{"signup": 3}])


@pytest.mark.parametrize("day", ["2024-03-05T", ""])
def test_times_of_day_are_shown_to_the_second(day):
    table = pd.DataFrame({"at": [day + each for each in ("08:00:00", "08:00:02", "08:00:07", "08:00:09")]})
    clusters = kume.cluster(table, "kmeans", k=2, features=["at"]).clusters
    assert [each.center for each in clusters] == [[f"{day}08:00:01"], [f"{day}08:00:08"]]
    assert [table.query(each.rule).index.tolist() for each in clusters] == [[0, 1], [2, 3]]


def test_dates_that_may_be_read_two_ways_are_refused():
    table = pd.DataFrame({"day": ["01/02/2020", "01/03/2020", "12/02/2020", "12/03/2020"]})
    with pytest.raises(kume.InvalidInput, match=r"'01/02/2020'.*day_first"):
        kume.cluster(table, "kmeans", k=2, features=["day"])
    result = kume.cluster(table, "kmeans", k=2, features=["day"], reading={"day_first": False})
    assert result.labels.tolist() == [0, 0, 1, 1]
    with pytest.raises(kume.InvalidInput, match="day_first"):
        result.predict(table)
    assert saved(kume.cluster(table, "genie", k=4, features=["day"], metric="hamming")).predict(table).n_clusters == 4


@pytest.mark.parametrize("fields", [{"algorithm": "rock"}, {"metric": "hamming"}, {"metric": "jaccard"}])
def test_a_date_is_a_category_where_values_are_only_matched(fields):
    table = pd.DataFrame({"day": ["2020-01-01", "2020-01-01", "2020-01-09", "2020-01-09"] * 2})
    result = kume.cluster(table, **{"algorithm": "pam", "k": 2, "features": ["day"]} | fields)
    assert result.clusters[0].rule == "day == '2020-01-01'"


def test_dates_that_were_fitted_as_categories_stay_so():
    days = ["2020-01-01", "2020-01-02", "2029-01-01"]
    fitted = run("kmeans", {"day": Column(np.array([0, 1, 2, 1], np.int32), days)}, {"k": 3})
    assert kume.load(model_of(fitted)).predict([{"day": each} for each in days[::-1]]).labels.tolist() == [2, 1, 0]


def test_a_metric_that_can_use_categories_gets_them():
    result = kume.cluster(MIXED, "pam", k=2, metric="gower")
    assert result.labels.tolist() == [0, 0, 0, 1, 1, 1] and not result.warnings
    for fields in ({"algorithm": "rock"}, {"metric": "hamming"}, {"metric": "jaccard"}):
        assert kume.cluster(MIXED, **{"algorithm": "pam", "k": 2, "truth": "plan"} | fields).features == [
            "age",
            "region",
        ]
    assert kume.cluster(MIXED, "pam", k=2, metric="gower", features=["age"]).features == ["age"]


def test_categories_left_out_beside_few_numbers_are_named():
    def warnings(table, **fields):
        return [each for each in kume.cluster(table, "pam", k=2, **fields).warnings if "gower" in each]

    assert "'plan', 'region'" in warnings(MIXED)[0] and "plan" not in warnings(MIXED, truth="plan")[0]
    assert not warnings(MIXED, features=["age", "plan"]) and not warnings(both_forms(plan=PLANS)[1])


@pytest.mark.parametrize(
    "names",
    [
        ("latitude", "longitude"),
        ("LAT", "long"),
        ("pickup_lat", "pickup_lng"),
        ("decimalLatitude", "decimalLongitude"),
        ("Latitude (°N)", "Longitude (°E)"),
        ("y", "x"),
    ],
)
def test_haversine_finds_the_place_by_name(names):
    places = np.array([[70.0, 10], [70, 40], [50, 10], [-20, 80]])
    table = pd.DataFrame({names[1]: places[:, 1], "long_term_mean": [5.5, 1, 7, 2], names[0]: places[:, 0]})
    nearest = np.sort(haversine_distances(np.radians(places)), axis=None)[4] * 6_371_008.8
    for features in (None, names, names[::-1]):
        result = kume.cluster(table, "genie", k=2, metric="haversine", features=features)
        assert result.features == list(names) and result.arrays["linkage"][0, 2] == pytest.approx(nearest)


def test_haversine_does_not_guess():
    def features(*names, **fields):
        table = pd.DataFrame(POINTS[:, : len(names)], columns=names)
        return kume.cluster(table, "pam", k=2, metric="haversine", **fields).features

    assert features("x", "flat") == ["x", "flat"] and features("lon", "b") == ["b", "lon"]
    trips = "from_lat", "from_lon", "to_lat", "to_lon"
    with pytest.raises(kume.InvalidInput, match="from_lat with from_lon, to_lat with to_lon"):
        features(*trips)
    with pytest.raises(kume.InvalidInput, match="both latitudes"):
        features(*trips, features=trips[::2])


def test_the_fitted_rows_decide_whether_na_is_a_value():
    def rows(*regions):
        return [{"x": 1.5, "region": each} for each in regions]

    result = kume.cluster(rows(*["EMEA", "NA", "APAC"] * 3), "kmeans", k=3, features=["x", "region"])
    assert result.predict(rows("Mars", "NA", "", "EMEA")).labels.tolist()[1:] == [1, -2, 0]
    assert result.predict(rows("NA")).labels.tolist() == [1]
    without = kume.cluster(rows(*["EMEA", "APAC"] * 3), "kmeans", k=2, features=["x", "region"])
    assert without.predict(rows("APAC", "NA")).labels.tolist() == [1, -2]


def test_a_comparison_of_vectors_is_that_of_their_dimensions():
    found, expected = (kume.compare(each, ["kmeans"], snr_db=[20], repeats=1) for each in both_forms())
    assert [each["scores"] for each in found.runs] == [each["scores"] for each in expected.runs]
    assert found.plot().get_supxlabel() == expected.plot().get_supxlabel()
