"""The client commands, and every example in the README and the docs."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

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


def test_the_python_client(kume, tmp_path):
    command = [sys.executable, ROOT / "docs/client.py", IRIS_FILE, tmp_path / "out.csv"]
    assert subprocess.check_output(command, env=kume.env | {"KUME_URL": kume.url}, text=True).startswith(
        "50 rows where petal_"
    )
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "5.1,3.5,1.4,0.2,setosa,0"


def test_with_no_service_named_one_is_started_and_stopped(idle):
    options = ["-a", "kmeans", "-p", "k=3", "-o", "out.csv", "--plot", "out.svg", "--json"]
    finished = idle.command("run", IRIS_FILE, *options)  # returns only once every child has closed its output
    assert json.loads(finished.stdout)["model"]["squared_error"] == pytest.approx(78.8514, abs=1e-4), finished.stderr
    assert (
        len((idle.folder / "out.csv").read_text().splitlines()) == 151
        and "<svg" in (idle.folder / "out.svg").read_text()
    )


@pytest.mark.parametrize(
    ("options", "words"), [(["-a", "nope"], "no algorithm"), (["-a", "kmeans", "-p", "k=150"], "149 distinct")]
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
