import asyncio
from contextlib import suppress
from functools import cache
from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import Row

from kume.algorithms.specs.errors import TooLarge
from kume.service import estimates
from kume.service.context import Context, Kume
from kume.service.jobs.schemas import EndedJob, Job, JobRequest
from kume.service.jobs.submission import submit_job
from kume.service.jobs.views import job_view, job_with_notice, result_view
from kume.service.openapi import json_body
from kume.service.requests import Cursor, IdempotencyKey, Limit, Wait, json_body_of, key_for, parse_json, with_body
from kume.service.responses import json_response
from kume.service.schemas import Page
from kume.service.views import View, page_view
from kume.store import jobs, transitions
from kume.store.database import UNAVAILABLE
from kume.store.models import UNFINISHED, Status

router = APIRouter(prefix="/jobs", tags=["jobs"])

STARTS_A_JOB: dict[str, Any] = {
    "status_code": 202,
    "response_model": Job,
    "response_description": "The job is stored, and will reach exactly one final state.",
    "responses": {201: {"model": EndedJob, "description": "The job ended within `wait`."}},
}
_EXAMPLES = {
    "Inline rows": {"algorithm": "kmeans", "params": {"k": 2}, "data": [[5, 6], [2, 3], [4, 1], [8, 5], [11, 9]]},
    "A built-in dataset": {"algorithm": "mst", "params": {"cut": "zahn"}, "dataset": "iris"},
}


@router.post("", **STARTS_A_JOB, openapi_extra=json_body(JobRequest, _EXAMPLES))
async def create_job(request: Request, kume: Kume, wait: Wait = 0, idempotency_key: IdempotencyKey = None) -> Response:
    """Starts a clustering job. With `wait`, the answer holds the result."""

    def submit(body: bytes) -> View:
        return submit_job(kume, JobRequest.parse(parse_json(body)), key_for(idempotency_key, request.url.path, body))

    async with json_body_of(request, kume) as file:
        accepted = await with_body(kume, file, submit)
    return await answer_for_new_job(kume, accepted, wait)


async def answer_for_new_job(kume: Context, accepted: View, wait: float) -> Response:
    headers = {"Location": f"/jobs/{accepted['id']}"}

    @cache
    def stored() -> Row[Any]:
        return jobs.get(kume.database, accepted["id"], with_result=True)

    def answer() -> Response:
        job = stored()
        result = {"result": result_view(kume.database, job)} if job.status == "succeeded" else {}
        return json_response(
            job_with_notice(kume.database, job) | result, 202 if job.status in UNFINISHED else 201, headers
        )

    if wait:
        # The job is stored, so an outage, or a result too large to send, must not look like a refusal.
        with suppress(TooLarge, *UNAVAILABLE):
            await kume.until_ended(accepted["id"], wait)
            return await kume.in_turn(lambda: estimates.of_result(kume.database, stored()), answer)
    return json_response(accepted, 202, headers)


@router.get("", response_model=Page[Job])
def list_jobs(
    kume: Kume,
    status: Status | None = None,
    algorithm: str | None = None,
    dataset: str | None = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Response:
    """Newest first."""
    page = jobs.list_page(kume.database, limit, cursor, status=status, algorithm=algorithm, dataset_id=dataset)
    return json_response(page_view(page, job_view))


@router.get("/{job_id}", response_model=Job)
async def read_job(job_id: str, kume: Kume, wait: Wait = 0) -> Response:
    await kume.until_ended(job_id, wait)
    return json_response(
        await asyncio.to_thread(lambda: job_with_notice(kume.database, jobs.get(kume.database, job_id)))
    )


@router.post("/{job_id}/cancel", response_model=Job)
def cancel_job(job_id: str, kume: Kume) -> Response:
    """Stops the job. One that has already ended stays as it is."""
    transitions.cancel(kume.database, job_id)
    return json_response(job_view(jobs.get(kume.database, job_id)))


@router.delete("/{job_id}", status_code=204)
def delete_job(job_id: str, kume: Kume) -> None:
    """Stops the job if it is running, and deletes it with its result. Its dataset stays."""
    jobs.remove(kume.database, job_id)
