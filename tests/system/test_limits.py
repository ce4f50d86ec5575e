import io
import json
import subprocess

import duckdb
import numpy as np
import openpyxl
import pytest

from tests.support.data import npy_bytes
from tests.support.service import KUME, service_on

SETTINGS = {
    "max_body_size": "2MB",
    "max_json_size": "100kB",
    "max_rows": 5000,
    "max_columns": 30,
    "max_unpacked_size": "1MB",
}


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    with service_on("embedded", tmp_path_factory.mktemp("limits"), max_queued_jobs=3, **SETTINGS) as service:
        service.start("api")
        yield service


def workbook_with(cells):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for place, value in cells.items():
        book.active[place] = value
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("path", "content", "setting"),
    [
        ("/datasets", bytes(2_100_000), "BODY_SIZE"),
        ("/datasets", iter([b"1\n" * 100_000] * 11), "BODY_SIZE"),
        ("/jobs", json.dumps({"data": [1.5] * 30_000}), "JSON_SIZE"),
        ("/datasets", json.dumps([1.5] * 30_000), "JSON_SIZE"),
        ("/jobs", '{"data": ' + "[" * 40 + "]" * 40 + "}", "JSON_DEPTH"),
        ("/jobs", json.dumps({"data": [1] * 5001}), "ROWS"),
        ("/datasets", "1\n" * 6000, "ROWS"),
        ("/datasets", npy_bytes(np.ones(5001, np.int8)), "ROWS"),
        ("/datasets", ("1," * 31 + "1\n") * 3, "COLUMNS"),
        ("/datasets", json.dumps([{str(key): 1} for key in range(31)]), "COLUMNS"),
        ("/datasets", workbook_with({"A1": 1, "Z4000": 2}), "UNPACKED_SIZE"),
        ("/datasets", workbook_with({"A1": 1, "XFD1048576": 2}), "UNPACKED_SIZE"),
        ("/datasets", workbook_with({f"A{row}": f"{row}" + "x" * 30_000 for row in range(1, 60)}), "UNPACKED_SIZE"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_refusal_names_its_limit(limited, path, content, setting):
    response = limited.http.post(path, content=content)
    assert response.status_code == 413 and f"KUME_MAX_{setting}" in response.json()["detail"], response.text


def test_a_small_parquet_file_that_unpacks_large(limited, tmp_path):
    duckdb.execute(f"COPY (SELECT repeat('x', 1000) FROM range(4000)) TO '{tmp_path}/t' (FORMAT parquet)")
    response = limited.http.post("/datasets", content=(tmp_path / "t").read_bytes())
    assert response.status_code == 413 and "KUME_MAX_UNPACKED_SIZE" in response.json()["detail"]


def test_brackets_in_text_are_not_nesting(limited):
    assert limited.upload(json.dumps([{"note": '\\"' + "[" * 99, "x": 1}]))["rows"] == 1


def test_too_many_queued_jobs(limited):
    assert limited.http.post("/comparisons", json={"datasets": ["iris"], "algorithms": ["kmeans"]}).status_code == 429
    answers = [limited.http.post("/jobs", json={"dataset": "iris"}) for _ in range(4)]
    assert [answer.status_code for answer in answers] == [202, 202, 202, 429] and answers[3].headers["retry-after"]
    limited.http.post(f"{answers[0].headers['location']}/cancel")
    assert limited.http.post("/jobs", json={"dataset": "iris"}).status_code == 202


def test_generated_requests_find_no_500_and_no_undocumented_answer(idle):
    idle.start()
    idle.result(algorithm="kmeans", params={"k": 2}, dataset="iris")
    (idle.folder / "schemathesis.toml").write_text('[parameters]\n"query.wait" = 0\n')
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = ["--checks", checks, "--max-examples", "15", "--seed", "1", "--phases", "examples,fuzzing", "--no-color"]
    command = [
        KUME.with_name("schemathesis"),
        "run",
        f"{idle.url}/openapi.json",
        "--exclude-path",
        "/health/ready",
        *options,
    ]
    finished = subprocess.run(command, cwd=idle.folder, capture_output=True, text=True, timeout=300)
    assert finished.returncode == 0, finished.stdout[-6000:]
