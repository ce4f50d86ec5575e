import csv
import io

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sqlalchemy import NullPool, create_engine, text

from kume.service.comparisons.schemas import ComparisonResult
from tests.support.data import TUTORIAL, groups, npy_bytes
from tests.tables.samples import zipped

STUDY = {
    "datasets": ["iris"],
    "algorithms": [
        {"algorithm": "mst", "params": {"cut": "length"}, "grid": {"threshold": [0.5, 0.9, 1.2, 1.5, 50]}},
        {"algorithm": "kmeans", "grid": {"k": [2, 3, 151]}},
        {"algorithm": "delaunay", "params": {"cut": "zahn"}},
    ],
    "snr_db": [30, 10],
    "repeats": 2,
    "seed": 5,
}


@pytest.fixture(scope="module")
def study(kume):
    return kume.compare(**STUDY)


def labels_of(kume, job_id):
    return kume.http.get(f"/jobs/{job_id}/arrays/labels").json()


def test_every_run_is_the_same_job_alone(kume, study):
    ComparisonResult.model_validate(study)
    assert len(study["runs"]) == 9 * 5
    for run in study["runs"]:
        if run["status"] == "succeeded":
            params = kume.job(run["job_id"])["params"]
            alone = kume.result(
                algorithm=run["algorithm"],
                params=params,
                dataset="iris",
                seed=run["seed"],
                preprocess={"snr_db": run["snr_db"]},
            )
            assert (alone["labels"], alone["cost"]["flops"]) == (labels_of(kume, run["job_id"]), run["cost"]["flops"])


def test_the_same_comparison_gives_the_same_table(kume, study):
    def steady(result):
        return [run | {"job_id": None, "cost": run["cost"] and run["cost"]["flops"]} for run in result["runs"]]

    assert steady(kume.compare(**STUDY)) == steady(study)


def test_a_refused_run_stays_with_its_reason(study):
    refused = [run for run in study["runs"] if run["status"] == "failed"]
    assert len(refused) == 5 and all("only 150 rows" in run["error"]["detail"] for run in refused)
    assert study["status"] == "succeeded"


def test_robustness_is_against_the_clean_run_and_one_cluster_has_none(kume, study):
    for first in range(0, 35, 5):
        clean, *noisy = study["runs"][first : first + 5]
        assert [(run["snr_db"], run["repeat"]) for run in (clean, *noisy)] == [
            (None, None),
            (30, 0),
            (30, 1),
            (10, 0),
            (10, 1),
        ]
        for run in noisy:
            expected = adjusted_rand_score(labels_of(kume, clean["job_id"]), labels_of(kume, run["job_id"]))
            assert run["robustness"] == (pytest.approx(expected) if clean["n_clusters"] > 1 else None)
    assert study["runs"][20]["n_clusters"] == 1


def test_the_findings(study):
    mst, kmeans, delaunay = study["summary"]
    assert mst["stable_range"] == {"parameter": "threshold", "low": 0.9, "high": 1.5, "n_clusters": 2, "settings": 3}
    assert kmeans["params"]["k"] == 3 and not delaunay["cost"]["flops_exact"]
    at_ten = [run["robustness"] for run in study["runs"] if run["params"].get("k") == 3 and run["snr_db"] == 10]
    assert kmeans["robustness"][1] == pytest.approx(
        {
            "snr_db": 10,
            "mean": sum(at_ten) / 2,
            "sd": abs(at_ten[0] - at_ten[1]) / 2,
            "min": min(at_ten),
            "max": max(at_ten),
            "runs": 2,
        }
    )
    (best,) = study["recommendations"]
    assert best["job_id"] == kmeans["job_id"] == best["pareto"][-1] and "0.730" in best["reason"]
    clean = {
        run["job_id"]: (run["scores"]["adjusted_rand"], -run["cost"]["flops"])
        for run in study["runs"]
        if run["cost"] and run["snr_db"] is None
    }
    unbeaten = {
        own
        for own in clean.values()
        if not any(other != own and min(other[0] - own[0], other[1] - own[1]) >= 0 for other in clean.values())
    }
    assert {clean[job_id] for job_id in best["pareto"]} == unbeaten


def test_the_flat_table(kume, study):
    rows = list(csv.DictReader(io.StringIO(kume.http.get(f"/comparisons/{study['comparison_id']}/result.csv").text)))
    assert [row["job_id"] for row in rows] == [run["job_id"] for run in study["runs"]]
    assert (int(rows[0]["flops"]), rows[0]["snr_db"], rows[-1]["flops_exact"]) == (
        study["runs"][0]["cost"]["flops"],
        "",
        "false",
    )


def test_a_sweep_gives_what_each_cut_gives_alone(kume):
    sweep = {"algorithm": "agglomerative", "params": {"linkage": "single"}, "grid": {"k": [2, 4]}}
    result = kume.compare(datasets=[kume.upload("[0, 1, 3, 7]")["id"]], algorithms=[sweep])
    assert [labels_of(kume, run["job_id"]) for run in result["runs"]] == [[0, 0, 0, 1], [0, 1, 2, 3]]


def test_a_large_sweep_serves_every_run_its_own_arrays_after_the_first_is_deleted(kume):
    dataset, thresholds = kume.upload(npy_bytes(groups(20_000, apart=2)[0]))["id"], [0.6, 1, 50, 60]
    runs = kume.compare(datasets=[dataset], algorithms=[{"algorithm": "mst", "grid": {"threshold": thresholds}}])[
        "runs"
    ]
    kume.http.delete(f"/jobs/{runs[0]['job_id']}").raise_for_status()
    for run, threshold in zip(runs[1:], thresholds[1:], strict=True):
        alone = kume.result(algorithm="mst", dataset=dataset, params={"threshold": threshold})
        for name in alone["arrays"]:
            ours, theirs = (kume.http.get(f"/jobs/{each['job_id']}/arrays/{name}.npy") for each in (run, alone))
            assert ours.raise_for_status().content == theirs.content


def test_without_a_truth_shape_is_not_judged_by_the_silhouette(kume):
    from sklearn.datasets import make_circles

    points, truth = make_circles(500, noise=0.04, factor=0.4, random_state=0)
    result = kume.compare(datasets=[kume.upload(npy_bytes(points))["id"]], algorithms=["kmeans", "gabriel"])
    assert adjusted_rand_score(truth, labels_of(kume, result["recommendations"][0]["job_id"])) > 0.95


def test_earlier_jobs_are_compared_and_left_alone(kume):
    ids = [kume.result(algorithm="kmeans", params={"k": k}, data=TUTORIAL)["job_id"] for k in (2, 3)]
    ids.append(kume.result(algorithm="kmeans", params={"k": 2}, dataset="iris")["job_id"])
    newest = kume.http.get("/jobs?limit=1").json()["items"]
    result = kume.compare(jobs=ids)
    (agreement,) = result["agreement"]
    assert agreement["job_ids"] == ids[:2]
    assert agreement["adjusted_rand"][0][1] == pytest.approx(
        adjusted_rand_score(*(labels_of(kume, each) for each in ids[:2]))
    )
    assert kume.http.delete(f"/comparisons/{result['comparison_id']}").status_code == 204
    assert kume.http.get("/jobs?limit=1").json()["items"] == newest


def test_two_tables_of_one_file_are_not_the_same_rows(kume):
    archive = zipped({"a.csv": "x\n1.5\n2.5\n8.5\n9.5\n", "b.csv": "x\n1.5\n8.5\n2.5\n9.5\n"})
    datasets = [kume.upload(archive, member=member)["id"] for member in ("a.csv", "b.csv", "a.csv")]
    ids = [kume.result(algorithm="kmeans", params={"k": 2}, dataset=each)["job_id"] for each in datasets]
    assert [each["job_ids"] for each in kume.compare(jobs=ids)["agreement"]] == [ids[::2]]


def test_a_large_comparison_lets_a_later_job_through_and_can_be_cancelled(kume):
    dataset = kume.upload(npy_bytes(groups(5000, 8, apart=0)[0]))["id"]
    request = {
        "datasets": [dataset],
        "algorithms": [{"algorithm": "kmeans", "params": {"k": 40}}],
        "snr_db": [10],
        "repeats": 300,
    }
    path = kume.http.post("/comparisons", json=request).headers["location"]
    kume.result(algorithm="kmeans", params={"k": 2}, data=TUTORIAL)
    assert kume.http.get(path).json()["runs_ended"] < 150
    assert kume.http.post(f"{path}/cancel").json()["status"] == "cancelled"
    runs = kume.http.get(f"{path}/result").json()["runs"]
    assert len(runs) == 301 and {run["status"] for run in runs} <= {"succeeded", "cancelled"}
    assert path.endswith(kume.http.get("/comparisons?limit=1").json()["items"][0]["id"])
    assert [kume.http.delete(path).status_code, kume.http.get(f"/jobs/{runs[0]['job_id']}").status_code] == [204, 404]


@pytest.mark.parametrize(
    ("request_body", "status", "words"),
    [
        ({"datasets": ["iris"], "snr_db": [1, 2, 3], "repeats": 1000}, 422, "KUME_MAX_COMPARISON_RUNS"),
        ({"datasets": ["iris"], "algorithms": [{"algorithm": "mst", "grid": {"t": [1]}}]}, 422, "algorithms.0.params"),
        ({"datasets": ["iris"], "algorithms": ["nope"]}, 422, "no algorithm 'nope'"),
        ({"datasets": ["iris"], "features": ["nope"]}, 422, "no column 'nope'"),
        ({"datasets": ["iris"], "jobs": ["a"]}, 422, "jobs alone"),
        ({"datasets": ["nope"]}, 404, "no dataset"),
        ({"jobs": ["nope"]}, 404, "no job"),
    ],
)
def test_a_bad_comparison_queues_nothing(kume, request_body, status, words):
    before = kume.http.get("/jobs?limit=1").json()["items"]
    response = kume.http.post("/comparisons", json=request_body)
    assert response.status_code == status and words in response.json()["detail"]
    assert kume.http.get("/jobs?limit=1").json()["items"] == before


def test_lists_are_stored_once_and_go_with_the_last_run(kume):
    url = kume.env.get("KUME_DATABASE_URL", f"sqlite:///{kume.folder}/data/kume.db")
    engine = create_engine(url.replace("postgresql://", "postgresql+psycopg://"), poolclass=NullPool)
    truth = [f"the class called \0{row // 50}" for row in range(150)]

    def copies():
        with engine.connect() as connection:
            stored = connection.scalars(text("SELECT data FROM chunks WHERE name NOT LIKE '%.npy'")).all()
            recipes = connection.scalars(text("SELECT CAST(recipe AS TEXT) FROM jobs")).all()
        return sum(b"the class called" in each for each in stored), sum("the class called" in each for each in recipes)

    lists = {"truth": truth, "weights": [1 + row % 3 for row in range(150)]}
    result = kume.compare(datasets=["iris"], algorithms=[{"algorithm": "kmeans", "grid": {"k": [2, 3, 151]}}], **lists)
    assert copies() == (1, 0)
    first, second, refused = result["runs"]
    labels = np.repeat(labels_of(kume, second["job_id"]), lists["weights"])
    expected = adjusted_rand_score(np.repeat(np.arange(150) // 50, lists["weights"]), labels)
    assert second["scores"]["adjusted_rand"] == pytest.approx(expected)

    for run in (first, refused):
        kume.http.delete(f"/jobs/{run['job_id']}").raise_for_status()
    assert "the class called" in kume.http.get(f"/ui/jobs/{second['job_id']}").text
    assert kume.compare(jobs=[second["job_id"]])["runs"][0]["scores"] == second["scores"]
    kume.http.delete(f"/comparisons/{result['comparison_id']}").raise_for_status()
    assert copies() == (0, 0)
