"""Requests that are cheap to send, and clients that stall."""

import asyncio
import json
import os
import socket
from contextlib import ExitStack, asynccontextmanager

import pytest
from starlette.responses import Response

from nearkin.server import connections
from nearkin.server.running import _Uvicorn
from tests.server.test_routes import JSON, KIWI, ROW, client_of

LONG = "x" * 10**6
HEAD = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
STALLS = {"silent": b"", "half a header": HEAD[:30], "half a body": HEAD % 1000 + b"{"}


@pytest.fixture
def editor(model_file):
    return client_of(model_file, "secret", allow_edits=True)


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("/predict", {"rows": [ROW]} | dict.fromkeys(range(10**5)), "'0' is not one of 'rows'"),
        ("/predict", {"rows": [ROW | dict.fromkeys(range(140_000))]}, "over 131,072 keys"),
        ("/predict", {"rows": [ROW], LONG: 1}, "xx…xx"),
        ("/predict", {"rows": [ROW | {LONG: []}]}, "is nested"),
        ("/predict", {"rows": [ROW | {"weight": LONG}]}, "rows[0].weight: give at most 200"),
        ("/predict", {"rows": [ROW | {"weight": LONG[:200]}]}, "is not a number"),
        ("/explain", {"rows": [ROW | {"picked": LONG}]}, "rows[0].picked: give at most 200"),
        ("/predict", {"rows": [ROW | {"colour": LONG}]}, "rows[0].colour: give at most 10,000"),
        ("/predict", {"rows": [{}] * 200_000}, "at most 10,000 rows"),
        ("/predict", {"rows": [ROW | {"a": '\\"\\', "b": [[]] * 200_000}]}, "no lists or objects"),
        ("/add", {"rows": [KIWI | {"fruit": LONG}]}, "rows[0].fruit: give at most"),
        ("/remove", {"ids": [LONG]}, "ids[0]: give at most"),
        ("/remove", {"ids": [LONG[:9000]]}, "xx…xx"),
        ("/relabel", {"ids": [0], "labels": [LONG]}, "labels[0]: give at most"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_long_body_gets_a_short_refusal(editor, path, body, words):
    response = editor.post(path, content=json.dumps(body), headers=JSON)
    assert response.status_code == 422
    assert words in response.json()["detail"]
    assert len(response.text) < 300


def test_brackets_in_a_string_and_spare_keys_are_no_fault(editor):
    row = ROW | {"note": '"[{' * 200_000} | dict.fromkeys(range(1000))
    assert editor.post("/predict", json={"rows": [row]}).json()["rows"][0]["prediction"] == "plum"


def test_a_warning_quotes_only_an_excerpt(editor):
    response = editor.post("/add", json={"rows": [KIWI | {"fruit": LONG[:9000]}]})
    assert "xx…xx" in response.text
    assert len(response.text) < 1000


@pytest.mark.parametrize("path", ["/", "/health", "/model", "/openapi.json"])
def test_head_is_get_without_the_body(editor, path):
    head, get = editor.head(path), editor.get(path)
    assert (head.status_code, head.content, head.headers) == (200, b"", get.headers)


@asynccontextmanager
async def client_of_a_slow_server(seconds_of_work=0.0, answer=b"done"):
    async def app(scope, receive, send):
        while (await receive()).get("more_body"):
            pass
        await asyncio.sleep(seconds_of_work)
        await Response(answer)(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = _Uvicorn(app, listener)
        serving = asyncio.create_task(server.serve(sockets=[]))
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        try:
            async with asyncio.timeout(30):
                yield reader, writer
        finally:
            writer.transport.abort()
            server.should_exit = True
            await serving


async def all_of(reader):
    try:
        return await reader.read()
    except ConnectionResetError:
        return b""


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(connections, "_TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(connections, "_TICK_SECONDS", 0.02)


@pytest.mark.parametrize("sent", STALLS.values(), ids=STALLS)
@pytest.mark.parametrize("drip", [b"", b"a"], ids=["still", "dripping"])
def test_a_stalled_client_is_dropped(impatient, sent, drip):
    async def stall():
        async with client_of_a_slow_server() as (reader, writer):
            writer.write(sent)
            reading = asyncio.create_task(all_of(reader))
            while not reading.done():
                writer.write(drip)
                await asyncio.sleep(0.05)
            return reading.result()

    assert asyncio.run(stall()) == b""


def test_a_client_that_does_not_read_is_dropped(impatient):
    async def ignore():
        async with client_of_a_slow_server(answer=bytes(2**25)) as (reader, writer):
            writer.write(HEAD % 0)
            while not reader.exception():
                writer.write(b"\r\n")  # Only a write finds out that the other end has gone.
                await asyncio.sleep(0.05)

    asyncio.run(ignore())


def test_a_steady_upload_and_long_work_are_waited_for(impatient):
    async def upload():
        async with client_of_a_slow_server(seconds_of_work=0.5) as (reader, writer):
            writer.write(HEAD % 200_000)
            for _ in range(20):
                writer.write(bytes(10_000))
                await asyncio.sleep(0.02)
            await reader.readuntil(b"done")

    asyncio.run(upload())


def test_unfinished_bodies_cannot_fill_the_memory(monkeypatch):
    monkeypatch.setattr(connections, "_TIMEOUT_SECONDS", 1000)
    monkeypatch.setattr(connections, "_MOST_UNFINISHED_BYTES", 1000)

    async def upload():
        async with client_of_a_slow_server() as (reader, writer):
            writer.write(HEAD % 4000 + bytes(2000))
            return await all_of(reader)

    assert asyncio.run(upload()) == b""


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on open files")
def test_more_stalled_clients_than_files_keep_nobody_out(serve, model_file):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, limits[1]))
    try:
        client = serve(model_file)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    with ExitStack() as stalled:
        for sent in [*STALLS.values(), b"\0\r\n\r\n"] * 50:
            address = client.base_url.host, client.base_url.port
            stalled.enter_context(socket.create_connection(address, 30)).sendall(sent)
        assert client.post("/predict", json={"rows": [ROW]}).status_code == 200
