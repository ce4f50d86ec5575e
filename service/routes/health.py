import statistics
from collections.abc import Iterator
from typing import get_args

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from kume.service.context import Kume
from kume.service.schemas import Health
from kume.store import census
from kume.store.database import Database
from kume.store.models import Status
from kume.store.problem import Problem

router = APIRouter(tags=["operating"])

_RECENT_JOBS = 1000


@router.get("/health")
def read_health(kume: Kume) -> Health:
    """200 once jobs can be accepted, which needs the database and nothing else."""
    return Health(status="ok", workers=census.live_workers(kume.database))


@router.get("/health/live")
async def read_liveness() -> Health:
    """200 while this process answers at all."""
    return Health(status="alive", workers=None)


@router.get("/health/ready")
def read_readiness(kume: Kume) -> Health:
    """200 if a job would also run: some worker is alive."""
    health = read_health(kume)
    if not health.workers:
        raise Problem(503, "no worker is alive; start one with `kume worker`", retry_after=2)
    return health


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def read_metrics(kume: Kume) -> Response:
    """For Prometheus. They come from the database, so every API process gives the same."""
    return Response(generate_latest(_Figures(kume.database)), media_type=CONTENT_TYPE_LATEST)


class _Figures(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        counts, by_status = (
            census.jobs_by_status(self._database),
            GaugeMetricFamily("kume_jobs", "Stored jobs.", labels=["status"]),
        )
        for status in get_args(Status):
            by_status.add_metric([status], counts.get(status, 0))
        yield by_status
        yield GaugeMetricFamily(
            "kume_live_workers", "Workers heard from within a lease.", census.live_workers(self._database)
        )
        timings = census.recent_timings(self._database, _RECENT_JOBS)
        for column, name in enumerate(("queue_wait", "run")):
            family = GaugeMetricFamily(
                f"kume_{name}_seconds", f"Over the newest {_RECENT_JOBS} successful jobs.", labels=["quantile"]
            )
            if timings:
                percentiles = statistics.quantiles([row[column] for row in timings] * 2, n=100, method="inclusive")
                for percent in (50, 90, 99):
                    family.add_metric([str(percent / 100)], percentiles[percent - 1])
            yield family
