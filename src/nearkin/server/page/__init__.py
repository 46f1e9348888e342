"""The page: one document, assembled from the files beside this one.

It lays out what `server.form` has read and worded, and holds nothing of the model itself.
"""

import base64
import hashlib
from functools import cache
from importlib.resources import files

from nearkin.server.access import MOST_BODY_BYTES

# They share one scope, and each uses only those before it.
_SCRIPTS = ("elements", "server", "fields", "answer", "edits", "upload", "main")


@cache
def assembled() -> tuple[str, str]:
    """The page, and a policy that admits only its own script and style, and only this server."""
    style, script = _text("page.css"), "\n".join(_text(f"{name}.js") for name in _SCRIPTS)
    page = _text("page.html").replace("<style></style>", f"<style>{style}</style>")
    page = page.replace('data-most-bytes=""', f'data-most-bytes="{MOST_BODY_BYTES}"')
    page = page.replace("</script>", f"{script}</script>")
    return page, (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    )


def _text(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
