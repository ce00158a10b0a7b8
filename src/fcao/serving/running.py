"""Starts the server, once all that can be refused has been."""

import ssl
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from fcao import listening, locks
from fcao.config.load_profile import load_profile
from fcao.config.overrides import Overrides
from fcao.errors import UsageError
from fcao.serving.app import app_for
from fcao.serving.premises import Premises
from fcao.workspace.checkout import Checkout


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    url: str | None
    tls: tuple[Path, Path] | None


def run_server(
    path: Path,
    profile: Path | None,
    address: Address,
    at_once: int,
    announce: Callable[[str, Path | None], None],
) -> None:
    _require_sound(address)
    checkout = Checkout.find(path)
    premises = Premises.of(checkout, load_profile(checkout.root, profile, Overrides()))
    premises.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if (lock := locks.take(premises.folder / "lock")) is None:
        raise UsageError(f"another `fcao serve` is running for {checkout.root}")
    with lock, listening.bind(address.host, address.port) as listener:
        token, token_file = premises.token()
        url = (address.url or listening.url_of(listener, "https" if address.tls else "http")).rstrip("/")
        app = app_for(premises, url, token, at_once)
        announce(url, token_file)
        listening.serve(app, listener, address.tls)


def _require_sound(address: Address) -> None:
    if not listening.is_loopback(address.host) and not (address.tls and address.url):
        raise UsageError(
            f"--host {address.host} is not loopback, so it needs --tls, to keep the token secret, "
            "and --url, the address that callers use"
        )
    try:
        url = urlsplit(address.url or "http://localhost")
        if not url.hostname or url.scheme not in ("http", "https"):
            raise ValueError("it is no web address")
        if url.scheme == "http" and not listening.is_loopback(url.hostname):
            raise ValueError("the token would travel there in clear text; use https")
    except ValueError as error:
        raise UsageError(f"--url {address.url}: {error}") from None
    try:
        if address.tls:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(*address.tls)
    except OSError as error:
        raise UsageError(f"--tls: these are no certificate and its key, in PEM: {error}") from None
