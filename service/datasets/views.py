"""Stored datasets as the API shows them."""

from typing import Any

from sqlalchemy import Row

from kume.service.views import View, timestamp


def dataset_view(dataset: Row[Any]) -> View:
    plain = ("id", "name", "kind", "rows", "columns", "truth", "read_as", "warnings", "built_in")
    return {name: getattr(dataset, name) for name in plain} | {"created_at": timestamp(dataset.created_at)}
