import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from kume.plots.views import ImageFormat
from kume.service.context import Kume
from kume.service.requests import Wait
from kume.service.routes.comparisons import awaited_comparison, comparison_result
from kume.service.routes.results import succeeded_job
from kume.store import datasets, jobs
from kume.store.database import Database
from kume.workers.stored import arrays_of, dataset_of
lazy from kume.plots.canvas import render
lazy from kume.plots.comparison import comparison_figure
lazy from kume.plots.job import job_figure
lazy from kume.plots.plane import PlottedJob

router = APIRouter(tags=["plots"])

_MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml"}
_AN_IMAGE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {each: {} for each in _MEDIA_TYPES.values()}}},
}
_HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}
Axis = Annotated[
    str | None, Query(description="A column of numbers, in place of the features or their principal components.")
]


@router.get("/jobs/{job_id}/plot.{image_format}", **_AN_IMAGE)
async def plot_job(
    job_id: str,
    image_format: ImageFormat,
    kume: Kume,
    view: str = "scatter",
    x: Axis = None,
    y: Axis = None,
    wait: Wait = 0,
) -> Response:
    """Views, where they fit the algorithm: scatter, graph, dendrogram, contour, matrix and profiles."""
    job = await succeeded_job(kume, job_id, wait)

    def draw() -> bytes:
        return render(lambda: job_figure(*_plotted(kume.database, job.id), view, x, y), image_format)

    return Response(await asyncio.to_thread(draw), headers=_HEADERS, media_type=_MEDIA_TYPES[image_format])


@router.get("/comparisons/{comparison_id}/plot.{image_format}", **_AN_IMAGE)
async def plot_comparison(
    comparison_id: str,
    image_format: ImageFormat,
    kume: Kume,
    view: str = "partitions",
    dataset: str | None = None,
    wait: Wait = 0,
) -> Response:
    """Views: partitions, tradeoff, cost, clusters and robustness. By default, on the first dataset."""
    comparison = await awaited_comparison(kume, comparison_id, wait)

    def draw() -> bytes:
        result = comparison_result(kume, comparison)
        return render(
            lambda: comparison_figure(result, lambda job_id: _plotted(kume.database, job_id), view, dataset),
            image_format,
        )

    return Response(await asyncio.to_thread(draw), headers=_HEADERS, media_type=_MEDIA_TYPES[image_format])


def _plotted(database: Database, job_id: str) -> PlottedJob:
    job = jobs.get(database, job_id, with_result=True)
    dataset = dataset_of(database, datasets.get(database, job.dataset_id))
    return PlottedJob(job.summary, arrays_of(database, job), dataset, jobs.recipe_of(database, job_id)["features"])
