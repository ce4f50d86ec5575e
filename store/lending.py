"""Runs that differ only in their cut repeat their largest arrays, such as a graph's edges. Each is stored once."""

import hashlib
from collections.abc import Mapping
from typing import Any

from kume.store import bundles, transitions
from kume.store.database import Database

_LEAST_BYTES = 1 << 16


class BatchResults:
    """Stores a batch's results, each borrowing the files that an earlier one has."""

    def __init__(self, database: Database, lease: transitions.Lease, job_count: int) -> None:
        self._database, self._lease, self._is_alone = database, lease, job_count == 1
        self._lenders: dict[tuple[str, bytes], str] = {}

    def add(self, job_id: str, fields: dict[str, Any], files: Mapping[str, bundles.Pieces]) -> None:
        large = [] if self._is_alone else [name for name in files if sum(map(len, files[name])) >= _LEAST_BYTES]
        contents = {name: (name, _digest(files[name])) for name in large}
        borrowed = {name: self._lenders[content] for name, content in contents.items() if content in self._lenders}
        try:
            bundle_id = transitions.succeed(self._database, self._lease, job_id, fields, files, borrowed)
        except bundles.Gone:  # a lender's job has been deleted
            self._lenders.clear()
            bundle_id = transitions.succeed(self._database, self._lease, job_id, fields, files)
        self._lenders = dict.fromkeys(contents.values(), bundle_id) | self._lenders


def _digest(pieces: bundles.Pieces) -> bytes:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.digest()
