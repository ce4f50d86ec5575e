"""Databases that released versions wrote. `written/write.py` adds a release's; never change those that are here."""

import gzip
import io
import json
import subprocess
from pathlib import Path

import pytest

import kume
from tests.support.servers import postgres_program

WRITTEN = Path(__file__).with_name("written")
DATABASES = [("embedded", path.name) for path in sorted(WRITTEN.glob("*.db.gz"))]
DATABASES += [("servers", path.name) for path in sorted(WRITTEN.glob("*.sql.gz"))]


def differences(found, expected, place=""):
    """Later releases may add fields, and nothing else."""
    if isinstance(expected, dict) and isinstance(found, dict) and expected.keys() <= found.keys():
        return [each for name in expected for each in differences(found[name], expected[name], f"{place}.{name}")]
    if isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        return [each for pair in zip(found, expected, strict=True) for each in differences(*pair, f"{place}[]")]
    return [] if found == expected else [(place, found, expected)]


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
        assert not differences(response.text if url.endswith(".csv") else response.json(), answer), url
    for url, (rows, labels) in expected["predictions"].items():
        assert idle.http.post(f"{url}?wait=200", json={"data": rows}).json()["result"]["labels"] == labels, url
        model = kume.load(io.BytesIO(idle.http.get(url.replace("/predict", "/model")).content))
        assert model.predict(rows).to_dict()["labels"] == labels, url


@pytest.mark.parametrize(("stack", "name"), DATABASES, indirect=["stack"])
def test_old_datasets_give_their_rows_and_are_read_again(idle, name):
    expected = restore(idle, name)
    idle.start("api")
    if key := expected.get("key"):
        idle.http.headers["Authorization"] = f"Bearer {key}"
    stored = idle.http.get("/datasets").json()["items"]
    assert any(not old["built_in"] for old in stored)
    for old in stored:
        new = idle.http.post(f"/datasets/{old['id']}/reread").json()
        assert [new.get(field) for field in ("name", "kind", "rows", "truth")] == [
            old[field] for field in ("name", "kind", "rows", "truth")
        ], new
        before, after = (idle.http.get(f"/datasets/{each['id']}/rows").json() for each in (old, new))
        assert len(before["items"]) == min(50, old["rows"]) and before == after
