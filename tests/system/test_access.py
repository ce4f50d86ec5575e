import json

import httpx
import pytest

from tests.system.test_lifecycle import QUICK

EMBEDDED = pytest.mark.parametrize("stack", ["embedded"], indirect=True)


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("GET", {"host": "localhost:8000"}, 200),
        ("GET", {"host": "[::1]:8000"}, 200),
        ("GET", {"host": "rebound.example"}, 403),
        ("GET", {"host": "127.0.0.1.rebound.example"}, 403),
        ("POST", {"origin": "http://elsewhere.example"}, 403),
        ("POST", {"origin": "null"}, 403),
        ("POST", {"sec-fetch-site": "same-site"}, 403),
        ("POST", {"origin": "http://localhost:9", "host": "localhost:9"}, 202),
    ],
)
def test_with_no_keys_only_this_machine_is_served(kume, method, headers, status):
    assert kume.http.request(method, "/jobs", json=QUICK, headers=headers).status_code == status


@EMBEDDED
def test_with_no_keys_it_will_not_listen_beyond_loopback(idle):
    refusal = idle.command("api", "--host", "0.0.0.0", "--port", str(idle.port), timeout=60)
    assert (
        refusal.returncode == 1
        and "kume keys create" in refusal.stderr
        and "KUME_LISTEN_WITHOUT_KEYS" in refusal.stderr
    )


def test_a_key_is_needed_and_sees_only_its_own(idle):
    idle.start()
    idle.http.headers["Idempotency-Key"] = "same"
    job = idle.submit(wait=200, **QUICK, name="a private name")
    del idle.http.headers["Idempotency-Key"]
    comparison = idle.compare(jobs=[job["id"]])["comparison_id"]
    first, second = (idle.command("keys", "create", name).stdout.strip() for name in ("first", "second"))
    assert idle.command("keys", "create", "first").returncode == 1

    def client(key):
        return httpx.Client(base_url=idle.url, headers={"Authorization": f"Bearer {key}"}, trust_env=False, timeout=100)

    for path in ("/jobs", "/algorithms", "/docs", "/openapi.json", "/metrics", "/nowhere"):
        response = idle.http.get(path)
        assert (
            response.status_code == client("wrong").get(path).status_code == 401
            and "Basic" in response.headers["www-authenticate"]
        )
    assert idle.http.get("/health").status_code == idle.http.get("/jobs", auth=("", first)).status_code == 200

    owner, other = client(first), client(second)
    resources = [f"/jobs/{job['id']}", f"/datasets/{job['dataset']}", f"/comparisons/{comparison}"]
    reads = [
        *resources,
        *(f"{resources[at]}/{tail}" for at in (0, 2) for tail in ("result", "result.csv")),
        f"{resources[0]}/arrays/labels",
    ]
    refused = [
        *map(other.get, reads),
        *map(other.delete, resources),
        *(other.post(f"{resources[at]}/cancel") for at in (0, 2)),
        other.post(f"{resources[0]}/predict", json={"data": [[1, 2]]}),
        other.post("/jobs", json={"dataset": job["dataset"]}),
        other.post("/comparisons", json={"jobs": [job["id"]]}),
        other.post("/comparisons", json={"datasets": [job["dataset"]]}),
    ]
    assert {response.status_code for response in refused} == {404}
    assert {owner.get(path).status_code for path in reads} == {200}
    assert [len(other.get(path).json()["items"]) for path in ("/jobs", "/comparisons", "/datasets")] == [0, 0, 3]
    own = other.post(
        "/jobs?wait=90",
        json={"algorithm": "kmeans", "params": {"k": 3}, "dataset": "iris"},
        headers={"Idempotency-Key": "same"},
    )
    assert own.status_code == 201 and owner.get(own.headers["location"]).status_code == 404

    rotated = idle.command("keys", "rotate", "first").stdout.strip()
    assert (owner.get(resources[0]).status_code, client(rotated).get(resources[0]).status_code) == (401, 200)
    assert [idle.command("keys", "revoke", name).returncode for name in ("first", "second", "second")] == [0, 0, 1]
    assert {each.get("/jobs").status_code for each in (idle.http, other, client(rotated))} == {401}
    listed, log = idle.command("keys", "list").stdout, idle.log()
    stored = b"".join(path.read_bytes() for path in idle.folder.glob("data/kume.db*"))
    assert listed.count("revoked") == 2 and not any(
        key in listed + log or key.encode() in stored for key in (first, second, rotated)
    )
    events = [json.loads(line) for line in log.splitlines()]
    assert "private name" not in log and any(
        event.get("job_id") == job["id"] and "request_id" in event for event in events
    )


def test_metrics(kume):
    kume.result(**QUICK)
    figures = dict(
        line.rsplit(" ", 1) for line in kume.http.get("/metrics").text.splitlines() if not line.startswith("#")
    )
    assert float(figures['kume_jobs{status="succeeded"}']) >= 1 and float(figures["kume_live_workers"]) == 1
    assert 0 < float(figures['kume_run_seconds{quantile="0.5"}']) <= float(figures['kume_run_seconds{quantile="0.99"}'])
    assert 'kume_queue_wait_seconds{quantile="0.9"}' in figures
