"""Requests to a service, tried again wherever that may help."""

import io
import ipaddress
import itertools
import math
import random
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import IO, Any

import httpx
import pydantic_core

from kume.algorithms.specs.errors import InvalidInput
from kume.client.errors import ServiceError, error_of_response

USUAL_URL = "http://127.0.0.1:8000"

_PASSING_STATUSES = (429, 502, 503, 504)
_TIMEOUT = httpx.Timeout(600, connect=5)  # the service answers an upload only once it has read the table
_BRIEF_TIMEOUT = httpx.Timeout(3)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_BLOCK_BYTES = 1 << 20

# Is told the fraction done, and what is happening.
type Progress = Callable[[float, str], None]


class Connection:
    def __init__(self, url: str, key: str | None, retry_seconds: float) -> None:
        address = _checked_url(url)
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")  # a password in it may be the key
        self._login = (address.username, address.password) if address.userinfo else None
        self._headers, self._retry_seconds = _authorization(key), retry_seconds
        self._is_loopback, self._was_reached = _is_loopback(address.host), False
        self._http: httpx.Client | None = None

    def close(self) -> None:
        """A later request connects again, so that a result outlives its client's `with` block."""
        http, self._http = self._http, None
        if http:
            http.close()

    def json(self, method: str, path: str, **options: Any) -> Any:
        """The options are those of `request`."""
        self.request(method, path, answer := io.BytesIO(), **options)
        try:
            return pydantic_core.from_json(answer.getvalue())
        except ValueError:
            raise ServiceError(f"{self.url} does not answer as kume does; check the URL") from None

    def request(
        self,
        method: str,
        path: str,
        answer: IO[bytes],
        *,
        query: dict[str, Any] | None = None,
        body: IO[bytes] | None = None,
        idempotency_key: str | None = None,
        progress: Progress = lambda *_: None,
        is_brief: bool = False,
    ) -> None:
        """Writes the answer's body to `answer`. A request that creates something needs an `idempotency_key`, since
        it may be sent again after the service has acted on it. A brief one is tried once, with a short timeout."""
        headers = {"Idempotency-Key": idempotency_key} if idempotency_key else {}
        if body is not None:
            headers["Content-Length"] = str(size := body.seek(0, io.SEEK_END))
        start, deadline = answer.tell(), math.inf
        for attempt in itertools.count():
            try:
                with self._client().stream(
                    method,
                    self.url + path,
                    params=query,
                    headers=headers,
                    content=None if body is None else _blocks(body, size, progress),
                    timeout=_BRIEF_TIMEOUT if is_brief else _TIMEOUT,
                ) as response:
                    self._was_reached = True
                    if response.is_success:
                        answer.seek(start)
                        answer.truncate()
                        return answer.writelines(response.iter_bytes())
                    response.read()
            except httpx.RequestError as error:
                failure, asked_pause = self._unanswered(error), 0.0
            else:
                if response.status_code not in _PASSING_STATUSES:
                    raise error_of_response(response, self.url)
                failure = ServiceError(str(error_of_response(response, self.url)), response.status_code)
                asked_pause = _retry_after(response)
            deadline = min(deadline, time.monotonic() + (0 if is_brief else self._retry_seconds))
            if asked_pause >= (left := deadline - time.monotonic()):
                raise failure
            _pause(min(left, asked_pause + _backoff(attempt)), f"trying again: {failure}", progress)

    def _client(self) -> httpx.Client:
        if self._http is None:
            # Given a transport, httpx ignores the environment's proxies.
            direct = httpx.HTTPTransport() if self._is_loopback else None
            self._http = httpx.Client(headers=self._headers, auth=self._login, transport=direct)
        return self._http

    def _unanswered(self, error: httpx.RequestError) -> ServiceError:
        """Raises if the service was never there. One that was may only be restarting."""
        cause = str(error).rstrip(".") or type(error).__name__
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError) and not self._was_reached:
            raise ServiceError(f"cannot reach {self.url} ({cause}); check the URL, or run `kume serve`") from None
        self._was_reached = True
        return ServiceError(f"lost the connection to {self.url} ({cause})")


def _checked_url(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, TypeError):
        address = httpx.URL(url)
        is_plain = not (address.query or address.fragment) and (address.port or 0) < 2**16
        if address.scheme in ("http", "https") and address.host and is_plain:
            return address
    raise InvalidInput(f"the service's URL must look like {USUAL_URL}", "url")


def _authorization(key: str | None) -> dict[str, str]:
    """Checked here, since httpx would quote a bad header in its error."""
    if not (key := (key or "").strip()):
        return {}
    if not (key.isascii() and key.isprintable()):
        raise InvalidInput("the API key holds a character that no key has; copy it again", "key")
    return {"Authorization": f"Bearer {key}"}


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _blocks(body: IO[bytes], size: int, progress: Progress) -> Iterator[bytes]:
    body.seek(0)
    for sent in range(0, size, _BLOCK_BYTES):
        progress(sent / size, "uploading")
        wanted = min(_BLOCK_BYTES, size - sent)
        if len(block := body.read(wanted)) < wanted:
            raise InvalidInput("the file shrank while it was being sent; try again once it is written", "data")
        yield block


def _retry_after(response: httpx.Response) -> float:
    """The header holds seconds or a date."""
    text = response.headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        return float(text) if text.isdigit() else max(0.0, parsedate_to_datetime(text).timestamp() - time.time())
    return 0.0


def _backoff(attempt: int) -> float:
    """Random, so that clients that failed together do not come back together."""
    return random.SystemRandom().uniform(0.5, 1) * min(_LONGEST_PAUSE, _FIRST_PAUSE * 2.0 ** min(attempt, 10))


def _pause(seconds: float, status: str, progress: Progress) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        progress(0, status)
        time.sleep(min(left, 0.2))
