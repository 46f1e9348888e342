"""The server: its socket, its start and its end."""

import asyncio
import logging
import signal
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from nearkin.errors import NearkinError
from nearkin.files import check_writable
from nearkin.server.access import Access, limited
from nearkin.server.connections import Connections
from nearkin.server.refusals import refusal
from nearkin.server.routes import routes_for
from nearkin.server.schemas import Schemas
from nearkin.server.served_model import ServedModel

_SECONDS_TO_FINISH = 30
_SECONDS_BETWEEN_REPEATS = 10
_BACKLOG = 2048


class App:
    """The ASGI application. It admits a request, and hands it to the current model's routes."""

    def __init__(self, path: Path, access: Access, device: str | None = None) -> None:
        self._access, self._served = access, ServedModel(path, device)
        if access.allow_edits:
            check_writable(path)
        self._make_routes()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                self._access.check(scope)
            except HTTPException as error:
                await refusal(error)(scope, receive, send)
                return
            await self._refresh()
            if scope["method"] == "HEAD":  # uvicorn leaves out the body.
                scope = {**scope, "method": "GET"}
        await self._routes(scope, limited(scope, receive), send)

    async def _refresh(self) -> None:
        if self._served.is_outdated:
            await asyncio.to_thread(self._served.reload)
        if not self._shapes.match(self._served.state):
            self._make_routes()

    def _make_routes(self) -> None:
        self._shapes = Schemas(self._served.state)
        self._routes = routes_for(self._served, self._access, self._shapes)


class Server:
    """Takes its port first, so that a busy one is refused before the wait for the model."""

    def __init__(self, path: Path, access: Access, port: int, device: str | None) -> None:
        self._socket = _bound(access.host, port)
        try:
            self._app = App(path, access, device)
        except BaseException:
            self._socket.close()
            raise

    def run(self, on_ready: Callable[[str], None]) -> None:
        """Serve until SIGINT or SIGTERM, then finish the requests that have begun."""
        server = _Uvicorn(self._app, self._socket)
        for name in ("uvicorn.error", "asyncio"):
            logging.getLogger(name).addFilter(_RateLimit())
        # uvicorn raises the signal again once it has stopped, but that is no failure.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        with self._socket:
            self._socket.listen(_BACKLOG)
            host, port = self._socket.getsockname()[:2]
            on_ready(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
            server.run(sockets=[])


class _Uvicorn(uvicorn.Server):
    """It listens on no socket of its own, and speaks HTTP on those that `Connections` accepts."""

    def __init__(self, app: App, listener: socket.socket) -> None:
        self._connections, self._listener = Connections(app), listener
        config = uvicorn.Config(
            self._connections,
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        super().__init__(config)

    async def main_loop(self) -> None:
        # This one goes on through the shut-down, which a stalled client would hold up.
        self._dropping = asyncio.create_task(self._connections.drop_stalled())
        async with asyncio.TaskGroup() as tasks:
            accepting = tasks.create_task(self._connections.accept(self._listener, self._protocol))
            await super().main_loop()
            accepting.cancel()
        self._listener.close()

    def _protocol(self, state: dict[str, Any]) -> asyncio.Protocol:
        protocol: Any = self.config.http_protocol_class
        return protocol(config=self.config, server_state=self.server_state, app_state=state)


class _RateLimit(logging.Filter):
    """Any client can cause a warning, so each line of code may log only so often."""

    def __init__(self) -> None:
        self._quiet_until: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place, now = (record.pathname, record.lineno), time.monotonic()
        if now < self._quiet_until.get(place, now):
            return False
        self._quiet_until[place] = now + _SECONDS_BETWEEN_REPEATS
        return True


def _bound(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        raise NearkinError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --port or --host."
        ) from error
    # Connections inherit this. asyncio sets it only where it made the socket itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
