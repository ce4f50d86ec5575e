from pathlib import Path
from typing import Any

import jinja2
import orjson
from fastapi import Request
from fastapi.responses import HTMLResponse

from kume.service.access.browsers import destination, is_signed_in

STATIC_FOLDER = Path(__file__).with_name("static")
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'"


def _figure(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:z.3g}"
    return "–" if value is None else f"{value:,}" if type(value) is int else str(value)


def _seconds(value: float) -> str:
    return f"{value * 1000:.3g} ms" if value < 1 else f"{value:,.1f} s"


def _settings(params: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} {'given' if isinstance(value, list) else _figure(value)}"
        for name, value in params.items()
        if value is not None
    )


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("kume.service.pages"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_templates.filters |= {
    "figure": _figure,
    "seconds": _seconds,
    "settings": _settings,
    "json": lambda value: orjson.dumps(value).decode(),
}


def page(
    request: Request, template: str, status: int = 200, headers: dict[str, str] | None = None, **values: Any
) -> HTMLResponse:
    return HTMLResponse(
        _templates.get_template(template).render(values, is_signed_in=is_signed_in(request)),
        status,
        {**(headers or {}), "Content-Security-Policy": _POLICY},
    )


def sign_in_page(request: Request, wanted: str, status: int = 401, is_refused: bool = False) -> HTMLResponse:
    headers = {"WWW-Authenticate": "Bearer"}
    return page(request, "sign_in.html", status, headers, destination=destination(wanted), is_refused=is_refused)


def is_page(path: str) -> bool:
    return path == "/" or path.startswith("/ui/")
