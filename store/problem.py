from http import HTTPStatus
from typing import Any


class Problem(Exception):
    """An error in the form of RFC 9457: what the API answers with, and what a failed job keeps."""

    def __init__(
        self, status: int, detail: str, errors: list[dict[str, str]] | None = None, retry_after: int | None = None
    ) -> None:
        super().__init__(detail)
        self.status, self.detail, self.errors, self.retry_after = status, detail, errors or [], retry_after

    def body(self) -> dict[str, Any]:
        title = HTTPStatus(self.status).phrase
        return {
            "type": "about:blank",
            "title": title,
            "status": self.status,
            "detail": self.detail,
            "errors": self.errors,
        }


class NotFound(Problem):
    def __init__(self, kind: str, name: str) -> None:
        super().__init__(404, f"there is no {kind} {name!r}; GET /{kind}s lists them")
