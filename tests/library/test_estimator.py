import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import kume
from tests.support.data import IRIS, SPECIES, groups

# The check fits weighted rows in one order and their copies in another, and then compares the labels as numbers.
RENUMBERED = {"check_sample_weight_equivalence_on_dense_data": "clusters are numbered by first appearance"}
REWORDED = {"check_fit2d_1sample": "two clusters of one row are refused, but in the words of the API: '1 row'"}


@pytest.mark.parametrize(
    ("estimator", "exceptions"),
    [
        (kume.Clusterer(), RENUMBERED),
        (kume.Clusterer("kmeans", k=2), RENUMBERED | REWORDED),
        (kume.Clusterer("hdbscan", min_size=5), RENUMBERED),
    ],
    ids=["auto", "kmeans", "hdbscan"],
)
def test_scikit_learns_own_checks(estimator, exceptions):
    results = check_estimator(estimator, expected_failed_checks=exceptions, on_fail=None, on_skip=None)
    assert {each["check_name"]: repr(each["exception"]) for each in results if each["status"] == "failed"} == {}
    assert sum(each["status"] == "passed" for each in results) > 40


def test_in_a_pipeline_with_clone_set_params_and_pickle():
    pipeline = clone(make_pipeline(StandardScaler(), kume.Clusterer("kmeans", k=5))).set_params(clusterer__k=3)
    theirs = make_pipeline(StandardScaler(), KMeans(3, n_init=50, random_state=0)).fit_predict(IRIS)
    labels = pipeline.set_params(clusterer__restarts=50).fit_predict(IRIS)
    assert adjusted_rand_score(labels, theirs) == 1
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(IRIS[::-1]), labels[::-1])
    with pytest.raises(ValueError, match="Invalid parameter 'n_clusters'"):
        pipeline.set_params(clusterer__n_clusters=3)


def test_a_grid_search_finds_the_number_of_groups():
    points, truth = groups(120, count=4)
    search = GridSearchCV(kume.Clusterer("kmeans"), {"k": np.arange(2, 7)}, scoring="adjusted_rand_score", cv=KFold(2))
    assert search.fit(points, truth).best_params_ == {"k": 4}


def test_a_frame_keeps_its_categories():
    frame = pd.DataFrame({"length": IRIS[:, 0], "species": SPECIES})
    fitted = kume.Clusterer("pam", k=3, metric="gower", features=["length", "species"]).fit(frame)
    assert adjusted_rand_score(fitted.predict(frame), SPECIES) == 1
    assert fitted.feature_names_in_.tolist() == ["length", "species"]


def test_a_row_of_no_weight_moves_no_centre_and_gets_a_label():
    fitted = kume.Clusterer("kmeans", k=2).fit([[0], [2], [1000], [10], [12]], sample_weight=[1, 1, 0, 1, 3])
    assert fitted.labels_.tolist() == [0, 0, 1, 1, 1]
    assert fitted.result_.arrays["centers"].ravel().tolist() == [1, 11.5]
