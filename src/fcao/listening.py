"""What FCAO's servers share: a socket, a token, and a guard that every request must pass."""

import hmac
import ipaddress
import secrets
import socket
from collections.abc import Callable, Collection
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from fcao.errors import UsageError

LOOPBACK = "127.0.0.1"
_SECONDS_TO_FINISH = 1
"""An event stream never ends by itself, and would keep a server that was told to stop."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def bind(host: str, port: int) -> socket.socket:
    """It listens at once, so that a caller who is told the address is never refused. Port 0 is a free one."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise UsageError(f"cannot listen on {host}, port {port}: {cause}; try another --port") from None


def url_of(listener: socket.socket, scheme: str = "http") -> str:
    host, port = listener.getsockname()[:2]
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"


def new_token() -> str:
    return secrets.token_urlsafe(32)


def is_token(given: str | None, token: str) -> bool:
    return bool(given) and hmac.compare_digest((given or "").encode(errors="replace"), token.encode())


def bearer_token(request: HTTPConnection) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def refusal(status: int, message: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"error": {"code": status, "message": message}}, status, headers)


class Guard:
    """Admits a request that has the token, names this server as its Host, and comes from no other site.

    The Host stops a page whose own name was pointed at this machine. `hosts` are its names beside loopback's.
    """

    def __init__(
        self,
        app: ASGIApp,
        token: str,
        *,
        hosts: Collection[str] = (),
        public: Collection[str] = (),
        token_in: Callable[[HTTPConnection], str | None] = bearer_token,
        refuse: Callable[[int, str], Response] = refusal,
    ) -> None:
        self._app = app
        self._token = token
        self._hosts = {host.lower() for host in hosts}
        self._public = public
        self._token_in = token_in
        self._refuse = refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        fault = None if scope["type"] == "lifespan" else self._fault(HTTPConnection(scope))
        await (self._refuse(*fault) if fault else self._app)(scope, receive, send)

    def _fault(self, request: HTTPConnection) -> tuple[int, str] | None:
        host = request.headers.get("host", "").lower()
        if not self._is_ours(host):
            return 403, "the request's Host is no name of this server"
        if request.headers.get("origin", f"http://{host}").lower() not in (
            f"http://{host}",
            f"https://{host}",
        ):
            return 403, "the request comes from a page of another site"
        if request.scope["path"] not in self._public and not is_token(self._token_in(request), self._token):
            return 401, "the request lacks this server's token"
        return None

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return name in self._hosts or is_loopback(name)


def server_for(app: ASGIApp, tls: tuple[Path, Path] | None = None) -> uvicorn.Server:
    """`tls` is a certificate and its key. Requests are not logged, since an address may hold the token."""
    certificate, key = tls or (None, None)
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    return uvicorn.Server(config)


def serve(app: ASGIApp, listener: socket.socket, tls: tuple[Path, Path] | None = None) -> None:
    """Until SIGINT or SIGTERM, which is raised again once the server has ended."""
    server_for(app, tls).run([listener])
