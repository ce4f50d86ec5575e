"""Databases written by earlier schemas. Add one for each released schema, and never change those that are here."""

import gzip
import json
from pathlib import Path

import pytest

from tests.support.service import service_on

WRITTEN = sorted(Path(__file__).with_name("written").glob("*.db.gz"))


def holds(found, expected):
    """Later releases may add fields, and nothing else."""
    if isinstance(expected, dict):
        return all(name in found and holds(found[name], value) for name, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


@pytest.mark.parametrize("path", WRITTEN, ids=lambda path: path.name)
def test_an_old_database_gives_the_same_answers(path, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/kume.db").write_bytes(gzip.decompress(path.read_bytes()))
    expected = json.loads(path.with_name(path.name.replace(".db.gz", ".json")).read_text())
    with service_on("embedded", tmp_path) as service:
        service.start()
        for url, answer in expected["answers"].items():
            response = service.http.get(url)
            assert holds(response.text if url.endswith(".csv") else response.json(), answer), url
        for url, (rows, labels) in expected["predictions"].items():
            assert service.http.post(f"{url}?wait=200", json={"data": rows}).json()["result"]["labels"] == labels
