"""The media types of requests and answers, which the SDK's routes do not look at."""

from a2a.server.request_handlers.response_helpers import build_error_response
from a2a.utils.constants import A2A_JSON_MEDIA_TYPE, DEFAULT_RPC_URL
from a2a.utils.errors import ContentTypeNotSupportedError
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fcao.listening import refusal

JSON = "application/json"
_NOT_JSON = f"a request's Content-Type must be {JSON} or {A2A_JSON_MEDIA_TYPE}"


class MediaTypes:
    """Refuses a body that is not JSON. An answer has A2A's own type only for a caller that named it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        asked = Headers(scope=scope)
        given = asked.get("content-type", JSON).partition(";")[0].strip().lower()
        if scope["method"] == "POST" and given not in (JSON, A2A_JSON_MEDIA_TYPE):
            return await _refusal_at(scope["path"])(scope, receive, send)

        async def send_as_json(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("content-type") == A2A_JSON_MEDIA_TYPE:
                    headers["content-type"] = JSON
            await send(message)

        knows_it = A2A_JSON_MEDIA_TYPE in given + asked.get("accept", "")
        return await self._app(scope, receive, send if knows_it else send_as_json)


def _refusal_at(path: str) -> Response:
    if path == DEFAULT_RPC_URL:
        return JSONResponse(build_error_response(None, ContentTypeNotSupportedError(_NOT_JSON)))
    return refusal(415, _NOT_JSON)
