"""The server's card and routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from email.utils import formatdate
from importlib.metadata import version
from urllib.parse import urlsplit

from a2a.server.routes import create_agent_card_routes
from a2a.types import AgentCard
from a2a.utils.constants import (
    AGENT_CARD_WELL_KNOWN_PATH,
    PROTOCOL_VERSION_0_3,
    PROTOCOL_VERSION_1_0,
    VERSION_HEADER,
    TransportProtocol,
)
from google.protobuf.json_format import ParseDict
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from fcao.adapters.a2a.parts import BINARY, TEXT
from fcao.adapters.a2a.terms import CERTIFICATE_TYPE, EXTENSION, LARGEST_BODY, OLDER_CARD_PATH
from fcao.listening import Guard
from fcao.serving.desk import Desk
from fcao.serving.handler import Handler
from fcao.serving.media import JSON, MediaTypes
from fcao.serving.premises import Premises
from fcao.serving.versions import routes_for, version_asked

_CARDS = {
    AGENT_CARD_WELL_KNOWN_PATH: PROTOCOL_VERSION_1_0,
    f"/v{PROTOCOL_VERSION_0_3}{AGENT_CARD_WELL_KNOWN_PATH}": PROTOCOL_VERSION_0_3,
    OLDER_CARD_PATH: PROTOCOL_VERSION_0_3,
}
"""For a request that names no version. One card with the fields of both would break 1.0's strict schema."""


def app_for(premises: Premises, url: str, token: str, at_once: int) -> ASGIApp:
    desk = Desk(premises, at_once)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        await desk.open()
        try:
            yield
        finally:
            await desk.close()

    routes = [*_card_routes(premises, url), *routes_for(Handler(desk))]
    app = Starlette(routes=routes, lifespan=lifespan, max_body_size=LARGEST_BODY)
    # The card tells a caller that it needs a token, and nothing of the repository.
    return Guard(MediaTypes(app), token, hosts=[urlsplit(url).hostname or ""], public=_CARDS)


def _card_routes(premises: Premises, url: str) -> list[Route]:
    cards = {
        protocol: create_agent_card_routes(card_for(premises, url, protocol), cache_control="max-age=60")[0]
        for protocol in (PROTOCOL_VERSION_0_3, PROTOCOL_VERSION_1_0)
    }
    headers = {"Last-Modified": formatdate(usegmt=True), "Vary": VERSION_HEADER}

    async def card(request: Request) -> Response:
        route = cards.get(version_asked(request)) or cards[_CARDS[request.url.path]]
        response: Response = await route.endpoint(request)
        response.headers.update(headers)
        return response

    return [Route(path, card) for path in _CARDS]


def card_for(premises: Premises, url: str, protocol: str) -> AgentCard:
    extension = {
        "uri": EXTENSION,
        "description": "Takes a caller's lineage and budget, and returns usage and a certificate.",
        "params": {"reportsTokens": premises.reports_tokens, "reportsCost": premises.reports_cost},
    }
    skill = {
        "id": "work",
        "name": "Work a goal",
        "description": "Works the goal on the files that come with it, or else on the server's repository.",
        "tags": ["code", "tests", "certificate"],
        "examples": ["Make the failing tests pass"],
    }
    card = {
        "name": "FCAO",
        "description": "Has coding agents work a goal, checks the result itself, and certifies it.",
        "version": version("fcao-openharness"),
        "supportedInterfaces": [
            {"url": url, "protocolBinding": binding.value, "protocolVersion": protocol}
            for binding in (TransportProtocol.JSONRPC, TransportProtocol.HTTP_JSON)
        ],
        "capabilities": {"streaming": True, "pushNotifications": False, "extensions": [extension]},
        "securitySchemes": {"token": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}},
        "securityRequirements": [{"schemes": {"token": {}}}],
        "defaultInputModes": [TEXT, JSON, BINARY],
        "defaultOutputModes": [TEXT, JSON, BINARY, CERTIFICATE_TYPE],
        "skills": [skill],
    }
    return ParseDict(card, AgentCard())
