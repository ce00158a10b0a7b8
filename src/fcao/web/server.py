"""`fcao ui`: the pages, a stream that says when they change, and their buttons' requests."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator

import msgspec
from sse_starlette import EventSourceResponse
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from fcao.core.commands import RefusalError
from fcao.errors import FcaoError, UsageError
from fcao.listening import Guard, refusal
from fcao.web.actions import Action, Form, act
from fcao.web.rendering import policy, render
from fcao.web.shelf import Shelf
from fcao.workspace.checkout import Checkout

_POLL_SECONDS = 0.3
_LARGEST_FORM = 1 << 20
_TROUBLES = (FcaoError, RefusalError, OSError, sqlite3.Error)


def app_for(checkout: Checkout, token: str) -> ASGIApp:
    shelf = Shelf(checkout, token)

    def worlds(_: Request) -> Response:
        return _page(shelf.list_page())

    def world(request: Request) -> Response:
        return _page(shelf.world_page(request.query_params.get("world")))

    async def events(request: Request) -> Response:
        return EventSourceResponse(_stamps(shelf, request.query_params.get("world")))

    async def button(request: Request) -> Response:
        try:
            query = request.query_params
            action, form = msgspec.convert(request.path_params["action"], Action), await _form(request)
            if not (world_id := query.get("world")):
                raise UsageError("the request names no world")
            message = await run_in_threadpool(act, checkout, world_id, action, query.get("ask", ""), form)
        except (*_TROUBLES, msgspec.DecodeError, UnicodeError) as error:
            return refusal(409 if isinstance(error, RefusalError) else 400, str(error))
        return JSONResponse({"message": message})

    routes = [
        Route("/", worlds),
        Route("/world", world),
        Route("/events", events),
        Route("/act/{action}", button, methods=["POST"]),
    ]
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys(_TROUBLES, _not_shown))
    return Guard(app, token, token_in=_token_in, refuse=_refused)


def _token_in(request: HTTPConnection) -> str:
    """Never a cookie, which a browser would also hand to every other server on this machine."""
    return request.query_params.get("token", "").strip()


async def _stamps(shelf: Shelf, world: str | None) -> AsyncIterator[str]:
    told = None
    while True:
        try:
            stamp = await run_in_threadpool(shelf.stamp, world)
        except _TROUBLES:
            # The page that is then asked for names the cause.
            stamp = "trouble"
        if stamp != told:
            yield (told := stamp)
        await asyncio.sleep(_POLL_SECONDS)


async def _form(request: Request) -> Form:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LARGEST_FORM:
            raise UsageError(f"the text is longer than the limit of {_LARGEST_FORM >> 20} MiB")
    return msgspec.json.decode(body, type=Form)


def _page(html: str, status: int = 200, *, live: bool = True) -> Response:
    headers = {
        "Content-Security-Policy": f"{policy(live)}; frame-ancestors 'none'",
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    return HTMLResponse(html.encode(errors="backslashreplace"), status, headers)


def _refused(status: int, message: str) -> Response:
    return _page(render("refused.html", status=status, message=message), status, live=False)


def _not_shown(_: Request, error: Exception) -> Response:
    return _refused(404 if isinstance(error, UsageError) else 500, str(error))
