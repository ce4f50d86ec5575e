"""The ways of installing and deploying."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.conftest import need
from tests.support.service import KUME

ROOT = Path(__file__).parents[2]
PASSWORD = "a@b$HOME/c%41#d:e ?f='g"


@pytest.fixture(scope="module")
def compose():
    command = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    found = shutil.which(command[0]) and subprocess.run([*command, "version"], capture_output=True).returncode == 0
    need(found, "Docker Compose is")
    environment = os.environ | {"POSTGRES_PASSWORD": PASSWORD}
    printed = subprocess.check_output([*command, "config", "--format", "json"], cwd=ROOT, env=environment, text=True)
    return json.loads(printed.replace("$$", "$"))  # it prints a file that could be read again


def test_compose_publishes_only_the_api_and_only_on_loopback(compose):
    services = compose["services"]
    published = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])]
    assert published == [("api", "127.0.0.1")]
    assert all("healthcheck" in services[name] for name in ("postgres", "redis", "api"))
    assert services["postgres"]["volumes"][0]["source"] in compose["volumes"]
    assert "container_name" not in services["worker"]  # a fixed name cannot be scaled
    assert "\nUSER kume\n" in (ROOT / "Dockerfile").read_text()


@pytest.mark.parametrize("stack", ["servers"], indirect=True)
def test_the_compose_commands_and_settings_work(compose, idle):
    services = compose["services"]
    idle.postgres.new_database(services["postgres"]["environment"]["POSTGRES_DB"])
    assert services["postgres"]["environment"]["POSTGRES_PASSWORD"] == PASSWORD
    idle.postgres.require_password(PASSWORD)
    here = {
        "postgres:5432": f"127.0.0.1:{idle.postgres.port}",
        "redis:6379": f"127.0.0.1:{idle.redis.port}",
        "0.0.0.0": "127.0.0.1",
        "8000": str(idle.port),
    }

    def localised(text):
        return next((text.replace(name, place) for name, place in here.items() if name in text), text)

    def start(name):
        idle.env = {key: value for key, value in idle.env.items() if not key.endswith("_URL")}
        idle.env |= {key: localised(value) for key, value in services[name]["environment"].items()}
        program, *arguments = map(localised, services[name]["command"])
        return idle.spawn(KUME.with_name(program), *arguments)

    assert start("migrate").wait(60) == 0
    idle.until_healthy(start("api"))
    _, _, *check = map(localised, services["api"]["healthcheck"]["test"])
    subprocess.run([sys.executable, *check], check=True)
    start("worker"), start("worker")
    jobs = [idle.submit(algorithm="kmeans", params={"k": 3}, dataset="iris", seed=seed) for seed in range(8)]
    assert {idle.job(job["id"], wait=200)["status"] for job in jobs} == {"succeeded"}
    assert not (idle.folder / "data").exists() and "b$HOME" not in idle.log()


def wheel_from_the_sdist(folder):
    build = [sys.executable, "-m", "hatchling", "build", "-d", folder, "-t"]
    subprocess.run([*build, "sdist"], cwd=ROOT, check=True)
    shutil.unpack_archive(next(folder.glob("*.tar.gz")), folder / "sdist", filter="data")
    subprocess.run([*build, "wheel"], cwd=next((folder / "sdist").iterdir()), check=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of a repository that holds the working tree as it stands."""
    git = ["git", f"--git-dir={folder / 'repository/.git'}", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    subprocess.run(["git", "init", "--quiet", folder / "repository"], check=True)
    for command in (["add", "--all"], ["commit", "--quiet", "--message", "All"]):
        subprocess.run([*git, f"--work-tree={ROOT}", *command], cwd=ROOT, check=True)
    return f"git+file://{folder / 'repository'}"


@pytest.mark.parametrize("stack", ["embedded"], indirect=True)
@pytest.mark.parametrize("source", [wheel_from_the_sdist, git_url])
def test_an_install_runs_beside_the_users_own_modules(idle, source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    environment = folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    # The dependencies are borrowed. The link to the source tree is in a .pth file there, which this does not follow.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    idle.env.pop("PYTHONPATH", None)
    install = ["install", "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", source(folder)]
    subprocess.run([environment / "bin/python", "-m", "pip", *install], env=idle.env, check=True)
    assert {path.name for path in packages.iterdir() if not path.suffix} == {"kume"}

    for name in ("store", "service", "algorithms", "tables", "workers", "migrations", "plots"):
        (idle.folder / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    example = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[0]
    (idle.folder / "example.py").write_text(f"{example}\nprint(kume.__file__)")
    printed = subprocess.check_output(
        [environment / "bin/python", "example.py"], cwd=idle.folder, env=idle.env, text=True
    )
    assert "3 clusters in" in printed and printed.endswith(f"{packages / 'kume/__init__.py'}\n")
    idle.until_healthy(idle.spawn(environment / "bin/python", "-m", "kume", "serve", "--port", str(idle.port)))
    result = idle.result(algorithm="kmeans", params={"k": 3}, dataset="iris")
    assert result["model"]["squared_error"] == pytest.approx(78.8514, abs=1e-4)
    assert idle.http.get("/").status_code == 200
    assert subprocess.check_output([environment / "bin/kume", "--help"], cwd=idle.folder, env=idle.env)
