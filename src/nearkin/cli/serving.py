"""`serve`."""

import os
from pathlib import Path

from nearkin.cli import flags, terminal


def serve(
    model: Path,
    /,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    allow_edits: bool = False,
    threads: flags.Threads = None,
    device: flags.Device = None,
) -> None:
    """Answer over HTTP, with a page to try the model on.

    Where NEARKIN_TOKEN is set, requests must give it as a bearer token.

    Args:
        model: A file that `train` saved. Changes to it are picked up.
        host: The address to listen on, 127.0.0.1 by default. Any other needs NEARKIN_TOKEN.
        port: The port to listen on, 8000 by default. 0 takes any that is free.
        allow_edits: Also add, remove and relabel rows. This needs NEARKIN_TOKEN.
    """
    with terminal.progress("Loading"):
        from nearkin.model.options import core_limit
        from nearkin.server import Access, Server

        access = Access(host, os.environ.get("NEARKIN_TOKEN") or None, allow_edits)
        server = Server(model, access, port, device)
    with core_limit(threads):
        server.run(on_ready=lambda url: terminal.note(f"Serving {model} at {url}"))
