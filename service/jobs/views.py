"""Stored jobs and results as the API shows them."""

from typing import Any

import numpy as np
import orjson
from sqlalchemy import Row

from kume.algorithms.specs.result import DROPPED
from kume.service.views import View, timestamp
from kume.store import census, jobs
from kume.store.database import Database


def job_view(job: Row[Any]) -> View:
    plain = ("id", "name", "status", "progress", "compiling", "algorithm", "params", "attempts", "error")
    times = {name: timestamp(getattr(job, name)) for name in ("created_at", "started_at", "finished_at")}
    return (
        {name: getattr(job, name) for name in plain}
        | {"dataset": job.dataset_id, "fitted_job": job.fitted_job_id}
        | times
    )


def job_with_notice(database: Database, job: Row[Any]) -> View:
    is_stuck = job.status == "queued" and not census.live_workers(database)
    return job_view(job) | ({"notice": "No worker is alive: start one with `kume worker`."} if is_stuck else {})


def result_view(database: Database, job: Row[Any]) -> View:
    return {**job.summary, "labels": labels_view(jobs.read_arrays(database, job, ["labels"])["labels"])}


def labels_view(labels: np.ndarray) -> orjson.Fragment:
    text = orjson.dumps(labels, option=orjson.OPT_SERIALIZE_NUMPY)
    # No other label holds this text, and editing it is far quicker than making a list of a million objects.
    return orjson.Fragment(text.replace(str(DROPPED).encode(), b"null"))
