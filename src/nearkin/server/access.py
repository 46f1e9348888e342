"""What a request must pass before any route sees it: the token or a loopback name, and a size."""

import hmac
import ipaddress
import re
from dataclasses import dataclass

import numpy as np
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope

from nearkin.errors import NearkinError
from nearkin.server.schemas import MOST_ROWS

MOST_BODY_BYTES = 8 * 2**20
# Of lists and objects in a body, or keys in an object: far more than any request needs. Each takes
# a few bytes to send, and a hundred or more once parsed.
_MOST_PARTS = 2**17
# Its body is a file, and every other is JSON.
UPLOAD_PATH = "/form/file"
# Neither shows anything of the model. The page asks for the token, and then for the rest.
_OPEN_PATHS = ("/", "/health")
_NAME_AND_PORT = re.compile(r"\[(?P<v6>[^]]+)](?::\d+)?|(?P<name>[^:]+)(?::\d+)?")


@dataclass(frozen=True)
class Access:
    host: str
    token: str | None
    allow_edits: bool

    def __post_init__(self) -> None:
        if self.token is None and (self.allow_edits or not _is_loopback(self.host)):
            flag = "--allow-edits" if self.allow_edits else f"--host {self.host}"
            raise NearkinError(
                f"{flag} needs a token. Set NEARKIN_TOKEN to a long random secret, and have "
                "clients send it as `Authorization: Bearer TOKEN`."
            )
        if self.token is not None and not re.fullmatch("[!-~]+", self.token):
            raise NearkinError(
                "NEARKIN_TOKEN cannot be sent in a header. Use only ASCII letters, digits and "
                "punctuation, with no spaces."
            )

    def check(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        if self.token is None:
            # A web page elsewhere can point its own name at this machine, and then read answers.
            found = _NAME_AND_PORT.fullmatch(headers.get("host", ""))
            if not (found and _is_loopback(found["v6"] or found["name"])):
                raise HTTPException(
                    403, "Without NEARKIN_TOKEN, the Host header must be localhost or 127.0.0.1."
                )
        elif scope["path"] not in _OPEN_PATHS:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            is_right = hmac.compare_digest(given.strip().encode(), self.token.encode())
            if not (is_right and scheme.lower() == "bearer"):
                message = "Send the server's token, as `Authorization: Bearer TOKEN`."
                raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        _check_size(int(headers.get("content-length", 0)))


def limited(scope: Scope, receive: Receive) -> Receive:
    """Refuses a long body that did not declare its length, and one that would swell if parsed."""
    parts: list[bytes] = []
    size = 0

    async def receive_within_limit() -> Message:
        nonlocal size
        message = await receive()
        parts.append(message.get("body", b""))
        _check_size(size := size + len(parts[-1]))
        is_whole = message["type"] == "http.request" and not message.get("more_body")
        if is_whole and size > _MOST_PARTS and scope["path"] != UPLOAD_PATH:
            _check_parts(b"".join(parts))
            parts.clear()
        return message

    return receive_within_limit


def _check_size(size: int) -> None:
    if size > MOST_BODY_BYTES:
        limit = f"{MOST_BODY_BYTES // 2**20} MiB"
        raise HTTPException(413, f"The body is over the limit of {limit}. Send fewer rows at once.")


def _check_parts(body: bytes) -> None:
    codes = np.frombuffer(body.replace(rb"\\", b"").replace(rb"\"", b""), np.uint8)
    unquoted = codes[~np.logical_xor.accumulate(codes == ord('"'))].tobytes()
    if unquoted.count(b"[") + unquoted.count(b"{") > _MOST_PARTS:
        raise HTTPException(
            422, f"body: send at most {MOST_ROWS:,} rows, with no lists or objects inside them."
        )
    if any(part.count(b":") > _MOST_PARTS for part in unquoted.split(b"{")):
        raise HTTPException(
            422, f"body: an object has over {_MOST_PARTS:,} keys. Send only the model's columns."
        )


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name.lower() == "localhost"
