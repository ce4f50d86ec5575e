import shlex
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from sqlalchemy import Row

from kume.algorithms.comparison.study import DEFAULT_ALGORITHMS
from kume.algorithms.specs.algorithm import ANY_METRIC, Algorithm
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.recipe import CATEGORY_METRICS, Recipe
from kume.algorithms.specs.table import SPARE_CATEGORY, dimension_names
from kume.plots.views import COMPARISON_VIEWS, job_views
from kume.service.access.browsers import is_signed_in
from kume.service.comparisons.results import comparison_result
from kume.service.comparisons.routes import awaited_comparison, with_findings
from kume.service.comparisons.views import comparison_view
from kume.service.context import Kume
from kume.service.datasets.views import dataset_view
from kume.service.jobs.views import job_view, job_with_notice
from kume.service.pages.rendering import page
from kume.service.views import page_view
from kume.store import comparisons, datasets, jobs
from kume.store.models import UNFINISHED

router = APIRouter(include_in_schema=False)


@router.get("/")
def home(request: Request, kume: Kume, cursor: str | None = None) -> Response:
    database = kume.database
    return page(
        request,
        "home.html",
        datasets=[
            each
            for each in page_view(datasets.list_page(database, 10, None), dataset_view)["items"]
            if not each["built_in"]
        ],
        jobs=page_view(jobs.list_page(database, 15, cursor, comparisons.IS_NO_RUN), job_view),
        comparisons=page_view(comparisons.list_page(database, 10, None), comparison_view)["items"],
    )


@router.get("/ui/datasets/{dataset_id}")
def dataset_page(dataset_id: str, request: Request, kume: Kume) -> Response:
    dataset = dataset_view(datasets.get(kume.database, dataset_id))
    forms = [(entry, _fields(entry)) for entry in sorted(CATALOG.values(), key=lambda entry: entry.family)]
    return page(
        request,
        "dataset.html",
        dataset=dataset,
        forms=forms,
        metrics=ANY_METRIC,
        compared=DEFAULT_ALGORITHMS,
        category_metrics=CATEGORY_METRICS,
        spare=SPARE_CATEGORY,
    )


@router.get("/ui/jobs/{job_id}")
def job_page(job_id: str, request: Request, kume: Kume) -> Response:
    job = jobs.get(kume.database, job_id, with_result=True)
    views = job_views(job.summary) if job.summary else []
    dataset = datasets.get(kume.database, job.dataset_id)
    body = Recipe.model_validate(jobs.recipe_of(kume.database, job_id)).model_dump(exclude_defaults=True)
    path, body = (f"jobs/{job.fitted_job_id}/predict", {}) if job.fitted_job_id else ("jobs", body)
    key = ' -H "Authorization: Bearer $KUME_API_KEY"' * ("authorization" in request.headers or is_signed_in(request))
    url, data = f"{request.base_url}{path}?wait=60", orjson.dumps({"dataset": dataset.id, **body}).decode()
    curl = f"curl {shlex.quote(url)}{key} -d {shlex.quote(data)}"
    names = dimension_names(job.summary["features"], job.summary.get("dimensions", {})) if job.summary else []
    return page(
        request,
        "job.html",
        job=job_with_notice(kume.database, job),
        result=job.summary,
        dataset=dataset,
        views=views,
        curl=curl,
        names=names,
    )


@router.get("/ui/comparisons/{comparison_id}")
async def comparison_page(comparison_id: str, request: Request, kume: Kume) -> Response:
    comparison = await awaited_comparison(kume, comparison_id, 0)
    return await with_findings(kume, comparison, lambda: _comparison_page(request, kume, comparison))


def _comparison_page(request: Request, kume: Kume, comparison: Row[Any]) -> Response:
    shown = comparison_view(comparison)
    result = None if shown["status"] in UNFINISHED else comparison_result(kume.database, comparison)
    names = {
        each: datasets.get(kume.database, each).name or each[-8:]
        for each in {run["dataset"] for run in (result or {}).get("runs", ())}
    }
    return page(request, "comparison.html", comparison=shown, result=result, names=names, views=COMPARISON_VIEWS)


def _fields(entry: Algorithm) -> list[dict[str, Any]]:
    """A form's fields, from the parameters' schema."""
    fields = []
    for name, schema in entry.params.model_json_schema()["properties"].items():
        parts = [schema, *schema.get("anyOf", ())]
        choices = [choice for part in parts for choice in part.get("enum", ())]
        default = 3 if name == "k" and entry.needs_k else schema.get("default")
        is_whole = any(part.get("type") == "integer" for part in parts)
        fields.append(
            {
                "name": name,
                "choices": choices,
                "default": default,
                "is_whole": is_whole,
                "help": schema["description"].replace("`", ""),
            }
        )
    return fields
