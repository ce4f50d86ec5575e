"""A comparison's pictures."""

from functools import partial

from fastapi import APIRouter, Response
lazy from matplotlib.figure import Figure

from kume.plots.views import ImageFormat
from kume.service import estimates
from kume.service.comparisons.results import comparison_result
from kume.service.comparisons.routes import awaited_comparison
from kume.service.context import Kume
from kume.service.jobs.plots import plotted_job
from kume.service.requests import Wait
from kume.service.responses import GIVES_IMAGE, image_response
lazy from kume.plots.comparison import comparison_figure

router = APIRouter(tags=["plots"])


@router.get("/comparisons/{comparison_id}/plot.{image_format}", **GIVES_IMAGE)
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

    def figure() -> Figure:
        result = comparison_result(kume.database, comparison)
        return comparison_figure(result, partial(plotted_job, kume.database), view, dataset)

    return await kume.in_turn(
        lambda: estimates.of_comparison_picture(kume.database, comparison), lambda: image_response(figure, image_format)
    )
