"""A new dataset from the stored original of another."""

from pathlib import Path
from typing import Any

from sqlalchemy import Row

from kume.algorithms.specs.errors import InvalidInput, listing
from kume.service.datasets.ingestion import Fields, store_file
from kume.service.datasets.originals import unpack
from kume.service.datasets.schemas import UploadOptions
from kume.service.datasets.uploads import Upload
from kume.service.requests import parse_json
from kume.service.views import View
from kume.store import datasets
from kume.store.database import Database
from kume.store.idempotency import Key

# Of a dataset that did not keep the options given: the first three were never guessed, and the sheet says which table.
_KEPT_FROM_READ_AS = ("missing_values", "types", "thousands", "sheet")
_GUESSED_AGAIN = ("encoding", "delimiter", "decimal", "header", "skip_rows", "skip_footer")


def changes_in(query: dict[str, Any], body: bytes) -> dict[str, Any]:
    sent = parse_json(body) if body.strip() else {}
    if not isinstance(sent, dict):
        raise InvalidInput('the body must be a JSON object of reading options, such as {"header": false}')
    if twice := [name for name in sent if name in query]:
        raise InvalidInput(f"{twice[0]} is in both the query and the body; give it once", twice[0])
    return query | sent


def unpack_original(database: Database, dataset_id: str, path: Path) -> None:
    unpack(datasets.read_original(database, datasets.get(database, dataset_id)), path)


def reread(database: Database, dataset_id: str, changes: dict[str, Any], path: Path, key: Key | None) -> View:
    """A change to None drops an earlier option. `path` holds the unpacked original."""
    old = datasets.get(database, dataset_id)
    given = datasets.read_options(database, old)
    kept = {name: old.read_as.get(name) for name in _KEPT_FROM_READ_AS} if given is None else given
    merged = kept | {"kind": old.kind} | changes
    options = UploadOptions.parse({name: value for name, value in merged.items() if value is not None})

    def amend(new: Fields) -> Fields:
        has_truth = any(column["name"] == old.truth for column in new["columns"])
        cautions = _other_guesses(old, new, changes) if given is None else []
        return {"truth": old.truth if has_truth else None, "warnings": [*new["warnings"], *cautions]}

    return store_file(database, Upload(path, old.name, old.hash), options, key, amend)


def _other_guesses(old: Row[Any], new: Fields, changes: dict[str, Any]) -> list[str]:
    """The user may have given any of these the first time, so none changes in silence."""
    earlier = {name: value for name, value in old.read_as.items() if name in _GUESSED_AGAIN and name not in changes}
    lost = [f"{name}={value!r}" for name, value in earlier.items() if new["read_as"].get(name, value) != value]
    return (
        [f"The file was read with {listing(lost)} before, and is not now; set what you want to keep."] if lost else []
    )
