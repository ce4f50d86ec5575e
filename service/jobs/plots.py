"""A job's pictures."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from kume.plots.views import ImageFormat
from kume.service import estimates
from kume.service.context import Kume
from kume.service.jobs.results import succeeded_job
from kume.service.requests import Wait
from kume.service.responses import GIVES_IMAGE, image_response
from kume.store import datasets, jobs
from kume.store.database import Database
from kume.workers.stored import arrays_of, dataset_of
lazy from kume.plots.job import job_figure
lazy from kume.plots.plane import PlottedJob

router = APIRouter(tags=["plots"])

Axis = Annotated[
    str | None, Query(description="A column of numbers, in place of the features or their principal components.")
]


@router.get("/jobs/{job_id}/plot.{image_format}", **GIVES_IMAGE)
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

    def answer() -> Response:
        return image_response(lambda: job_figure(*plotted_job(kume.database, job.id), view, x, y), image_format)

    return await kume.in_turn(lambda: estimates.of_picture(kume.database, job), answer)


def plotted_job(database: Database, job_id: str) -> PlottedJob:
    job = jobs.get(database, job_id, with_result=True)
    dataset = dataset_of(database, datasets.get(database, job.dataset_id))
    return PlottedJob(job.summary, arrays_of(database, job), dataset, jobs.recipe_of(database, job_id)["features"])
