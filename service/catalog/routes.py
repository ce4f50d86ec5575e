from typing import get_args

from fastapi import APIRouter, Response

from kume.algorithms.specs.algorithm import Algorithm
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.recipe import Kind
from kume.service.catalog.schemas import AlgorithmInfo
from kume.service.requests import Cursor, Limit
from kume.service.responses import json_response
from kume.service.schemas import Page
from kume.service.views import View
from kume.store.problem import NotFound

router = APIRouter(prefix="/algorithms", tags=["algorithms"])


@router.get("", response_model=Page[AlgorithmInfo])
def list_algorithms(limit: Limit = 100, cursor: Cursor = None) -> Response:
    """The catalog, by name."""
    names = [name for name in CATALOG if name > (cursor or "")]
    items = [_view(CATALOG[name]) for name in names[:limit]]
    return json_response({"items": items, "next_cursor": names[limit - 1] if len(names) > limit else None})


@router.get("/{name}", response_model=AlgorithmInfo)
def read_algorithm(name: str) -> Response:
    if name not in CATALOG:
        raise NotFound("algorithm", name)
    return json_response(_view(CATALOG[name]))


def _view(entry: Algorithm) -> View:
    plain = ("name", "family", "rule", "source", "complexity", "metrics", "invariances", "sweep")
    inputs = get_args(Kind) if entry.takes_matrices else ["table"]
    return {name: getattr(entry, name) for name in plain} | {
        "inputs": inputs,
        "schema": entry.params.model_json_schema(),
    }
