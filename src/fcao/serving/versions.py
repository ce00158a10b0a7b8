"""Routes for both versions of the protocol. A call that only 1.0 has needs no header to say so."""

from contextlib import suppress
from typing import Any

from a2a.server.context import ServerCallContext
from a2a.server.request_handlers import RequestHandler
from a2a.server.routes import create_rest_routes
from a2a.server.routes.common import DefaultServerCallContextBuilder
from a2a.server.routes.jsonrpc_dispatcher import JsonRpcDispatcher
from a2a.utils.constants import DEFAULT_RPC_URL, PROTOCOL_VERSION_0_3, PROTOCOL_VERSION_1_0, VERSION_HEADER
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

_OLDER_PATHS = "/v1/"
_AS_SENT = "as_sent"


class _Context(DefaultServerCallContextBuilder):
    def __init__(self, version: str) -> None:
        self._version = version

    def build(self, request: Request) -> ServerCallContext:
        context = super().build(request)
        implied = PROTOCOL_VERSION_0_3 if request.url.path.startswith(_OLDER_PATHS) else self._version
        asked = version_asked(request) or implied
        # The SDK compares only the first number, and refuses what is no number.
        is_known = asked in (PROTOCOL_VERSION_0_3, PROTOCOL_VERSION_1_0)
        context.state["headers"][VERSION_HEADER.lower()] = asked if is_known else f"{asked} (unknown)"
        context.state[_AS_SENT] = getattr(request.state, _AS_SENT, None) or request.query_params
        return context


def version_asked(request: Request) -> str:
    """Without its patch number, which does not count."""
    asked = request.headers.get(VERSION_HEADER) or request.query_params.get(VERSION_HEADER, "")
    return ".".join(asked.split(".")[:2])


def as_sent(context: ServerCallContext, name: str) -> Any:
    """A parameter before the SDK has read it, since that drops a value which it does not know."""
    return context.state[_AS_SENT].get(name)


def routes_for(handler: RequestHandler) -> list[BaseRoute]:
    current = JsonRpcDispatcher(handler, _Context(PROTOCOL_VERSION_1_0))
    older = JsonRpcDispatcher(handler, _Context(PROTOCOL_VERSION_0_3), enable_v0_3_compat=True)

    async def json_rpc(request: Request) -> Response:
        is_current = False
        # Either dispatcher words the error for a body that is no request.
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            body = await request.json()
            is_current = body["method"] in current.METHOD_TO_MODEL
            setattr(request.state, _AS_SENT, {**body["params"]})
        return await (current if is_current else older).handle_requests(request)

    return [
        Route(DEFAULT_RPC_URL, json_rpc, methods=["POST"]),
        *create_rest_routes(handler, _Context(PROTOCOL_VERSION_1_0), enable_v0_3_compat=True),
    ]
