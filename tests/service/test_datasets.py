import json
import subprocess
import sys

import numpy as np
import pytest

from tests.support.data import TUTORIAL, groups, npy_bytes
from tests.support.jobs import canonical

CSV = "x,y\n" + "".join(f"{x},{y}\n" for x, y in TUTORIAL)


@pytest.mark.parametrize(
    "content",
    [CSV, CSV.removeprefix("x,y\n"), json.dumps(TUTORIAL), npy_bytes(np.asfortranarray(TUTORIAL).astype(">i2"))],
    ids=["csv", "bare csv", "json", "npy"],
)
def test_each_format_gives_the_same_clusters(kume, content):
    dataset = kume.upload(content, name="tutorial")
    assert (dataset["rows"], dataset["name"]) == (5, "tutorial")
    assert kume.http.get(f"/datasets/{dataset['id']}").json() == dataset
    result = kume.result(algorithm="kmeans", params={"k": 2}, dataset=dataset["id"])
    assert result["model"]["squared_error"] == pytest.approx(29.8333, abs=1e-4)


def test_a_form_upload_is_named_after_its_file(kume):
    dataset = kume.http.post("/datasets", files={"file": ("points.csv", CSV)}).json()
    assert (dataset["name"], [column["name"] for column in dataset["columns"]]) == ("points.csv", ["x", "y"])


def test_a_dataset_of_many_chunks_comes_back_whole(kume):
    points, truth = groups(400_000, apart=30)
    dataset = kume.upload(npy_bytes(points))
    assert kume.result(algorithm="kmeans", params={"k": 3}, dataset=dataset["id"])["labels"] == canonical(truth)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("x,y\n1,2\n3,4,5\n6,7\n", ["line 3", "3 values"]),
        ("x,y\n1,2\n3,oops\n4,5\n", ["line 3", "'y'", "'oops'"]),
        ("x,y\n1,2\n3,inf\n", ["line 3", "'y'", "infinite"]),
        ("x,y\n", ["no rows"]),
        ("", ["no rows"]),
        (npy_bytes(np.array([{}])), [".npy"]),
        (npy_bytes(np.ones((9, 9)))[:200], [".npy"]),
    ],
)
def test_a_bad_file_is_refused_with_its_place(kume, content, words):
    response = kume.http.post("/datasets", content=content)
    assert response.status_code == 422 and all(word in response.json()["detail"] for word in words), response.text


def test_a_dataset_in_use_is_deleted_only_with_its_jobs(kume):
    path = f"/datasets/{kume.upload(CSV)['id']}"
    job_id = kume.result(algorithm="mst", dataset=path.split("/")[-1])["job_id"]
    assert [kume.http.delete(path + query).status_code for query in ("", "?cascade=true", "")] == [409, 204, 404]
    assert kume.http.get(f"/jobs/{job_id}").status_code == 404


def test_an_idempotency_key_stores_an_upload_once(kume):
    first, again, other = (
        kume.http.post("/datasets", content=content, headers={"Idempotency-Key": "upload"})
        for content in (CSV, CSV, CSV + "1,1\n")
    )
    assert (first.status_code, again.status_code, other.status_code) == (201, 201, 422)
    assert first.json() == again.json()


@pytest.mark.parametrize(
    ("name", "rows", "features", "k"), [("iris", 150, 4, 3), ("crabs", 200, 5, 4), ("random", 300, 2, 5)]
)
def test_built_in_datasets_bring_their_classes(kume, name, rows, features, k):
    result = kume.result(algorithm="kmeans", params={"k": k}, dataset=name)
    assert (len(result["labels"]), len(result["features"])) == (rows, features)
    assert result["scores"]["adjusted_rand"] is not None
    assert kume.http.delete(f"/datasets/{name}?cascade=true").status_code == 409


def test_the_built_in_files_are_read_without_loading_the_service():
    code = "import sys; from kume.service.built_in import built_in_csv; built_in_csv('iris'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"duckdb", "fastapi", "sqlalchemy"} & set(loaded)
