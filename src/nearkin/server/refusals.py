"""Refusals and warnings, which repeat no more than an excerpt of a request."""

import json
import re
from collections.abc import Callable
from typing import Any

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from nearkin.errors import NearkinError, with_flags
from nearkin.server.responses import PRIVATE
from nearkin.server.served_model import UnsavedError
from nearkin.spelling import QUOTED, as_fields

REFUSALS = (HTTPException, RequestValidationError, NearkinError, UnsavedError)

_LONGEST_EXCERPT, _LONGEST_MESSAGE = 60, 600


def refusal(error: Exception, worded: Callable[[Exception], str] = with_flags) -> Response:
    """One sentence that names the field."""
    status, headers = 503 if isinstance(error, UnsavedError) else 422, None
    if isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, error.headers
        if isinstance(error.__cause__, RecursionError):
            detail = "The body is nested too deeply. A row's cells are strings, numbers or null."
    elif isinstance(error, RequestValidationError):
        detail = "; ".join(map(_fault, error.errors()[:5])) + "."
    else:
        detail = worded(error)
    body = json.dumps({"detail": abridged(detail)})
    return Response(body, status, {**PRIVATE, **(headers or {})}, "application/json")


def abridged(message: str) -> str:
    """The message in a request's terms, with the middle cut from any long value that it quotes."""
    message = re.sub(QUOTED, lambda quoted: excerpt(quoted[0]), message)
    return excerpt(as_fields(message), _LONGEST_MESSAGE)


def excerpt(text: str, most: int = _LONGEST_EXCERPT) -> str:
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"


def _fault(error: dict[str, Any]) -> str:
    place = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in error["loc"][1:])
    if error["type"] == "json_invalid" or not (place or error["type"] == "value_error"):
        return "body: send a JSON object, with Content-Type: application/json"
    return f"{place[1:] or 'body'}: {error['msg'].removeprefix('Value error, ')}"
