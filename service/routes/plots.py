import asyncio
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from kume.algorithms.specs.errors import InvalidInput, listing
from kume.plots.views import COMPARISON_VIEWS, ImageFormat, job_views
from kume.service.comparisons.findings import findings
from kume.service.comparisons.runs import Runs
from kume.service.context import Kume
from kume.service.requests import Wait
from kume.service.routes.comparisons import awaited_comparison
from kume.service.routes.results import succeeded_job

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
    _check_view(view, job_views(job.summary))

    def draw() -> bytes:
        from kume.plots.job import draw_job

        return draw_job(kume.database, job, view, [name for name in (x, y) if name], image_format)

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
    _check_view(view, COMPARISON_VIEWS)

    def draw() -> bytes:
        from kume.plots.comparison import draw_comparison

        runs = Runs(kume.database, comparison.id)
        names = list(dict.fromkeys(run.dataset_id for run in runs.all)) or [""]
        if dataset not in (None, *names):
            raise InvalidInput(f"this comparison's datasets are: {listing(names)}", "dataset")
        return draw_comparison(
            kume.database, runs, findings(runs, not comparison.owns_jobs), dataset or names[0], view, image_format
        )

    return Response(await asyncio.to_thread(draw), headers=_HEADERS, media_type=_MEDIA_TYPES[image_format])


def _check_view(view: str, fitting: Sequence[str]) -> None:
    if view not in fitting:
        raise InvalidInput(f"the views that fit here are: {listing(fitting)}", "view")
