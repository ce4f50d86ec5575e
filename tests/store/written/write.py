"""Has the installed release write a database on each stack, and records what it answers.

Run once for each release, from that release's own checkout: `python -m tests.store.written.write SCHEMA FOLDER`.
"""

import gzip
import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from tests.support.data import groups, npy_bytes
from tests.support.servers import postgres_program
from tests.support.service import STACKS, service_on

RANDOM = np.random.default_rng(0)
POINTS = np.round(groups(90, apart=5)[0] + 10, 2)
NEW_POINTS = np.round(RANDOM.uniform(4, 26, (40, 2)), 2)
PLANS = ["gold", "basic", "trial"]


def mixed_rows(points, plans):
    return [
        {"x": x, "y": None if row == 7 else y, "plan": plans[row % len(plans)], "day": f"2024-03-{row % 28 + 1:02}"}
        for row, (x, y) in enumerate(points.tolist())
    ]


def jobs_to_run(service):
    """Each request, with the new rows to predict by it."""
    points = service.upload(npy_bytes(POINTS), name="points")["id"]
    mixed = service.upload(json.dumps(mixed_rows(POINTS, PLANS)), name="mixed")["id"]
    new, new_mixed = NEW_POINTS.tolist(), mixed_rows(NEW_POINTS, [*PLANS, "unseen"])
    for entry in service.http.get("/algorithms").json()["items"]:
        needs_k = "k" in entry["sweep"]
        request = {"dataset": points, "algorithm": entry["name"], "params": {"k": 3} if needs_k else {}}
        if entry["name"] == "rock":
            yield request | {"dataset": mixed, "features": ["plan", "day"], "params": {"k": 3, "theta": 0.3}}, new_mixed
        else:
            yield request, new
    for algorithm, params, fields in [
        ("kmeans", {"k": 7}, {"min_cluster_size": 12}),
        ("gaussian_mixture", {"k": 6, "covariance": "diagonal"}, {"min_cluster_size": 12}),
        ("pam", {"k": 7}, {"min_cluster_size": 12, "metric": "manhattan"}),
        ("birch", {"k": 3}, {}),
        ("som", {"rows": 8, "columns": 8}, {}),
        ("svc", {"outliers": "noise"}, {}),
        ("auto", {"k": 4}, {}),
        ("dbscan", {"eps": 1e-3}, {}),
        ("dbscan", {"eps": 150_000}, {"metric": "haversine"}),
        ("genie", {"k": 3}, {"metric": "cosine"}),
        ("genie", {"k": 3}, {"metric": "minkowski", "minkowski_p": 3}),
        ("kmeans", {"k": 3}, {"metric": "mahalanobis"}),
        ("mst", {}, {"preprocess": {"snr_db": 15, "log": ["column_1"], "scale": "robust", "components": [1, 2]}}),
    ]:
        yield {"dataset": points, "algorithm": algorithm, "params": params, **fields}, new
    for algorithm, fields in [
        ("kmeans", {"preprocess": {"scale": "standard", "missing": "median"}}),
        ("pam", {"metric": "gower"}),
        ("genie", {"truth": "plan"}),
    ]:
        request = {"dataset": mixed, "algorithm": algorithm, "params": {"k": 3}, "features": ["x", "y", "plan"]}
        yield request | fields, new_mixed
    among, to_fitted = np.round(cdist(POINTS[:30], POINTS[:30]), 3), np.round(cdist(NEW_POINTS[:12], POINTS[:30]), 3)
    for kind, shown in [("distances", lambda cells: cells), ("similarities", lambda cells: 50 - cells)]:
        matrix = service.upload(npy_bytes(shown(among)), kind=kind)["id"]
        for algorithm, params in [("pam", {"k": 3}), ("dbscan", {"eps": 2, "min_samples": 3}), ("hdbscan", {})]:
            yield {"dataset": matrix, "algorithm": algorithm, "params": params}, shown(to_fitted).tolist()


def fill(service):
    service.upload("Title\n\nid;größe;note\n1;1,5;=a\n2;NA;b\n3;2,5;c\n".encode("cp1252"), name="untidy")
    key = service.command("keys", "create", "analyst").stdout.strip()
    service.http.headers["Authorization"] = f"Bearer {key}"
    predictions, urls = {}, []
    for request, new_rows in jobs_to_run(service):
        result = service.result(**request)
        job = f"/jobs/{result['job_id']}"
        urls += [job, f"{job}/result", f"{job}/result.csv", *(f"{job}/arrays/{name}" for name in result["arrays"])]
        predicted = service.http.post(f"{job}/predict?wait=200", json={"data": new_rows}).json()
        predictions[f"{job}/predict"] = new_rows, predicted["result"]["labels"]
    urls += [f"/jobs/{predicted['id']}/result", f"/jobs/{predicted['id']}/result.csv"]
    predictions[f"/jobs/{predicted['id']}/predict"] = predictions[f"{job}/predict"]
    urls.append("/jobs/" + service.submit(wait=200, algorithm="kmeans", params={"k": 3}, data=[1, 1, 2, 2])["id"])

    # Enough rows that the runs of a sweep share their edges. The run that lends them is then deleted.
    line = np.arange(9000.0) + 2 * (np.arange(9000) // 3000) + 4 * (np.arange(9000) // 6000)
    sweep = {"algorithm": "mst", "params": {"cut": "length"}, "grid": {"threshold": [2, 4, 8]}}
    swept = service.compare(datasets=[service.upload(npy_bytes(line))["id"]], algorithms=[sweep])
    lender, *borrowers = (f"/jobs/{run['job_id']}" for run in swept["runs"])
    service.http.delete(lender).raise_for_status()
    for job in borrowers:
        urls += [f"{job}/result", f"{job}/arrays/edges", f"{job}/arrays/lengths"]
        new_rows = [5.5, 4000.2, 8000.1]
        answer = service.http.post(f"{job}/predict?wait=200", json={"data": new_rows}).json()
        predictions[f"{job}/predict"] = new_rows, answer["result"]["labels"]
    noisy = {"algorithm": "kmeans", "grid": {"k": [2, 3]}}
    study = service.compare(datasets=["iris"], algorithms=[noisy, {"algorithm": "hdbscan", "grid": {}}], snr_db=[20])
    for comparison in (f"/comparisons/{each['comparison_id']}" for each in (swept, study)):
        urls += [comparison, f"{comparison}/result"]
    urls += [f"/datasets/{each['id']}" for each in service.http.get("/datasets?limit=1000").json()["items"]]
    responses = {url: service.http.get(url).raise_for_status() for url in urls if not url.endswith("cophenetic")}
    answers = {url: each.text if url.endswith(".csv") else each.json() for url, each in responses.items()}
    return {"key": key, "answers": answers, "predictions": predictions}


def contents(service):
    if service.postgres:
        dump = [postgres_program("pg_dump"), "--no-owner", "--inserts", service.env["KUME_DATABASE_URL"]]
        return "sql", subprocess.check_output(dump)
    with closing(sqlite3.connect(service.folder / "data/kume.db")) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return "db", (service.folder / "data/kume.db").read_bytes()


if __name__ == "__main__":
    schema, target = sys.argv[1], Path(sys.argv[2])
    for stack in STACKS:
        with tempfile.TemporaryDirectory() as folder, service_on(stack, Path(folder)) as service:
            service.start()
            expected = fill(service)
            service.stop()
            suffix, database = contents(service)
        (target / f"{schema}.{suffix}.gz").write_bytes(gzip.compress(database, mtime=0))
        (target / f"{schema}.{suffix}.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))
