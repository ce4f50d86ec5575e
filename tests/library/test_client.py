"""`kume.Client` against a real service. The calls that run in this process are its oracle."""

import io
import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
import traceback
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from kume import Client, Comparison, InvalidInput, Result, ServiceError, cluster, compare, load
from kume.client import uploads
from tests.support.data import groups
from tests.support.proxy import proxy_to

pytestmark = pytest.mark.parametrize("stack", ["embedded"], indirect=True)

IRIS_FILE = Path(__file__).parents[2] / "service/built_in/iris.csv"
IRIS = pd.read_csv(IRIS_FILE).set_axis(range(1000, 1150))
POINTS = IRIS.iloc[:, :4].to_numpy()
MIXED = IRIS.assign(
    count=np.arange(150) % 7,
    big=IRIS.petal_length > 4,
    day=pd.date_range("2020-01-01", periods=150),
    species=IRIS.species.astype("category"),
    sepal_width=IRIS.sepal_width.mask(IRIS.index == 1003),
).rename(columns={"petal_width": "=width, cm"})
CASES = {
    "array": (POINTS, {"truth": IRIS.species}),
    "float32 in Fortran order": (np.asfortranarray(POINTS, np.float32), {}),
    "pandas": (MIXED, {"truth": "species"}),
    "categories": (MIXED, {"features": ["petal_length", "species", "big"], "preprocess": {"scale": "standard"}}),
    "odd names": (pd.DataFrame(POINTS, columns=["x", 7, "x", ""]), {}),
    "polars": (pl.read_csv(IRIS_FILE).cast({"sepal_length": pl.Float32}), {"seed": 3}),
    "weights": (POINTS, {"weights": np.arange(150) % 3}),
    "dates": (IRIS.assign(day=pd.date_range("2020-01-01", periods=150)), {"features": ["day", "petal_width"]}),
    "lists": (POINTS.tolist(), {}),
    "dicts": (IRIS.to_dict("records"), {}),
    "file": (IRIS_FILE, {"reading": {"missing_values": [0.2, 0.1], "header": True}}),
    "built in": (None, {"dataset": "iris", "threads": 1}),
}


@pytest.fixture
def client(kume):
    with Client(kume.url) as client:
        yield client


@pytest.fixture
def refusing_url():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


def newest(service, collection):
    return [each["id"] for each in service.http.get(f"/{collection}?limit=10").json()["items"]]


def drawn(figure):
    return np.vstack([line.get_xydata() for line in figure.axes[0].lines])


@pytest.mark.parametrize("case", CASES)
def test_it_gives_what_this_process_gives(client, case):
    data, keywords = CASES[case]
    there, here = client.cluster(data, "kmeans", k=3, **keywords), cluster(data, "kmeans", k=3, **keywords)
    assert isinstance(there, Result) and there.cost.flops == here.cost.flops
    for name in ("features", "params", "clusters", "scores", "warnings"):
        assert getattr(there, name) == getattr(here, name)
    np.testing.assert_array_equal(there.labels, here.labels, strict=True)
    np.testing.assert_array_equal(there.arrays["centers"], here.arrays["centers"])
    pd.testing.assert_series_equal(there.to_series(), here.to_series())
    assert repr(there).partition(" flops")[0] == repr(here).partition(" flops")[0]
    np.testing.assert_allclose(drawn(there.plot()), drawn(here.plot()), atol=1e-9)


def test_a_matrix(client):
    distances = np.abs(POINTS[:40, None] - POINTS[:40]).sum(axis=2)
    there, here = (call(distances, "pam", k=2, kind="distances") for call in (client.cluster, cluster))
    assert there.labels.tolist() == here.labels.tolist() == there.predict(distances).labels.tolist()


def test_float32_travels_as_float32(stack):
    for form, data, read in (("array", POINTS, np.load), ("frame", IRIS.iloc[:, :4], pd.read_parquet)):
        uploads._encode(form, data.astype(np.float32), file := io.BytesIO())
        file.seek(0)
        assert np.asarray(read(file)).dtype == np.float32


def test_a_result_outlives_its_client_and_predicts_saves_and_pickles(kume, tmp_path):
    with Client(kume.url) as client:
        result = client.cluster(dataset=client.upload(IRIS)["id"], algorithm="kmeans", k=3)
    expected = result.labels[::-10].tolist()
    predicted = result.predict(IRIS[::-10], truth="species")
    assert predicted.to_series().to_dict() == dict(zip(IRIS.index[::-10], expected, strict=True))
    assert len(drawn(result.predict(POINTS[::-10]).plot())) == 15
    predicted.save(tmp_path / "model")
    copy = pickle.loads(pickle.dumps(predicted))
    assert copy.to_series().equals(predicted.to_series())
    for again in (load(tmp_path / "model"), copy, client.result(result.job_id)):
        assert again.predict(POINTS[::-10]).labels.tolist() == expected


@pytest.mark.parametrize(("mark", "reading"), [(-999, None), (0, {"missing_values": ["0"]})])
def test_a_number_that_meant_missing_means_it_in_new_rows_too(client, tmp_path, mark, reading):
    table = IRIS.iloc[:, :4].copy()
    table.iloc[::30, 1] = mark
    for run in (cluster, client.cluster):
        result = run(table, "kmeans", k=3, reading=reading)
        result.save(tmp_path / "model")
        for fitted in (result, load(tmp_path / "model")):
            for new in (table[60:62], table[60:62].to_numpy()):
                assert fitted.predict(new).labels.tolist() == [-2, result.labels[61]]


def test_a_comparison(client):
    there, here = (call(IRIS, ["kmeans"], truth="species", snr_db=[20]) for call in (client.compare, compare))
    assert type(there) is Comparison and repr(there) == repr(here)
    pd.testing.assert_series_equal(there.best.to_series(), here.best.to_series())
    np.testing.assert_allclose(drawn(there.plot()), drawn(here.plot()), atol=1e-9)
    assert len(client.compare(jobs=[run["job_id"] for run in there.runs[:2]]).runs) == 2


def test_it_never_loads_the_compiler(kume, tmp_path):
    script = (
        "import kume, sys; client = kume.Client(); result = client.cluster([[0], [1], [9]], 'kmeans', k=2); "
        "repr(result.predict([[2]])), result.plot(), result.save('model'); "
        "repr(client.compare([0, 1, 9], ['kmeans'])); assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], env=kume.env | {"KUME_URL": kume.url}, cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("data", "keywords"),
    [
        (POINTS, {"k": 150}),  # only the data shows it, so the job fails
        (POINTS, {"k": 3, "kk": 1}),
        (POINTS, {"k": 3, "weights": np.ones(7)}),
        (POINTS, {"k": float("inf")}),
        (POINTS, {"k": 3, "reading": {"nope": 1}}),
        (POINTS, {"k": 3, "kind": "distances"}),
        (POINTS[:0], {"k": 3}),
        (POINTS.astype(complex), {"k": 3}),
        (IRIS[:0], {"k": 3}),
        ([[1, 2], [float("inf"), 3]], {"k": 1}),
        ([[1, 2], [3]], {"k": 1}),
        ("nowhere.csv", {"k": 3}),
    ],
)
def test_bad_input_gets_the_same_error(client, data, keywords):
    with pytest.raises(InvalidInput) as there:
        client.cluster(data, "kmeans", **keywords)
    with pytest.raises(InvalidInput) as here:
        cluster(data, "kmeans", **keywords)
    assert (str(there.value), there.value.errors) == (str(here.value), here.value.errors)


def test_a_refused_request_leaves_no_dataset(kume, client):
    before = newest(kume, "datasets")
    with pytest.raises(InvalidInput, match="no algorithm"):
        client.cluster(POINTS, "nope")
    with pytest.raises(InvalidInput, match="no column 'z'"):
        client.cluster(pd.DataFrame(POINTS[:, :2], columns=["x", "y"]), features=["z"])
    with pytest.raises(InvalidInput, match="no job 'nope'"):
        client.result("nope")
    assert newest(kume, "datasets") == before


def test_lost_answers_make_nothing_twice(kume):
    before = {name: set(newest(kume, name)) for name in ("datasets", "jobs")}
    faults = {
        "POST /datasets": ["drop", (502, {}), "cut"],
        "POST /jobs": ["drop", (504, {}), "drop"],
        "labels.npy": ["cut", (503, {})],
    }
    with proxy_to(kume.url, faults) as proxy, Client(proxy.url) as client:
        result = client.cluster(POINTS, "kmeans", k=3)
    assert not any(faults.values()) and result.labels.tolist() == cluster(POINTS, "kmeans", k=3).labels.tolist()
    assert [len(set(newest(kume, name)) - known) for name, known in before.items()] == [1, 1]


def test_retry_after_is_honoured_for_a_bounded_time(kume):
    full = json.dumps({"status": 429, "detail": "the queue is full"}).encode()
    faults = {"POST /datasets": [(429, {"Retry-After": 1}, full)]}
    with proxy_to(kume.url, faults) as proxy:
        started = time.monotonic()
        Client(proxy.url).upload(POINTS)
        assert time.monotonic() - started >= 1
        for late in (3600, "Fri, 01 Jan 2100 00:00:00 GMT"):
            faults["POST /jobs"] = [(429, {"Retry-After": late}, full)]
            with pytest.raises(ServiceError, match="the queue is full") as raised:
                Client(proxy.url).cluster(dataset="iris")
            assert raised.value.status == 429
        faults["POST /jobs"] = [(503, {})] * 100
        with pytest.raises(ServiceError, match="503 Service Unavailable"):
            Client(proxy.url, retry_seconds=0.3).cluster(dataset="iris")
        assert 90 < len(faults["POST /jobs"]) < 99


def test_ctrl_c_cancels_a_job_whose_id_has_not_come_back(kume, client):
    dataset, before = client.upload(groups(19_000, 8, apart=0)[0])["id"], set(newest(kume, "jobs"))
    faults = {"POST /jobs": [lambda: os.kill(os.getpid(), signal.SIGINT)]}
    with proxy_to(kume.url, faults) as proxy, pytest.raises(KeyboardInterrupt):
        Client(proxy.url).cluster(dataset=dataset, algorithm="kmeans", k=99, restarts=1000)
    (job_id,) = set(newest(kume, "jobs")) - before
    with pytest.raises(ServiceError, match="was cancelled"):
        client.result(job_id)


def test_a_service_that_is_not_there_is_not_waited_for(stack, refusing_url, monkeypatch):
    monkeypatch.setattr(time, "sleep", pytest.fail)
    with pytest.raises(ServiceError, match=f"cannot reach {refusing_url}.*kume serve"):
        Client(refusing_url).cluster(POINTS)


def test_loopback_skips_the_proxy(kume, refusing_url, monkeypatch):
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, refusing_url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert Client(kume.url).upload(POINTS)["rows"] == 150


def test_keys_and_early_refusals(idle, monkeypatch):
    key, large = idle.command("keys", "create", "ada").stdout.strip(), np.zeros((4_000_000, 2))
    idle.configure(max_body_size=100_000)
    idle.start("api")
    monkeypatch.setenv("KUME_URL", idle.url)
    monkeypatch.setenv("KUME_API_KEY", key + "\n")
    assert Client().upload(POINTS)["rows"] == 150
    with pytest.raises(InvalidInput, match="KUME_MAX_BODY_SIZE"):
        Client().cluster(large)
    with pytest.raises(ServiceError) as raised:
        Client(key=key + "x").cluster(large)
    assert str(raised.value) == idle.http.get("/jobs", headers={"Authorization": "Bearer x"}).json()["detail"]
    with pytest.raises(InvalidInput, match="API key") as mangled:
        Client(key=f"{key}\n{key}")
    in_url = Client(idle.url.replace("//", f"//ada:{key}@"), key="")
    assert in_url.upload(POINTS)["rows"] == 150
    errors = [*traceback.format_exception(raised.value), *traceback.format_exception(mangled.value)]
    assert key not in f"{Client()!r} {in_url!r} {errors}"


def test_a_refusal_is_read_though_the_other_side_hangs_up(kume):
    refusal = (413, {}, json.dumps({"status": 413, "detail": "too many bytes"}).encode())
    with proxy_to(kume.url, {"POST /datasets": [refusal]}) as proxy, pytest.raises(InvalidInput, match="too many"):
        Client(proxy.url).upload(np.zeros((4_000_000, 2)))
