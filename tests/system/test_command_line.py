"""The client commands, and every example in the README and the docs."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from kume import load
from tests.support.data import groups, npy_bytes
from tests.support.servers import eventually
from tests.support.service import KUME

ROOT = Path(__file__).parents[2]
IRIS_FILE = ROOT / "service/built_in/iris.csv"
EXAMPLES = [
    block
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    if block.startswith(("curl", "kume"))
]

pytestmark = pytest.mark.parametrize("stack", ["embedded"], indirect=True)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example[:50])
def test_the_examples_run(kume, example, tmp_path):
    (tmp_path / "service").symlink_to(ROOT / "service")
    (tmp_path / "docs").mkdir()
    script = example.replace("http://127.0.0.1:8000", kume.url).replace("curl ", "curl --fail-with-body ")
    env = kume.env | {"KUME_URL": kume.url, "PATH": f"{KUME.parent}{os.pathsep}{os.environ['PATH']}"}
    finished = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert finished.returncode == 0 and '"failed"' not in finished.stdout, finished


def test_with_no_service_named_one_is_started_and_stopped(idle):
    options = ["-a", "kmeans", "-p", "k=3", "-o", "out.csv", "--plot", "out.svg", "--json"]
    # In place of port 8000, where a developer's own service may be, a port that refuses connections.
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        script = (
            "from kume.cli import app; from kume.client import connection; "
            f"connection.USUAL_URL = 'http://127.0.0.1:{unused.getsockname()[1]}'; app()"
        )
        command = [sys.executable, "-c", script, "run", IRIS_FILE, *options]
        # It returns only once every child has closed its output.
        finished = subprocess.run(command, env=idle.env, cwd=idle.folder, capture_output=True, text=True)
    assert json.loads(finished.stdout)["model"]["squared_error"] == pytest.approx(78.8514, abs=1e-4), finished.stderr
    assert (
        len((idle.folder / "out.csv").read_text().splitlines()) == 151
        and "<svg" in (idle.folder / "out.svg").read_text()
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-a", "nope"], "no algorithm"),
        (["-a", "kmeans", "-p", "k=150"], "149 distinct"),
        (["--weights", "nope"], "no column 'nope'"),
    ],
)
def test_a_failure_says_why(kume, options, words):
    finished = kume.command("run", IRIS_FILE, "--url", kume.url, *options)
    assert (finished.returncode, finished.stdout) == (1, "") and words in finished.stderr


def test_ctrl_c_cancels_and_a_terminal_gets_a_bar(kume, tmp_path):
    (tmp_path / "points").write_bytes(npy_bytes(groups(19_000, 8, apart=0)[0]))
    screen, terminal = os.openpty()
    command = [KUME, "run", tmp_path / "points", "-a", "kmeans", "-p", "k=99", "-p", "restarts=1000", "--url", kume.url]
    client = subprocess.Popen(command, stderr=terminal)
    eventually(lambda: b"running" in os.read(screen, 1000))
    client.send_signal(signal.SIGINT)
    assert client.wait(30) == 130 and kume.http.get("/jobs?limit=1").json()["items"][0]["status"] == "cancelled"


def test_json_is_the_answer_of_the_api(kume):
    for command, route, name in (("run", "jobs", "job_id"), ("compare", "comparisons", "comparison_id")):
        printed = json.loads(
            kume.command(
                command, IRIS_FILE, "-a", "kmeans", "--url", kume.url, "--json", *["-p", "k=3"] * (command == "run")
            ).stdout
        )
        assert printed == kume.http.get(f"/{route}/{printed[name]}/result").json()


def test_reading_options_and_the_model_file(kume, tmp_path):
    (tmp_path / "table.csv").write_text("x;n\n0,5;3\n1,5;1\n-9;1\n-8;1\n10,5;1\n12,5;1\n")
    options = ["--read", "missing_values=-9", "--read", "missing_values=-8", "--read", "decimal=,", "-f", "x"]
    finished = kume.command(
        "run",
        tmp_path / "table.csv",
        "-a",
        "kmeans",
        "-p",
        "k=2",
        *options,
        "--save",
        tmp_path / "m",
        "--url",
        kume.url,
    )
    assert finished.stdout.startswith("kmeans: 2 clusters in 6 rows, 2 left out"), finished
    assert "warning: " in finished.stderr and "warning" not in finished.stdout
    saved = load(tmp_path / "m")
    assert saved.features == ["x"] and saved.predict([{"x": 11}, {"x": 0}]).labels.tolist() == [1, 0]
    assert kume.http.get("/datasets?limit=1").json()["items"][0]["name"] == "table.csv"


def test_a_comparison_in_which_no_run_succeeds_is_a_failure(kume, tmp_path):
    (tmp_path / "table.csv").write_text("x,y\n" + "".join(f"{row}e200,{row % 3}.5\n" for row in range(20)))
    finished = kume.command("compare", tmp_path / "table.csv", "-a", "kmeans", "--url", kume.url)
    assert (finished.returncode, finished.stdout) == (1, "") and "use a larger unit" in finished.stderr


@pytest.mark.parametrize(
    "options", [["-p", "k"], ["--plot", "a.gif"], ["--save", IRIS_FILE], ["-o", "a", "--save", "a"], ["-o", "no/a"]]
)
def test_a_wrong_option_is_refused_before_any_work(kume, options):
    assert kume.command("run", IRIS_FILE, "--url", kume.url, *options).returncode == 2


def test_help_loads_nothing_heavy(idle):
    idle.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = set(re.findall(r"\| +([a-z]\w*)", idle.command("run", "--help").stderr))
    assert "typer" in imported and not imported & {"numpy", "httpx", "sqlalchemy", "fastapi"}
