"""What a browser's request shows: its session, where it came from, and where it may be sent next."""

import re

from fastapi import Request

COOKIE = "kume_session"
SIGN_IN, SIGN_OUT = "/ui/sign-in", "/ui/sign-out"

_DESTINATION = re.compile(r"/docs|/ui/(datasets|jobs|comparisons)/[A-Za-z0-9_-]+")


def destination(path: str) -> str:
    """Where to go after signing in: one of the service's own pages, whatever was asked for."""
    return path if _DESTINATION.fullmatch(path) else "/"


def is_browser(request: Request) -> bool:
    return "sec-fetch-site" in request.headers or COOKIE in request.cookies or wants_page(request)


def wants_page(request: Request) -> bool:
    return request.headers.get("accept", "").startswith("text/html,application/xhtml+xml")


def is_signed_in(request: Request) -> bool:
    return getattr(request.state, "is_signed_in", False)


def is_foreign(request: Request) -> bool:
    """Whether a page of another origin sent it. Such a page can set none of these headers."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    if (origin := request.headers.get("origin")) is None:
        return False
    return origin.partition("://")[2] not in (request.headers.get("host"), _forwarded(request, "host"))


def is_over_tls(request: Request) -> bool:
    """A proxy need not say so: the browser's own `Origin` does."""
    return request.headers.get("origin", "").startswith("https://") or _forwarded(request, "proto") == "https"


def _forwarded(request: Request, name: str) -> str | None:
    """What the proxy nearest to the browser saw."""
    return request.headers.get(f"x-forwarded-{name}", "").partition(",")[0].strip() or None
