import doctest
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.metrics import silhouette_score

import kume
from kume import estimator, local
from kume.algorithms import fit
from tests.support.data import IRIS, SPECIES, TUTORIAL

ROOT = Path(__file__).parents[2]
NAMES = ["sepal_length", "sepal_width", "petal_length", "petal_width"]
FRAME = pd.DataFrame(IRIS, columns=NAMES).assign(species=SPECIES)
FORMS = {
    "array": IRIS,
    "masked array": np.ma.masked_invalid(IRIS),
    "array of objects": IRIS.astype(object),
    "record array": FRAME.to_records(index=False),
    "pandas": FRAME,
    "pandas with its own types": FRAME.convert_dtypes().astype({"species": "category"}),
    "pandas with no names": pd.DataFrame(IRIS),
    "polars": pl.from_pandas(FRAME),
    "arrow": pa.Table.from_pandas(FRAME),
    "lists": IRIS.tolist(),
    "tuples of numpy's floats": [tuple(row) for row in IRIS],
    "list of arrays": list(IRIS),
    "dicts": FRAME.to_dict("records"),
    "dict of columns": {name: FRAME[name] for name in FRAME},
    "path": ROOT / "service/built_in/iris.csv",
    "path as text": str(ROOT / "service/built_in/iris.csv"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_data_gives_the_same_clusters(form):
    result = kume.cluster(FORMS[form], "kmeans", k=np.int64(3), truth=pd.Series(SPECIES))
    assert result.model["squared_error"] == pytest.approx(78.8514, abs=1e-4)
    assert sorted(cluster.size for cluster in result.clusters) == [38, 50, 62]
    assert result.scores.adjusted_rand == result.scores["adjusted_rand"] == pytest.approx(0.7302, abs=1e-4)
    np.testing.assert_array_equal(result.predict(FORMS[form]).labels, result.labels)


def test_labels_come_back_on_the_callers_index():
    frame = pd.DataFrame({"x": [1.5, None, 9.5, 2.5, 8.5]}, index=pd.Index([50, 7, 7, 1000, 3], name="customer"))
    result = kume.cluster(frame, "kmeans", k=2)
    assert result.labels.tolist() == [0, -2, 1, 0, 1]
    expected = pd.Series([0, None, 1, 0, 1], frame.index, "Int32", "cluster")
    pd.testing.assert_series_equal(result.to_series(), expected)
    pd.testing.assert_series_equal(result.predict(frame[::-1]).to_series(), expected[::-1])


def test_missing_classes_are_left_out_of_the_scores():
    for truth in ([0, 0, None, 1, 1], np.array([0, 0, np.nan, 1, 1]), pd.Series(["a", "a", pd.NA, "b", "b"])):
        assert kume.cluster(TUTORIAL, "kmeans", k=2, truth=truth).confusion.counts == [[2, 0], [0, 2]]


def test_weights_may_be_a_column_a_list_or_an_array():
    frame = pd.DataFrame({"x": [0.5, 2.5, 10.5, 12.5], "count": [1, 3, 2, 2]})
    for data, weights in [(frame, "count"), (frame[["x"]], [1, 3, 2, 2]), (frame[["x"]], frame["count"])]:
        result = kume.cluster(data, "kmeans", k=2, weights=weights)
        assert result.features == ["x"]
        assert [(each.size, each.center) for each in result.clusters] == [(4, [2]), (4, [11.5])]


@pytest.mark.parametrize(
    ("data", "keywords", "words"),
    [
        (IRIS, {"kk": 3}, "unknown name 'kk'; the valid names are: k, "),
        (IRIS, {"k": 150}, "149 distinct rows"),
        (IRIS, {"k": 3, "features": ["nope"]}, "no column 'nope'"),
        (IRIS, {"k": 3, "weights": np.ones(3)}, "3 numbers for 150 rows"),
        (IRIS, {"k": 3, "weights": -np.ones(150)}, "row 0's weight is -1"),
        (IRIS, {"k": 3, "weights": np.zeros(150)}, "all the weights are zero"),
        (FRAME, {"k": 3, "weights": "species"}, "weights must be numbers"),
        (IRIS, {"k": 3, "reading": {"sep": ";"}}, "unknown reading option 'sep'"),
        (IRIS, {"k": 3, "threads": 0}, "threads must be"),
        (IRIS, {"k": 3, "kind": "distances"}, "must be square"),
        (np.array([[1, np.inf]]), {"k": 1}, "row 0, column 'column_2' is infinite"),
        (np.zeros((2, 2, 2)), {"k": 1}, "3 dimensions"),
        (np.zeros((0, 2)), {"k": 1}, "no rows"),
        (FRAME[:0], {"k": 1}, "no rows"),
        (sparse.csr_array(IRIS), {"k": 1}, "toarray"),
        ("no such file.csv", {"k": 1}, "there is no file"),
        (None, {"k": 1}, "give either data"),
        (None, {"k": 1, "dataset": "irises"}, "they are: random, crabs, iris"),
    ],
)
def test_bad_input_says_what_is_wrong(data, keywords, words):
    with pytest.raises(ValueError, match=re.escape(words)) as raised:
        kume.cluster(data, "kmeans", **keywords)
    assert isinstance(raised.value, kume.InvalidInput)


def test_scoring_waits_until_it_is_asked_for_and_happens_once(monkeypatch):
    calls, score = [], fit.internal_scores
    monkeypatch.setattr(fit, "internal_scores", lambda *arguments: calls.append(1) or score(*arguments))
    result = kume.cluster(IRIS, "kmeans", k=3)
    assert (len(result.labels), result.n_clusters, result.cost.flops > 0, calls) == (150, 3, True, [])
    assert result.scores.silhouette == pytest.approx(silhouette_score(IRIS, result.labels))
    assert "silhouette 0.553" in repr(result) and calls == [1]


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_result_stays_true_when_the_caller_changes_their_data_or_its_arrays(as_frame):
    points, expected = np.asfortranarray(IRIS).copy("K"), kume.cluster(IRIS, "genie", k=3)
    result = kume.cluster(pd.DataFrame(points, copy=False) if as_frame else points, "genie", k=3)
    points[:] = result.labels[:] = result.arrays["labels"][:] = 0
    assert result.scores == expected.scores
    np.testing.assert_array_equal(result.predict(IRIS).labels, expected.labels)


def test_it_prints_a_short_summary_in_which_names_stay_text():
    name = "<b>[red]\x1b[2J"
    result = kume.cluster(pd.DataFrame({name: np.arange(400) // 10 * 100.5}), "kmeans", k=40)
    text, page = repr(result), result._repr_html_()
    assert text.startswith("kmeans: 40 clusters in 400 rows") and "and 25 smaller clusters" in text
    assert "<b>[red]?[2J" in text and "\x1b" not in text
    assert "&lt;b&gt;[red]" in page and "<b>" not in page and page.count("<tr>") == 16


def test_it_plots(tmp_path):
    result = kume.cluster(FRAME, "agglomerative", k=3)
    assert result.plot("scatter", x="petal_length", y="petal_width").axes[0].get_xlabel() == "petal_length"
    assert result.plot("dendrogram").axes[0].get_ylabel() == "Height of the merge"
    with pytest.raises(kume.InvalidInput, match="dendrogram"):
        result.plot("contour")


@pytest.mark.parametrize("module", [local, estimator])
def test_the_docstrings_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


@pytest.mark.parametrize("stack", ["embedded"], indirect=True)
@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_examples(page, service, tmp_path):
    script = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))
    script = script.replace("http://127.0.0.1:8000", service.url)
    assert "clusters in" in subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
