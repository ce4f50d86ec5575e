import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from kume import load
from kume.algorithms.specs.result import Result
from kume.service.jobs.schemas import Job
from tests.support.data import IRIS, TUTORIAL

KMEANS = {"algorithm": "kmeans", "params": {"k": 2}}


def test_a_waiting_post_holds_the_result(kume):
    response = kume.http.post("/jobs?wait=200", json={**KMEANS, "data": TUTORIAL, "name": "first\0"})
    job = response.json()
    assert (response.status_code, response.headers["location"]) == (201, f"/jobs/{job['id']}")
    assert (job["status"], job["attempts"], job["progress"]) == ("succeeded", 1, 1)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    result = Result.model_validate(job["result"])
    assert result.labels == [0, 0, 0, 1, 1] and result.params["restarts"] == 10
    assert min(result.cost.flops, result.cost.wall_seconds, result.cost.peak_memory_bytes) > 0
    assert kume.http.get(f"/jobs/{job['id']}/result").json() == job["result"]


def test_a_post_without_wait_is_accepted(kume):
    response = kume.http.post("/jobs", json={"algorithm": "mst", "params": {"cut": "zahn"}, "dataset": "iris"})
    assert (response.status_code, Job.model_validate(response.json()).status) == (202, "queued")
    result = kume.http.get(response.headers["location"] + "/result?wait=200").json()
    assert result["model"]["total_length"] == pytest.approx(43.52378, abs=1e-5)
    assert result["scores"]["adjusted_rand"] > 0.5


@pytest.mark.parametrize(
    ("data", "features"),
    [([1, 2, 9, 10], ["column_1"]), ([{"x": x, "note": f"n{x}"} for x in (1, 2, 9, 10)], ["x"])],
)
def test_rows_may_be_numbers_or_objects(kume, data, features):
    result = kume.result(**KMEANS, data=data)
    assert (result["labels"], result["features"]) == ([0, 0, 1, 1], features)


def test_a_row_with_a_missing_value_keeps_its_place(kume):
    result = kume.result(
        algorithm="mst", params={"cut": "length", "threshold": 2}, data=[[1, 1], [2, None], [1, 2], [9, 9]]
    )
    assert (result["labels"], result["n_dropped"]) == ([0, None, 0, 1], 1)
    assert "row 1, column 'column_2'" in result["warnings"][0]
    arrays = f"/jobs/{result['job_id']}/arrays"
    assert kume.http.get(f"{arrays}/labels").json() == [0, None, 0, 1]
    assert np.load(io.BytesIO(kume.http.get(f"{arrays}/labels.npy").content)).tolist() == [0, -2, 0, 1]
    assert sorted(map(sorted, kume.http.get(f"{arrays}/edges").json())) == [[0, 2], [2, 3]]
    assert "labels, kept" in kume.http.get(f"{arrays}/linkage").json()["detail"]


def test_an_empty_array_is_served(kume):
    job_id = kume.result(algorithm="mst", data=[[1, 1]])["job_id"]
    assert kume.http.get(f"/jobs/{job_id}/arrays/edges").json() == []


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ('{"algorithm": "mst", "data": [[1, 2], [3]]}', 422, ["row 1", "1 value", "2"]),
        ('{"algorithm": "mst", "data": [[1, 2], [3, "x"], [4, 5]]}', 422, ["row 1", "column_2", "'x'", "text"]),
        ('{"algorithm": "mst", "data": [[1, 2], [Infinity, 3]]}', 422, ["row 1", "column_1", "infinite"]),
        ('{"algorithm": "mst", "data": [[1, 2], [3, 1e999]]}', 422, ["row 1", "column_2", "infinite"]),
        ('{"algorithm": "mst", "data": []}', 422, ["no rows"]),
        ('{"algorithm": "mst"}', 422, ["data", "dataset"]),
        ('{"algorithm": "kmean", "data": [1]}', 422, ["'kmean'", "kmeans, "]),
        ('{"algorithm": "kmeans", "params": {"K": 1}, "data": [1]}', 422, ["params", "'K'", "k, init"]),
        ('{"algorithm": "kmeans", "params": {"k": true}, "data": [1]}', 422, ["params.k", "integer"]),
        ('{"algorithm": "kmeans", "data": [1]}', 422, ["params.k", "required"]),
        ('{"algorithm": "kmeans", "params": {"k": 3}, "data": [1, 2]}', 422, ["k is 3", "2 rows"]),
        ('{"algorithm": "mst", "dataset": "iris", "colour": 1}', 422, ["'colour'", "features"]),
        ('{"algorithm": "mst", "dataset": "iris", "features": ["petal"]}', 422, ["'petal'", "petal_width"]),
        ('{"algorithm": "mst", "dataset": "iris", "truth": [1]}', 422, ["1 label for 150 rows"]),
        ('{"algorithm": "mst", "dataset": "iris", "kind": "distances"}', 422, ["stored as table"]),
        ('{"algorithm": "mst", "dataset": "no\\u0000such"}', 404, ["no dataset"]),
        ('{"algorithm": ', 400, ["not valid JSON", "line 1"]),
        ("[]", 422, ["dictionary"]),
    ],
)
def test_bad_requests_name_the_place_and_the_cause(kume, body, status, words):
    response = kume.http.post("/jobs", content=body, headers={"content-type": "application/x-www-form-urlencoded"})
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert all(word in response.json()["detail"] for word in words), response.text


def test_what_only_the_data_shows_fails_the_job(kume):
    job = kume.submit(wait=200, algorithm="kmeans", params={"k": 4}, data=[0, 5, 9] * 4)
    assert (job["status"], job["error"]["status"], job["error"]["errors"][0]["field"]) == ("failed", 422, "params.k")
    response = kume.http.get(f"/jobs/{job['id']}/result")
    assert response.status_code == 409 and "3 distinct rows" in response.json()["detail"]


@pytest.mark.parametrize(
    ("path", "status", "word"),
    [
        ("/jobs/none", 404, "no job"),
        ("/jobs/none/result?wait=100", 404, "no job"),
        ("/jobs/none?wait=301", 422, "wait"),
        ("/jobs/none?wait=nan", 422, "wait"),
        ("/jobs?state=failed", 422, "status, algorithm"),
        ("/jobs?cursor=x", 422, "next_cursor"),
        ("/nowhere", 404, "/docs"),
    ],
)
def test_bad_paths_and_queries_are_problems(kume, path, status, word):
    response = kume.http.get(path)
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert word in response.json()["detail"]


def test_lists_page_newest_first_and_filter(kume):
    dataset = kume.upload("x\n1\n2\n9\n")["id"]
    ids = [kume.submit(wait=200, **KMEANS, dataset=dataset)["id"] for _ in range(5)]
    seen, query = [], {"dataset": dataset, "limit": 2, "status": "succeeded", "algorithm": "kmeans"}
    for size in (2, 2, 1):
        page = kume.http.get("/jobs", params=query).json()
        assert len(page["items"]) == size
        seen += [job["id"] for job in page["items"]]
        query["cursor"] = page["next_cursor"]
    assert (seen, query["cursor"]) == (ids[::-1], None)
    assert kume.http.get("/jobs", params={"dataset": dataset, "algorithm": "mst"}).json()["items"] == []


def test_an_idempotency_key_replays_the_first_answer(kume):
    def post(data=TUTORIAL):
        return kume.http.post("/jobs", json={**KMEANS, "data": data}, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: post(), range(6)))
    assert {(answer.status_code, answer.text) for answer in answers} == {(202, answers[0].text)}
    assert post([1, 2, 3]).status_code == 422


def test_a_finished_job_ignores_cancel_and_can_be_deleted(kume):
    job_id = kume.result(**KMEANS, data=TUTORIAL)["job_id"]
    assert kume.http.post(f"/jobs/{job_id}/cancel").json()["status"] == "succeeded"
    assert [kume.http.delete(f"/jobs/{job_id}").status_code for _ in range(2)] == [204, 404]
    assert kume.http.get(f"/jobs/{job_id}/result").status_code == 404


def test_trees_and_memberships_are_served(kume):
    job_id = kume.result(algorithm="agglomerative", params={"k": 2, "linkage": "single"}, data=[0, 1, 5])["job_id"]
    assert kume.http.get(f"/jobs/{job_id}/arrays/linkage").json() == [[0, 1, 1, 2], [2, 3, 4, 3]]
    assert kume.http.get(f"/jobs/{job_id}/arrays/cophenetic").json() == [[0, 1, 4], [1, 0, 4], [4, 4, 0]]
    job_id = kume.result(algorithm="fuzzy_cmeans", params={"k": 2}, data=[9, None, 1])["job_id"]
    assert kume.http.get(f"/jobs/{job_id}/arrays/memberships").json() == [[1, 0], [None, None], [0, 1]]


def test_a_job_too_large_for_memory_is_refused_at_once(kume):
    response = kume.http.post("/jobs", json={"algorithm": "pam", "params": {"k": 2}, "data": list(range(500_000))})
    assert response.status_code == 422
    assert all(word in response.json()["detail"] for word in ("2,000", "KUME_JOB_MEMORY_LIMIT", "clara"))


@pytest.mark.parametrize(("algorithm", "params"), [("kmeans", {"k": 3}), ("dbscan", {}), ("agglomerative", {"k": 3})])
def test_the_model_file_predicts_as_the_service_does(kume, algorithm, params):
    rows = IRIS[::2].tolist()
    result, new = kume.result(algorithm=algorithm, params=params, data=rows), IRIS[1::2].tolist()
    predicted = kume.http.post(f"/jobs/{result['job_id']}/predict?wait=200", json={"data": new}).json()
    file, same = (kume.http.get(f"/jobs/{job_id}/model") for job_id in (result["job_id"], predicted["id"]))
    assert file.raise_for_status().content == same.content
    loaded = load(io.BytesIO(file.content))
    assert loaded.to_dict() == result
    assert loaded.predict(new).labels.tolist() == predicted["result"]["labels"]
