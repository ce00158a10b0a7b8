"""The guard that FCAO's servers share."""

import asyncio

import httpx
import pytest
from starlette.responses import PlainTextResponse

from fcao.errors import UsageError
from fcao.listening import LOOPBACK, Guard, bind

TOKEN = {"authorization": "Bearer right"}


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/", TOKEN, 200),
        ("/", {}, 401),
        ("/", {"authorization": "Bearer "}, 401),
        ("/", {"authorization": "Bearer righ"}, 401),
        ("/", {"authorization": "Bearer é".encode()}, 401),
        ("/open", {}, 200),
        ("/open", {"host": "other.example"}, 403),
        ("/", TOKEN | {"host": "127.0.0.1.other.example"}, 403),
        ("/", TOKEN | {"host": "["}, 403),
        ("/", TOKEN | {"host": "[::1]:9"}, 200),
        ("/", TOKEN | {"host": "Named.example:9"}, 200),
        ("/", TOKEN | {"origin": "http://localhost:9"}, 200),
        ("/", TOKEN | {"origin": "http://localhost:10"}, 403),
        ("/", TOKEN | {"origin": "null"}, 403),
    ],
)
def test_the_guard_admits_only_its_own_callers(path, headers, status):
    guard = Guard(PlainTextResponse("in"), "right", hosts=["named.example"], public=["/open"])
    client = httpx.AsyncClient(transport=httpx.ASGITransport(guard), base_url="http://localhost:9")
    assert asyncio.run(client.get(path, headers=headers)).status_code == status


def test_a_port_that_is_taken_is_named():
    with bind(LOOPBACK, 0) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(UsageError, match=f"port {port}: Address already in use; try"):
            bind(LOOPBACK, port)
