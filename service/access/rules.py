"""Keys, origins and hosts: which requests are let in, and as whom."""

import base64
import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import Request

from kume.service.access.browsers import COOKIE, SIGN_IN, SIGN_OUT, is_browser, is_foreign
from kume.service.settings import service_settings
from kume.store import keys, sessions
from kume.store.database import Database
from kume.store.models import NO_KEY
from kume.store.problem import Problem


def admit(database: Database, request: Request) -> str | None:
    """Gives the owner whose data the request may see, or None for what signing in needs, which shows no data."""
    # A browser sends its cookie, or reaches this machine, on behalf of any page.
    if request.method not in ("GET", "HEAD") and is_foreign(request):
        raise Problem(403, "a page from another origin may not change anything here")
    path = request.scope["path"]
    if path in (SIGN_IN, SIGN_OUT) or path.startswith("/static/"):
        return None
    if (key := _presented_key(request)) and (owner := keys.owner_of(database, key)) is not None:
        return owner
    if (token := request.cookies.get(COOKIE)) and (owner := sessions.owner_of(database, token)) is not None:
        request.state.is_signed_in = True
        return owner
    if keys.any_exist(database):
        if is_browser(request) and not key:
            raise Problem(401, "you are not signed in; reload the page to sign in")
        raise Problem(
            401, "send a valid API key, as `Authorization: Bearer KEY` or as the password of Basic authentication"
        )
    if not _is_own_host(request.headers.get("host", "")):
        raise Problem(
            403,
            "with no API keys, this service answers only to localhost; "
            "create one with `kume keys create`, or set KUME_ALLOWED_HOSTS",
        )
    return NO_KEY


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _is_own_host(header: str) -> bool:
    with suppress(ValueError):
        name = urlsplit(f"//{header}").hostname or ""
        allowed = service_settings().allowed_hosts.lower().replace(",", " ").split()
        return "@" not in header and (is_loopback(name) or name in allowed)
    return False


def _presented_key(request: Request) -> str | None:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = base64.b64decode(value).decode().partition(":")
            return password or user
    return value.strip() if scheme.lower() == "bearer" else None
