import json
import subprocess
import sys

import numpy as np
import pytest

from kume import Client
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


def pages_of(kume, dataset, **query):
    while True:
        page = kume.http.get(f"/datasets/{dataset['id']}/rows", params=query).raise_for_status().json()
        yield page["items"]
        if page["next_cursor"] is None:
            return
        query["cursor"] = page["next_cursor"]


def test_rows_come_in_pages_as_they_were_read(kume):
    dataset = kume.upload('x,city,day,v\n1.5,İzmir,2024-03-05,"[1,0.1]"\n,n/a,,\n3,=1+1,2024-03-07,"[2,null]"\n')
    assert list(pages_of(kume, dataset, limit=2)) == [
        [{"x": 1.5, "city": "İzmir", "day": "2024-03-05", "v": [1, 0.1]}, dict.fromkeys(["x", "city", "day", "v"])],
        [{"x": 3, "city": "=1+1", "day": "2024-03-07", "v": [2, None]}],
    ]
    for cursor in ("3", "-1", "x", "²", "9" * 5000):
        assert kume.http.get(f"/datasets/{dataset['id']}/rows", params={"cursor": cursor}).status_code == 422


def test_pages_of_wide_rows_are_short(kume):
    vectors = kume.upload(json.dumps([{"v": [row] * 40_000} for row in range(5)]))
    assert [[row["v"][-1] for row in page] for page in pages_of(kume, vectors)] == [[0, 1], [2, 3], [4]]
    essays = kume.upload(json.dumps([{"x": row, "essay": "a" * size} for row, size in enumerate([5 << 20, 9, 9])]))
    assert [[row["x"] for row in page] for page in pages_of(kume, essays)] == [[0], [1, 2]]


def reread(kume, dataset, query=None, **body):
    response = kume.http.post(f"/datasets/{dataset['id']}/reread", params=query, json=body or None)
    assert response.status_code == 201, response.text
    return response.json()


def cells_of(kume, dataset):
    return [list(row.values()) for page in pages_of(kume, dataset) for row in page]


def test_a_reread_keeps_what_was_given_and_guesses_the_rest_again(kume):
    first = kume.upload("1;2\na;b\n-999,9;9\n1,5;7\n2,5;8\n", name="mine", missing_values=["-999,9", "x"], skip_rows=1)
    assert cells_of(kume, first) == [[None, 9], [1.5, 7], [2.5, 8]]
    second = reread(kume, first, {"skip_rows": 2})
    assert (second["name"], first["read_as"]["header"], second["read_as"]["header"]) == ("mine", True, False)
    assert cells_of(kume, second) == cells_of(kume, first)
    third = reread(kume, second, {"missing_values": ["7", "8"]}, name="other")
    assert (third["name"], cells_of(kume, third)) == ("other", [[-999.9, 9], [1.5, None], [2.5, None]])
    assert kume.http.delete(f"/datasets/{first['id']}").status_code == 204
    assert cells_of(kume, reread(kume, third, missing_values=None)) == [[-999.9, 9], [1.5, 7], [2.5, 8]]


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        "Sales\n\na\tb\n1,5\t13/01/2024\n2,5\t01/02/2024\n",
        "1 2\n3  4\n",
        json.dumps(TUTORIAL),
        npy_bytes(np.eye(3)),
    ],
    ids=["csv", "untidy", "spaces", "json", "npy"],
)
def test_read_as_can_be_sent_back(kume, content):
    first = kume.upload(content)
    options = first["read_as"]
    for again in (kume.upload(content, **options), reread(kume, first, options), reread(kume, first, **options)):
        assert (again["columns"], again["read_as"]) == (first["columns"], options)
        assert cells_of(kume, again) == cells_of(kume, first)


def test_inline_rows_and_built_in_datasets_are_read_again(kume):
    job = kume.submit(algorithm="mst", kind="distances", data=[[0, 2], [2, 0]])
    matrix = reread(kume, {"id": job["dataset"]})
    assert (matrix["kind"], cells_of(kume, matrix)) == ("distances", [[0, 2], [2, 0]])
    assert reread(kume, matrix, {"kind": "table"})["kind"] == "table"
    with Client(kume.url) as client:
        iris = client.reread("iris", skip_footer=10)
        assert (iris["name"], iris["built_in"], iris["truth"]) == ("iris", False, "species")
        assert list(client.rows(iris["id"])) == list(client.rows("iris"))[:140]
        assert client.reread("iris", skip_rows=1, header=False)["truth"] is None


@pytest.mark.parametrize(
    ("query", "body", "word"),
    [
        ("", "[]", "object"),
        ("", '{"heder": true}', "heder"),
        ("?heder=true", "", "heder"),
        ("", '{"encoding": 5}', "encoding"),
        ("", json.dumps({"name": "n" * 501}), "name"),
        ("?header=true", '{"header": false}', "once"),
        ("?types=nothing:text", "", "nothing"),
    ],
)
def test_bad_options_for_a_reread_are_named(kume, query, body, word):
    response = kume.http.post(f"/datasets/iris/reread{query}", content=body)
    assert response.status_code == 422 and word in response.json()["detail"], response.text


def test_an_idempotency_key_rereads_once(kume):
    first, again, other = (
        kume.http.post(f"/datasets/iris/reread?skip_footer={rows}", headers={"Idempotency-Key": "reread"})
        for rows in (1, 1, 2)
    )
    assert (first.status_code, other.status_code, again.json()) == (201, 422, first.json())


@pytest.mark.parametrize("stack", ["embedded"], indirect=True)
def test_rows_and_rereads_obey_owners_and_limits(idle):
    idle.start("api")
    large = idle.upload(npy_bytes(np.random.default_rng(0).normal(size=(400_000, 2))))
    last_page = [list(pages_of(idle, each, cursor="399990")) for each in (large, reread(idle, large))]
    assert last_page[0] == last_page[1] and len(last_page[0][0]) == 10
    idle.stop()
    idle.configure(max_body_size="1MB")
    idle.start("api")
    keys = [idle.command("keys", "create", name).stdout.strip() for name in ("owner", "other")]
    for key, statuses in zip(keys, [(200, 413), (404, 404)], strict=True):
        path, idle.http.headers["Authorization"] = f"/datasets/{large['id']}", f"Bearer {key}"
        assert (idle.http.get(f"{path}/rows").status_code, idle.http.post(f"{path}/reread").status_code) == statuses
