from fastapi import APIRouter

from service.context import Kume
from service.schemas import Health
from store import jobs

router = APIRouter(tags=["health"])


@router.get("/health")
def read_health(kume: Kume) -> Health:
    """200 once jobs can be accepted, which needs the database and nothing else."""
    jobs.unfinished_among(kume.database, [])
    return Health(status="ok")
