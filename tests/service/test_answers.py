"""The user's table back, and new rows labelled."""

import csv
import io
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest

from kume import Client
from kume.client.connection import Connection
from kume.client.tables import StoredTable
from tests.support.data import IRIS


def test_the_table_comes_back_whole_with_its_clusters(kume):
    rows = [
        ["id", "x", "cluster", "=note"],
        ["0001", "1.5", "NA", "=1+1"],
        ["0002", "", "İzmir", 'say "hi",\nthen go'],
        ["0010", "2", "", "-5"],
        ["0011", "90", "İzmir", "@home"],
    ]
    file = io.StringIO()
    csv.writer(file).writerows(rows)
    result = kume.result(
        algorithm="kmeans", params={"k": 2}, dataset=kume.upload(file.getvalue())["id"], features=[" X"]
    )
    response = kume.http.get(f"/jobs/{result['job_id']}/result.csv")
    assert response.headers["content-type"].startswith("text/csv")
    assert list(csv.reader(io.StringIO(response.content.decode("utf-8-sig"), newline=""))) == [
        ["id", "x", "cluster", "'=note", "cluster_2"],
        ["0001", "1.5", "NA", "'=1+1", "0"],
        ["0002", "", "İzmir", 'say "hi",\nthen go', ""],
        ["0010", "2", "", "-5", "0"],
        ["0011", "90", "İzmir", "'@home", "1"],
    ]


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_vectors_come_back_in_their_own_digits(kume, precision):
    block = np.random.default_rng(0).normal(size=(300, 1000)).astype(precision)
    block[0, :3], block[1], block[2, 5] = [0.1, 1e-30, 3e20], np.nan, np.nan
    vectors = pa.array([None if row == 1 else each for row, each in enumerate(block)])
    with Client(kume.url) as client:
        dataset = client.upload(pa.table({"x": np.arange(300) % 7, "v": vectors}))
        job = kume.submit(wait=200, algorithm="kmeans", params={"k": 2}, dataset=dataset["id"], features=["x"])
        export = kume.http.get(f"/jobs/{job['id']}/result.csv").text
        assert export.startswith('x,v,cluster\r\n0,"[0.1,1e-30,3e') and "\r\n1,," in export
        again = [row["v"] or [None] * 1000 for row in client.rows(kume.upload(export)["id"])]
    np.testing.assert_array_equal(np.array(again, precision), block)
    with closing(Connection(kume.url, None, 0)) as connection:
        downloaded = StoredTable(connection, job).dataset.read(["v"])["v"].values
    np.testing.assert_array_equal(downloaded.astype(precision), block)


def predict(kume, job_id, **request):
    return kume.http.post(f"/jobs/{job_id}/predict?wait=200", json=request)


def test_a_prediction_keeps_the_numbers_and_matches_columns_by_name(kume):
    fitted = kume.result(algorithm="kmeans", params={"k": 3}, dataset="iris", preprocess={"scale": "standard"})
    names = fitted["features"]
    rows = [{"extra": "x", **dict(zip(names[::-1], IRIS[row, ::-1], strict=True))} for row in (140, 0)]
    response = predict(kume, fitted["job_id"], data=[*rows, {"extra": "y"}])
    job = response.json()
    assert (response.status_code, job["fitted_job"]) == (201, fitted["job_id"])
    assert job["result"]["labels"] == [fitted["labels"][140], 0, None]
    assert [cluster["label"] for cluster in job["result"]["clusters"]] == [0, fitted["labels"][140]]
    assert predict(kume, fitted["job_id"], data=IRIS.tolist()).json()["result"]["labels"] == fitted["labels"]
    assert predict(kume, fitted["job_id"], dataset="iris").json()["result"]["scores"] == pytest.approx(
        fitted["scores"] | {"plausibility": None}
    )
    refusal = predict(kume, fitted["job_id"], data=[{"sepal_length": 1}])
    assert refusal.status_code == 422 and "'sepal_width'" in refusal.json()["detail"]


def test_a_prediction_by_the_nearest_row_can_answer_noise(kume):
    rows = [{"x": x, "kind": kind} for x, kind in [(0, "a"), (1, "a"), (0, "b"), (1, "b")]]
    fitted = kume.result(algorithm="dbscan", params={"eps": 1.2, "min_samples": 2}, data=rows, features=["x", "kind"])
    new = [{"x": 0.5, "kind": "b"}, {"x": 0.5, "kind": "a"}, {"x": 50, "kind": "unseen"}]
    assert predict(kume, fitted["job_id"], data=new).json()["result"]["labels"] == [1, 0, -1]
