"""Taking connections, and dropping those whose clients stall. uvicorn drops only idle ones.

A connection is either being worked for, or waiting on its client to send a request or to read an
answer. Only one that is waiting is ever dropped.
"""

import asyncio
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

# A wait starts with this many seconds. Bytes of a body or an answer earn them back, at this rate.
_TIMEOUT_SECONDS, _SLOWEST_BYTES_A_SECOND = 10.0, 4096
_MOST_CONNECTIONS, _SPARE_FILES, _ACCEPTED_AT_ONCE = 1024, 96, 32
_MOST_UNFINISHED_BYTES = 128 * 2**20
# How long a new connection is safe from being dropped to make room for another.
_GRACE_SECONDS = 0.1
_TICK_SECONDS = 0.25


@dataclass(eq=False)
class _Connection:
    since: float = 0.0
    seconds_left: float = 0.0
    received: int = 0
    unsent: int = 0

    def credit(self, size: int) -> None:
        earned = size / _SLOWEST_BYTES_A_SECOND
        self.seconds_left = min(_TIMEOUT_SECONDS, self.seconds_left + earned)


class Connections:
    """An ASGI application around another, which watches the connections that it accepts."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._most = app, _most_connections()
        self._open: dict[_Connection, asyncio.Transport] = {}
        self._waiting: dict[_Connection, None] = {}  # The longest wait comes first.
        self._unfinished_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = scope["state"]["connection"]
        self._end_wait(connection)

        async def receive_in_time() -> Message:
            self._wait(connection)
            message = await receive()
            if message.get("more_body"):
                self._count(connection, len(message["body"]))
            else:
                self._end_wait(connection)
            return message

        async def send_in_time(message: Message) -> None:
            self._wait(connection)
            await send(message)

        try:
            await self._app(scope, receive_in_time, send_in_time)
        finally:
            self._release(connection)

    async def accept(self, listener: socket.socket, protocol: Callable[[Any], Any]) -> None:
        """asyncio's own server accepts until no file can be opened, and then logs each try."""
        loop = asyncio.get_running_loop()
        listener.setblocking(False)

        async def take(client: socket.socket) -> None:
            self._wait(connection := _Connection())
            factory = partial(protocol, {"connection": connection})
            with suppress(OSError):  # The client has left.
                self._open[connection], _ = await loop.connect_accepted_socket(factory, client)

        while True:
            try:
                clients = [(await loop.sock_accept(listener))[0]]
            except OSError:  # Most likely, the system is out of files.
                await asyncio.sleep(_GRACE_SECONDS)
                continue
            with suppress(OSError):
                while len(clients) < min(_ACCEPTED_AT_ONCE, self._most):
                    clients.append(listener.accept()[0])
            await self._shrink_to(self._most - len(clients))
            await asyncio.gather(*map(take, clients))

    async def drop_stalled(self) -> None:
        """Waits are counted in ticks, so time in which the server is busy costs little."""
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            self._forget_closed()
            for connection in list(self._waiting):
                transport = self._open.get(connection)
                unsent = transport.get_write_buffer_size() if transport else 0
                connection.credit(max(0, connection.unsent - unsent))
                connection.unsent = unsent
                connection.seconds_left -= _TICK_SECONDS
                if connection.seconds_left <= 0:
                    self._drop(connection)

    async def _shrink_to(self, most: int) -> None:
        if len(self._open) > most:
            self._forget_closed()
        while len(self._open) > most:
            longest = next(iter(self._waiting), None)
            if longest and time.monotonic() - longest.since >= _GRACE_SECONDS:
                self._drop(longest)
            else:
                await asyncio.sleep(_GRACE_SECONDS / 10)
                self._forget_closed()

    def _wait(self, connection: _Connection) -> None:
        if connection not in self._waiting:
            connection.since, connection.seconds_left = time.monotonic(), _TIMEOUT_SECONDS
            self._waiting[connection] = None

    def _end_wait(self, connection: _Connection) -> None:
        self._waiting.pop(connection, None)
        self._release(connection)

    def _count(self, connection: _Connection, size: int) -> None:
        """Note part of a body, which stays in memory until the rest has come."""
        connection.credit(size)
        connection.received += size
        self._unfinished_bytes += size
        if self._unfinished_bytes > _MOST_UNFINISHED_BYTES:
            self._drop(next((each for each in self._waiting if each.received), connection))

    def _release(self, connection: _Connection) -> None:
        self._unfinished_bytes -= connection.received
        connection.received = 0

    def _drop(self, connection: _Connection) -> None:
        self._end_wait(connection)
        if transport := self._open.pop(connection, None):
            transport.abort()

    def _forget_closed(self) -> None:
        for connection, transport in list(self._open.items()):
            if transport.is_closing() and not transport.get_write_buffer_size():
                self._end_wait(connection)
                del self._open[connection]


def _most_connections() -> int:
    """Each takes a file descriptor, and some must be left for the model's own files."""
    if sys.platform == "win32":
        return _MOST_CONNECTIONS
    import resource

    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if files == resource.RLIM_INFINITY:
        return _MOST_CONNECTIONS
    return min(_MOST_CONNECTIONS, max(files - _SPARE_FILES, files // 2))
