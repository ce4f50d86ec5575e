"""From a Python call's arguments to the engine's dataset and request."""

from collections.abc import Collection, Mapping
from typing import Any
lazy from pathlib import Path
lazy from tempfile import TemporaryDirectory

import numpy as np

from kume.algorithms.specs.errors import InvalidInput, listing
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.table import Column, ColumnInfo, Dataset
from kume.tables.export import unused_name
from kume.tables.options import ReadOptions
from kume.tables.reading import read
from kume.tables.sources import plain
lazy from kume.service.built_in import TRUTH_COLUMNS, built_in_csv

_JOB_FIELDS = frozenset((*Recipe.model_fields, "name"))


def job_request(algorithm: str, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The body of `POST /jobs`, less its data. A keyword is one of its fields, or else a parameter."""
    given = plain(keywords)
    request = {name: given.pop(name) for name in _JOB_FIELDS & given.keys()}
    params = request.get("params", {})
    return request | {"algorithm": algorithm, "params": params | given if isinstance(params, dict) else params}


def read_dataset(data: Any, built_in: str | None, kind: Any, reading: Mapping[str, Any] | None) -> Dataset:
    """`reading` holds the options of `POST /datasets`."""
    if (data is None) == (built_in is None):
        raise InvalidInput("give either data, or dataset with a built-in name", "data")
    options, kind = ReadOptions.parse(plain(reading or {})), Recipe.parse({"kind": kind}).kind
    if built_in is None:
        return read(data, options, kind).dataset
    _check_name(built_in, TRUTH_COLUMNS)
    with TemporaryDirectory(prefix="kume-") as folder:
        (path := Path(folder, built_in)).write_text(built_in_csv(built_in))
        return read(path, options).dataset._replace(truth=TRUTH_COLUMNS[built_in])


def with_weights(dataset: Dataset, weights: Any) -> tuple[Dataset, Any]:
    """An array of weights becomes a column, and its name takes its place: a list of them would be slow."""
    array = np.asarray(weights) if hasattr(weights, "__array__") else None
    if array is None or array.shape != (dataset.rows,) or array.dtype.kind not in "iuf" or dataset.kind != "table":
        return dataset, weights
    name, column = unused_name("weights", [each.name for each in dataset.columns]), Column(array.astype(np.float64))
    info = ColumnInfo(name=name, type="number", missing=0, feature=False, reason="the weights")

    def read_with_weights(names: Collection[str]) -> dict[str, Column]:
        return dataset.read([each for each in names if each != name]) | ({name: column} if name in names else {})

    return dataset._replace(columns=[*dataset.columns, info], read=read_with_weights), name


def index_of(data: Any) -> Any:
    """A pandas object's index, or None."""
    return data.index if hasattr(data, "iloc") else None


def _check_name(name: str, known: Collection[str]) -> None:
    if name not in known:
        raise InvalidInput(f"there is no built-in dataset {name!r}; they are: {listing(known)}", "dataset")
