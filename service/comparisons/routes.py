import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import Row

from kume.algorithms.specs.errors import TooLarge
from kume.service import estimates
from kume.service.comparisons.results import comparison_result, stored_runs
from kume.service.comparisons.schemas import Comparison, ComparisonRequest, ComparisonResult, EndedComparison
from kume.service.comparisons.submission import submit_comparison
from kume.service.comparisons.views import comparison_view, runs_table
from kume.service.context import Context, Kume
from kume.service.openapi import json_body
from kume.service.requests import Cursor, IdempotencyKey, Limit, Wait, json_body_of, key_for, parse_json, with_body
from kume.service.responses import GIVES_CSV, csv_response, json_response
from kume.service.schemas import Page
from kume.service.views import View, page_view
from kume.store import comparisons
from kume.store.database import UNAVAILABLE
from kume.store.models import UNFINISHED

router = APIRouter(prefix="/comparisons", tags=["comparisons"])

_EXAMPLES = {
    "Two algorithms under noise": {
        "datasets": ["iris"],
        "algorithms": [{"algorithm": "mst", "params": {"cut": "zahn"}, "grid": {"threshold": [2, 3, 4]}}, "kmeans"],
        "snr_db": [30, 10],
        "repeats": 2,
    }
}


@router.post(
    "",
    status_code=202,
    response_model=Comparison,
    responses={201: {"model": EndedComparison, "description": "The comparison ended within `wait`."}},
    openapi_extra=json_body(ComparisonRequest, _EXAMPLES),
)
async def create_comparison(
    request: Request, kume: Kume, wait: Wait = 0, idempotency_key: IdempotencyKey = None
) -> Response:
    """Runs datasets × algorithms × settings × noise levels × repeats as ordinary jobs, or compares earlier jobs."""

    def submit(body: bytes) -> View:
        return submit_comparison(
            kume, ComparisonRequest.parse(parse_json(body)), key_for(idempotency_key, request.url.path, body)
        )

    async with json_body_of(request, kume) as file:
        accepted = await with_body(kume, file, submit, besides=estimates.PLANNING)
    headers = {"Location": f"/comparisons/{accepted['id']}"}

    def answer() -> Response:
        return json_response(accepted | {"result": comparison_result(kume.database, comparison)}, 201, headers)

    if wait:
        # It is stored, so an outage, or a result too large to send, must not look like a refusal.
        with suppress(TooLarge, *UNAVAILABLE):
            comparison = await awaited_comparison(kume, accepted["id"], wait)
            accepted = comparison_view(comparison)
            if accepted["status"] not in UNFINISHED:
                return await with_findings(kume, comparison, answer)
    return json_response(accepted, 202, headers)


@router.get("", response_model=Page[Comparison])
def list_comparisons(kume: Kume, limit: Limit = 50, cursor: Cursor = None) -> Response:
    """Newest first."""
    return json_response(page_view(comparisons.list_page(kume.database, limit, cursor), comparison_view))


@router.get("/{comparison_id}", response_model=Comparison)
async def read_comparison(comparison_id: str, kume: Kume, wait: Wait = 0) -> Response:
    return json_response(comparison_view(await awaited_comparison(kume, comparison_id, wait)))


@router.get("/{comparison_id}/result", response_model=ComparisonResult)
async def read_comparison_result(comparison_id: str, kume: Kume, wait: Wait = 0) -> Response:
    """Every run, and what they show. Until the comparison ends, that is from the runs that have."""
    comparison = await awaited_comparison(kume, comparison_id, wait)
    return await with_findings(kume, comparison, lambda: json_response(comparison_result(kume.database, comparison)))


@router.get("/{comparison_id}/result.csv", **GIVES_CSV)
async def read_comparison_table(comparison_id: str, kume: Kume, wait: Wait = 0) -> Response:
    """One line a run."""
    comparison = await awaited_comparison(kume, comparison_id, wait)

    def answer() -> Response:
        runs = stored_runs(kume.database, comparison)
        table = runs_table(list(map(runs.record, runs.all)))
        return csv_response(f"kume-{comparison.id}.csv", list(table), list(table.values()))

    return await with_findings(kume, comparison, answer)


@router.post("/{comparison_id}/cancel", response_model=Comparison)
def cancel_comparison(comparison_id: str, kume: Kume) -> Response:
    """Cancels the runs that have not ended. The others' results stay."""
    comparisons.cancel(kume.database, comparison_id)
    return json_response(comparison_view(comparisons.get(kume.database, comparison_id)))


@router.delete("/{comparison_id}", status_code=204)
def delete_comparison(comparison_id: str, kume: Kume) -> None:
    """Deletes it with the jobs that it started. Earlier jobs that it only compared stay."""
    comparisons.remove(kume.database, comparison_id)


async def with_findings(kume: Context, comparison: Row[Any], answer: Callable[[], Response]) -> Response:
    return await kume.in_turn(lambda: estimates.of_findings(kume.database, comparison), answer)


async def awaited_comparison(kume: Context, comparison_id: str, wait: float) -> Row[Any]:
    await kume.until_ended(comparison_id, wait, comparisons.unfinished_among)
    return await asyncio.to_thread(comparisons.get, kume.database, comparison_id)
