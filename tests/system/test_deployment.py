"""The ways of installing and deploying."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.conftest import need
from tests.support.service import KUME

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def compose():
    command = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    found = shutil.which(command[0]) and subprocess.run([*command, "version"], capture_output=True).returncode == 0
    need(found, "Docker Compose is")
    return json.loads(subprocess.check_output([*command, "config", "--format", "json"], cwd=ROOT))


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
    assert not (idle.folder / "data").exists()


@pytest.mark.parametrize("stack", ["embedded"], indirect=True)
def test_an_installed_wheel_serves_from_any_folder(idle, tmp_path):
    environment = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    install = ["--python", environment / "bin/python", "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl")]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    # The dependencies are borrowed. The link to the source tree is in a .pth file there, which this does not follow.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    idle.start(program=environment / "bin/kume")
    result = idle.result(algorithm="kmeans", params={"k": 3}, dataset="iris")
    assert result["model"]["squared_error"] == pytest.approx(78.8514, abs=1e-4)
