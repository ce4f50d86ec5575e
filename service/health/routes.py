from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from kume.service.context import Kume
from kume.service.health.metrics import Metrics
from kume.service.health.schemas import Health
from kume.store import census
from kume.store.database import check_writable
from kume.store.problem import Problem

router = APIRouter(tags=["operating"])


@router.get("/health")
def read_health(kume: Kume) -> Health:
    """200 once jobs can be accepted, which needs a database that takes writes and nothing else."""
    with kume.database.read() as connection:
        check_writable(connection)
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
    return Response(generate_latest(Metrics(kume.database)), media_type=CONTENT_TYPE_LATEST)
