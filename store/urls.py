"""The URLs of servers, which may hold a password.

A parser that misreads one takes part of the password for a host or a port, and then quotes it in an error. So a
password is escaped before any parser sees it, and no message here quotes the URL.
"""

import re
from typing import Annotated
from urllib.parse import quote, urlsplit

from pydantic import AfterValidator
from sqlalchemy import URL

_SCHEME = re.compile(r"[\w+]+://")
_LOGIN = re.compile(r"(?P<user>[^:/?]*):(?P<password>.*)@(?P<place>[^@]*)", re.DOTALL)
_OPTION_OR_URL = re.compile(r"\?\w+=|://")
_FORM = "write it as SCHEME://USER:PASSWORD@HOST:PORT/NAME"


def with_password_escaped(url: str) -> str:
    """The password runs to the last @. Escapes that it already has are kept."""
    if not (scheme := _SCHEME.match(url)):
        raise ValueError(f"this is not a URL; {_FORM}")
    if url.startswith("sqlite"):
        return url
    if login := _LOGIN.fullmatch(url, scheme.end()):
        if _OPTION_OR_URL.search(login["password"]):
            raise ValueError("it is unclear where the password ends; write ? and / in it as %3F and %2F, and @ as %40")
        url = f"{scheme[0]}{login['user']}:{quote(login['password'], safe='%')}@{login['place']}"
    try:
        _ = urlsplit(url).port
    except ValueError:
        raise ValueError(f"the host or the port is not valid; {_FORM}") from None
    return url


def printable(url: URL) -> str:
    """Without its options, since `password` and `sslpassword` may be among them."""
    return url.set(query={}).render_as_string(hide_password=True)


ServerUrl = Annotated[str, AfterValidator(with_password_escaped)]
