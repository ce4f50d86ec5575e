"""Signing in and out. The form itself is a page's answer to a 401."""

import asyncio
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from kume.service.access.browsers import COOKIE, SIGN_IN, SIGN_OUT, destination, is_over_tls
from kume.service.context import Kume
from kume.service.pages.rendering import sign_in_page
from kume.store import sessions
from kume.store.problem import Problem

_FORM_BYTES = 4096  # anyone may send one

router = APIRouter(include_in_schema=False)


@router.get(SIGN_IN)
async def sign_in_form(request: Request) -> Response:
    return sign_in_page(request, "/", status=200)


@router.post(SIGN_IN)
async def sign_in(request: Request, kume: Kume) -> Response:
    form = await _small_form(request)
    wanted = form.get("next", "")
    token = await asyncio.to_thread(sessions.begin, kume.database, form.get("key", "").strip())
    if token is None:
        return sign_in_page(request, wanted, is_refused=True)
    await _end_session(request, kume)
    return _redirect(request, destination(wanted), token, sessions.LIFETIME_SECONDS)


@router.post(SIGN_OUT)
async def sign_out(request: Request, kume: Kume) -> Response:
    await _end_session(request, kume)
    return _redirect(request, "/", token="", seconds=0)


async def _end_session(request: Request, kume: Kume) -> None:
    if token := request.cookies.get(COOKIE):
        await asyncio.to_thread(sessions.end, kume.database, token)


def _redirect(request: Request, path: str, token: str, seconds: int) -> Response:
    response = RedirectResponse(path, 303)
    # Lax lets a link from elsewhere open a page. Writes are guarded by their origin.
    response.set_cookie(COOKIE, token, max_age=seconds, httponly=True, samesite="lax", secure=is_over_tls(request))
    return response


async def _small_form(request: Request) -> dict[str, str]:
    body = b""
    async for block in request.stream():
        body += block
        if len(body) > _FORM_BYTES:
            raise Problem(413, "that is too long to be a key")
    return dict(parse_qsl(body.decode(errors="replace")))
