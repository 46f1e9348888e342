"""What every answer has in common."""

from typing import Any

from fastapi import Response
from pydantic_core import to_json

PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def as_json(value: Any) -> Response:
    return Response(to_json(value, inf_nan_mode="null"), 200, PRIVATE, "application/json")
