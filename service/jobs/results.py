"""The routes of a job that has succeeded."""

import asyncio
from typing import IO, Any

import numpy as np
from fastapi import APIRouter, Request, Response
from sqlalchemy import Row

from kume.algorithms import model_file
from kume.algorithms.specs.errors import listing
from kume.algorithms.specs.result import DROPPED, Result
from kume.algorithms.specs.table import Column
from kume.service import estimates
from kume.service.context import Context, Kume
from kume.service.jobs.routes import STARTS_A_JOB, answer_for_new_job
from kume.service.jobs.schemas import PredictRequest
from kume.service.jobs.submission import submit_prediction
from kume.service.jobs.views import labels_view, result_view
from kume.service.openapi import json_body
from kume.service.requests import IdempotencyKey, Wait, json_body_of, key_for, parse_json, with_body
from kume.service.responses import (
    BINARY,
    GIVES_CSV,
    GIVES_FILE,
    csv_response,
    file_response,
    json_response,
    npy_response,
)
from kume.service.views import View
from kume.store import datasets, jobs
from kume.store.models import UNFINISHED
from kume.store.problem import Problem
from kume.tables.export import unused_name
from kume.workers.stored import arrays_of, dataset_of, outcome_of

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"])


async def succeeded_job(kume: Context, job_id: str, wait: float) -> Row[Any]:
    await kume.until_ended(job_id, wait)
    job = await asyncio.to_thread(jobs.get, kume.database, job_id, with_result=True)
    if job.status in UNFINISHED:
        raise Problem(409, f"the job is still {job.status}; ask again, or add ?wait=60", retry_after=1)
    if job.status == "failed":
        raise Problem(409, f"the job failed: {job.error['detail']}", job.error["errors"])
    if job.status == "cancelled":
        raise Problem(409, "the job was cancelled, so it has no result; submit it again")
    return job


@router.get("/result", response_model=Result)
async def read_result(job_id: str, kume: Kume, wait: Wait = 0) -> Response:
    """Labels, clusters, scores and cost. 409 until the job has succeeded."""
    job = await succeeded_job(kume, job_id, wait)
    return await kume.in_turn(
        lambda: estimates.of_result(kume.database, job), lambda: json_response(result_view(kume.database, job))
    )


@router.get("/result.csv", **GIVES_CSV)
async def read_result_table(job_id: str, kume: Kume, wait: Wait = 0) -> Response:
    """The dataset, every row and column, with a `cluster` column."""
    job = await succeeded_job(kume, job_id, wait)

    def answer() -> Response:
        dataset = dataset_of(kume.database, datasets.get(kume.database, job.dataset_id))
        names = [column.name for column in dataset.columns]
        columns = dataset.read(names).values()
        labels = jobs.read_arrays(kume.database, job, ["labels"])["labels"]
        cluster = Column(np.where(labels == DROPPED, np.nan, labels))
        return csv_response(f"kume-{job.id}.csv", [*names, unused_name("cluster", names)], [*columns, cluster])

    return await kume.in_turn(lambda: estimates.of_export(kume.database, job), answer)


@router.get("/model", **GIVES_FILE)
async def read_model(job_id: str, kume: Kume, wait: Wait = 0) -> Response:
    """The file that `kume.load` reads, to predict without the service. For a prediction, its fitted job's."""
    job = await succeeded_job(kume, job_id, wait)
    fitted = await succeeded_job(kume, job.fitted_job_id, 0) if job.fitted_job_id else job

    def write(file: IO[bytes]) -> None:
        model_file.write(outcome_of(kume.database, fitted), file)

    return await kume.in_turn(
        lambda: estimates.of_model(kume.database, fitted), lambda: file_response(f"{fitted.id}.kume", write)
    )


@router.post(
    "/predict", **STARTS_A_JOB, openapi_extra=json_body(PredictRequest, {"New rows": {"data": [[3, 3], [10, 8]]}})
)
async def predict(
    job_id: str, request: Request, kume: Kume, wait: Wait = 0, idempotency_key: IdempotencyKey = None
) -> Response:
    """Labels new rows with this job's clusters and preparation. It runs, and answers, as a job does."""

    def submit(body: bytes) -> View:
        key = key_for(idempotency_key, request.url.path, body)
        return submit_prediction(kume, job.fitted_job_id or job.id, PredictRequest.parse(parse_json(body)), key)

    async with json_body_of(request, kume) as file:
        job = await succeeded_job(kume, job_id, wait)
        accepted = await with_body(kume, file, submit)
    return await answer_for_new_job(kume, accepted, wait)


@router.get("/arrays/{name}", responses={200: {"content": {BINARY: {}}}})
async def read_array(job_id: str, name: str, kume: Kume, wait: Wait = 0) -> Response:
    """One of the result's `arrays`, as JSON; or in numpy's format, if the name ends in `.npy`."""
    job = await succeeded_job(kume, job_id, wait)
    stem = name.removesuffix(".npy")
    if stem not in job.summary["arrays"]:
        raise Problem(404, f"this result has no array {stem!r}; it has: {listing(job.summary['arrays'])}")

    def answer() -> Response:
        array = arrays_of(kume.database, job)[stem]
        if name != stem:
            return npy_response(array)
        return json_response(labels_view(array) if name == "labels" else array)

    return await kume.in_turn(lambda: estimates.of_array(kume.database, job, stem, as_json=name == stem), answer)
