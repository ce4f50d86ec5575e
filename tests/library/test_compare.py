import json
import os
import signal
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from kume import Comparison, InvalidInput, cluster, compare
from kume.algorithms.comparison.label_file import LabelFile
from kume.algorithms.comparison.runs import Run, Runs
from kume.algorithms.graph import mst
from kume.inputs import read_dataset
from kume.plots.views import COMPARISON_VIEWS
from kume.service.comparisons.schemas import ComparisonResult
from tests.support.data import IRIS, groups, npy_bytes
from tests.support.servers import eventually

ALGORITHMS = [
    {"algorithm": "mst", "params": {"cut": "length"}, "grid": {"threshold": [0.5, 0.9, 1.2, 50]}},
    {"algorithm": "kmeans", "grid": {"k": [2, 3, 150, 151]}},  # iris has 149 distinct rows
    "dbscan",
]
NOISE = {"snr_db": [30, 10], "repeats": 2, "seed": 5}


@pytest.fixture(scope="module")
def study():
    return compare(datasets=["iris"], algorithms=ALGORITHMS, **NOISE)


def reproducible_part(answer):
    """Runs and datasets are named by their places, and a cost is its flops."""
    answer = ComparisonResult.model_validate(answer).model_dump(exclude={"comparison_id"})
    for each in (*answer["runs"], *answer["summary"]):
        each["cost"] = each["cost"] and each["cost"]["flops"]
    text = json.dumps(answer)
    for place, run in enumerate(answer["runs"]):
        text = text.replace(f'"{run["job_id"]}"', str(place)).replace(f': "{run["dataset"]}"', f": {place}")
    return json.loads(text)


@pytest.mark.parametrize("stack", ["embedded"], indirect=True)
def test_python_and_http_give_the_same_runs_and_findings(kume, study):
    served = kume.compare(datasets=["iris"], algorithms=ALGORITHMS, **NOISE)
    assert reproducible_part(study.to_dict()) == reproducible_part(served)
    without_truth = kume.compare(datasets=[kume.upload(npy_bytes(IRIS))["id"]], algorithms=ALGORITHMS)
    assert reproducible_part(compare(IRIS, ALGORITHMS).to_dict()) == reproducible_part(without_truth)


@pytest.mark.parametrize("as_column", [False, True])
def test_agreement_counts_a_weight_as_copies(as_column):
    random = np.random.default_rng(0)
    weights, labels = random.integers(1, 9, 40), {name: random.integers(0, 3, 40, np.int32) for name in "ab"}
    dataset, given = read_dataset({"w": weights}, None, "table", None), "w" if as_column else weights.tolist()
    blank = Run(**dict.fromkeys(Run._fields))._replace(rows=40, weights=given, summary={"is_trivial": False})
    clean, noisy = blank._replace(id="a"), blank._replace(id="b", baseline_id="a")
    runs = Runs([clean, noisy], lambda run: labels[run.id], lambda _: dataset)
    copies = (np.repeat(each, weights) for each in labels.values())
    assert runs.robustness == {"b": pytest.approx(adjusted_rand_score(*copies))}
    assert runs.agreement(clean, noisy._replace(weights=None)) == pytest.approx(adjusted_rand_score(*labels.values()))


def test_any_run_gives_its_result(study):
    assert (study.best.algorithm, study.best.n_clusters) == ("kmeans", 3)
    clean, noisy = study.runs[5], study.runs[9]
    result = study.result(noisy)
    assert (result.cost.flops, result.scores.model_dump()) == (noisy["cost"]["flops"], noisy["scores"])
    assert noisy["robustness"] == pytest.approx(
        adjusted_rand_score(study.result(clean["job_id"]).labels, result.labels)
    )
    with pytest.raises(InvalidInput, match="no run 'absent'"):
        study.result("absent")


def test_refused_runs_stay_with_their_errors(study):
    failed = [run for run in study.runs if run["error"] and run["snr_db"] is None]
    assert [(run["params"]["k"], run["status"]) for run in failed] == [(150, "failed"), (151, "failed")]
    with pytest.raises(InvalidInput, match="only 150 rows"):
        study.result(failed[1])
    nothing = compare(IRIS, [{"algorithm": "kmeans", "grid": {"k": [150, 151]}}])
    assert "2 failed" in repr(nothing)
    with pytest.raises(InvalidInput, match="no run succeeded"):
        _ = nothing.best


def test_the_best_run_is_on_the_frames_index():
    frame = pd.DataFrame(IRIS, columns=list("abcd"), index=np.arange(150)[::-1] * 2)
    found = compare(frame, [{"algorithm": "kmeans", "grid": {"k": np.arange(2, 5)}}], truth=np.arange(150) // 50)
    assert found.best.to_series().equals(cluster(frame, "kmeans", k=3).to_series())


def test_data_changed_since_is_never_passed_off_as_a_run():
    rows, expected = np.array(IRIS, order="F"), cluster(IRIS, "kmeans", k=3).labels
    found = compare(pd.DataFrame(rows, copy=False), [{"algorithm": "kmeans", "params": {"k": 3}}])
    rows[:] = np.random.default_rng(0).normal(size=rows.shape)
    try:
        labels = found.best.labels
    except InvalidInput as error:
        assert "changed in place" in str(error)
    else:
        assert np.array_equal(labels, expected)


def test_it_prints_as_a_short_table_of_text(study):
    lines = repr(study).splitlines()
    assert len(lines) < 15 and any(line.split()[:3] == ["kmeans", "k=3", "3"] for line in lines)
    assert "at 10 dB" in repr(study) and "5 runs of kmeans failed" in repr(study)
    name = "<b>[red]\x1b[2J"
    odd = compare({name: ["x", "y"] * 5}, [{"algorithm": "kmeans", "grid": {"k": [2, 11]}}])
    renamed = Comparison(json.loads(json.dumps(odd.to_dict()).replace("lower k", json.dumps(name)[1:-1])), odd.result)
    assert "<b>[red]?[2J" in repr(renamed) and "&lt;b&gt;[red]?" in renamed._repr_html_()


def test_each_view_is_drawn_as_it_is_from_the_runs_results(study):
    from_results = Comparison(study.to_dict(), study.result)
    assert study.plot()._repr_png_() == from_results.plot()._repr_png_()
    assert all(study.plot(view).axes for view in COMPARISON_VIEWS)
    with pytest.raises(InvalidInput, match="tradeoff"):
        study.plot("pie")


def test_a_long_sweep_builds_once_and_keeps_little(monkeypatch):
    builds, build = [], mst.build
    monkeypatch.setattr(mst, "build", lambda *given: builds.append(1) or build(*given))
    points, sweep = groups(20_000)[0], {"algorithm": "mst", "grid": {"threshold": np.linspace(1e3, 2e3, 200)}}
    compare(points, [sweep | {"grid": {"threshold": [1e3]}}])  # so that loading its code is not counted
    tracemalloc.start()
    try:
        found = compare(points, [sweep])
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(builds) == 2 and {run["status"] for run in found.runs} == {"succeeded"}
    assert kept < 200 * len(points)  # a quarter of the labels alone


@pytest.mark.parametrize("most", [-2, 253, 254, 70_000])
def test_labels_come_back_as_they_went_in(tmp_path, most):
    with (tmp_path / "labels").open("w+b") as file:
        labels = LabelFile(file)
        for name, step in (("up", 1), ("down", -1)):
            labels.add(name, np.arange(-2, most + 1, dtype=np.int32)[::step])
            assert labels.read("up").tolist() == list(range(-2, most + 1))
        assert labels.read("down").tolist() == list(range(most, -3, -1))


def test_an_interrupt_stops_the_whole_study(monkeypatch):
    builds, build, threads = [], mst.build, threading.active_count()

    def interrupting(*given):
        builds.append(1)
        if len(builds) == 2:
            os.kill(os.getpid(), signal.SIGINT)
        return build(*given)

    monkeypatch.setattr(mst, "build", interrupting)
    with pytest.raises(KeyboardInterrupt):
        compare(IRIS, [{"algorithm": "mst", "params": {"cut": "zahn"}}], snr_db=[10], repeats=1000)
    eventually(lambda: threading.active_count() <= threads)
    assert len(builds) < 500


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({}, "either data"),
        ({"data": IRIS, "datasets": ["iris"]}, "either data"),
        ({"datasets": ["nope"]}, "no built-in dataset"),
        ({"data": IRIS, "algorithms": ["nope"]}, "no algorithm 'nope'"),
        ({"data": IRIS, "features": ["nope"]}, "no column 'nope'"),
        ({"data": IRIS, "k": 3}, "unknown name 'k'"),
        ({"data": IRIS, "algorithms": ["kmeans"], "weights": np.ones(3)}, "3 numbers for 150 rows"),
    ],
)
def test_a_bad_study_is_refused(fields, words):
    with pytest.raises(InvalidInput, match=words):
        compare(**fields)


def test_the_class_loads_no_compiler():
    """A client needs it too."""
    code = "import sys; from kume import Comparison; Comparison.__name__; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "numba", "sqlalchemy"} & set(loaded)
