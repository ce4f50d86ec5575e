"""A result that stays on the service."""

import io
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from kume.algorithms.specs.outcome import LazyArrays
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.result import Summary
from kume.algorithms.specs.table import Dataset
from kume.client.connection import Connection
from kume.client.errors import ServiceError, error_of_problem
from kume.client.tables import StoredTable
from kume.client.work import Work, carry_out, stored
from kume.inputs import index_of
from kume.result import Result
from kume.tables.sources import plain
lazy from kume.algorithms.specs.validation import resolve_prediction


class RemoteResult(Result):
    """It holds its summary and labels. Other arrays, the table and the model file are fetched when asked for."""

    def __init__(
        self, connection: Connection, job: Work, index: Any = None, tables: dict[str, StoredTable] | None = None
    ) -> None:
        """Results that share `tables` download each dataset once."""
        if job["status"] == "cancelled":
            raise ServiceError(f"the job {job['id']} was cancelled")
        if job["status"] == "failed":
            raise error_of_problem(job["error"])
        self.job_id: str = job["id"]
        self._connection, self._path = connection, f"/jobs/{self.job_id}"
        tables = {} if tables is None else tables
        if job["dataset"] not in tables:
            tables[job["dataset"]] = StoredTable(connection, job)
        self._dataset = tables[job["dataset"]].dataset
        super().__init__(index, self._dataset.warnings)
        self._found = Summary.model_validate(connection.json("GET", f"{self._path}/result"))
        self._downloads = LazyArrays(self._found.arrays, self._download_array)
        self.labels = self._downloads["labels"].copy()

    def predict(self, data: Any, *, truth: Any = None, reading: Mapping[str, Any] | None = None) -> RemoteResult:
        with stored(self._connection, data, "table", reading) as dataset:
            request = {"dataset": dataset, "truth": plain(truth)}
            job = carry_out(self._connection, f"{self._path}/predict", request, "predicting")
        return RemoteResult(self._connection, job, index_of(data))

    def _summary(self) -> Summary:
        return self._found

    def _arrays(self) -> Mapping[str, np.ndarray]:
        return self._downloads

    def _table(self) -> tuple[Dataset, list[str]]:
        # A prediction's table may spell the features in another way, or not name them.
        matched = resolve_prediction(Recipe(features=self._found.features), None, self._dataset)
        return self._dataset, matched.features or []

    def _write(self, file: IO[bytes]) -> None:
        self._connection.request("GET", f"{self._path}/model", file)

    def _download_array(self, name: str) -> np.ndarray:
        self._connection.request("GET", f"{self._path}/arrays/{name}.npy", file := io.BytesIO())
        file.seek(0)
        return np.asarray(np.load(file, allow_pickle=False))
