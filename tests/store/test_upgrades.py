"""Databases that released versions wrote. `written/write.py` adds a release's; never change those that are here."""

import gzip
import json
import subprocess
from pathlib import Path

import pytest

from tests.support.servers import postgres_program

WRITTEN = Path(__file__).with_name("written")
DATABASES = [("embedded", path.name) for path in sorted(WRITTEN.glob("*.db.gz"))]
DATABASES += [("servers", path.name) for path in sorted(WRITTEN.glob("*.sql.gz"))]


def holds(found, expected):
    """Later releases may add fields, and nothing else."""
    if isinstance(expected, dict):
        return all(name in found and holds(found[name], value) for name, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected, strict=True))
    return found == expected


def restore(service, name):
    """Gives what the release answered."""
    contents = gzip.decompress((WRITTEN / name).read_bytes())
    if service.postgres:
        command = [postgres_program("psql"), "--quiet", "--set=ON_ERROR_STOP=1", service.env["KUME_DATABASE_URL"]]
        subprocess.run(command, input=contents, check=True, stdout=subprocess.DEVNULL)
    else:
        (service.folder / "data").mkdir()
        (service.folder / "data/kume.db").write_bytes(contents)
    return json.loads(gzip.decompress((WRITTEN / name.replace(".gz", ".json.gz")).read_bytes()))


@pytest.mark.parametrize(("stack", "name"), DATABASES, indirect=["stack"])
def test_an_old_database_gives_the_same_answers(idle, name):
    expected = restore(idle, name)
    idle.start()
    if key := expected.get("key"):
        assert idle.http.get("/jobs").status_code == 401
        idle.http.headers["Authorization"] = f"Bearer {key}"
    for url, answer in expected["answers"].items():
        response = idle.http.get(url)
        assert holds(response.text if url.endswith(".csv") else response.json(), answer), url
    for url, (rows, labels) in expected["predictions"].items():
        assert idle.http.post(f"{url}?wait=200", json={"data": rows}).json()["result"]["labels"] == labels, url
