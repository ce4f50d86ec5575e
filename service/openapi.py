"""Describes the bodies that routes read for themselves, which FastAPI cannot see."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from kume.algorithms.specs.catalog import CATALOG
from kume.service.comparisons.schemas import ComparisonRequest
from kume.service.datasets.schemas import UploadOptions
from kume.service.jobs.schemas import JobRequest, PredictRequest
from kume.service.schemas import ProblemBody

_REFERENCE = "#/components/schemas/{model}"
_MODELS: list[type[BaseModel]] = [JobRequest, PredictRequest, ComparisonRequest, UploadOptions, ProblemBody]


def json_body(model: type[BaseModel], examples: dict[str, Any], required: bool = True) -> dict[str, Any]:
    content = {
        "schema": {"$ref": _REFERENCE.format(model=model.__name__)},
        "examples": {name: {"value": value} for name, value in examples.items()},
    }
    return {"requestBody": {"required": required, "content": {"application/json": content}}}


def complete_openapi(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        schemas = document["components"]["schemas"]
        if JobRequest.__name__ not in schemas:
            models = [*_MODELS, *dict.fromkeys(entry.params for entry in CATALOG.values())]
            _, definitions = models_json_schema([(model, "validation") for model in models], ref_template=_REFERENCE)
            schemas.update(definitions["$defs"])
            schemas[JobRequest.__name__]["properties"]["algorithm"]["enum"] = list(CATALOG)
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{}, {"key": []}]  # needed once any key exists
        return document

    app.openapi = openapi  # type: ignore[method-assign]
