"""How to reach a cluster. A driver and its workers read the same section of a profile."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import msgspec

from fcao.config.paths import PATHS
from fcao.config.profile import AdapterKind, AgentConfig, ClusterConfig
from fcao.config.profile_values import VARIABLE_NAME
from fcao.config.reading.scalars import DURATION, FLAG, TEXT, text
from fcao.config.reading.shapes import Key, Section, ShapeError

if TYPE_CHECKING:
    from fcao.config.layers import Layers

_NEEDS = ((None, "address"), (None, "git"), ("tls_cert", "tls_key"), ("tls_key", "tls_cert"))
_LEAST_SILENCE_MS = 2_000
_PATHS = ("git", "tls_ca", "tls_cert", "tls_key")
_GIT_SCHEMES = ("file", "git", "http", "https", "ssh")


def can_travel(agent: AgentConfig) -> bool:
    """A function, a person and a conversation are where the driver is. A service is reached from there."""
    return agent.adapter in (AdapterKind.OPENHARNESS, AdapterKind.COMMAND, AdapterKind.ACP)


def read_cluster(layers: "Layers", root: Path) -> ClusterConfig | None:
    """Paths start at the file that gives them, or else at `root`."""
    given = layers.section("cluster")
    if not given:
        return None
    for key, needed in _NEEDS:
        if needed not in given and (key is None or key in given):
            raise layers.error(("cluster", key or next(iter(given))), f"needs cluster.{needed} too")
    if given.get("tls") is False and (named := [key for key in _PATHS[1:] if key in given]):
        raise layers.error(("cluster", named[0]), "has no use while cluster.tls is false")
    if given.get("lost_after", _LEAST_SILENCE_MS) < _LEAST_SILENCE_MS:
        raise layers.error(("cluster", "lost_after"), "must be at least 2s")
    for key in given.keys() & _PATHS:
        given[key] = _located(key, given[key], layers.folder("cluster", key) or root)
    return msgspec.convert(given, ClusterConfig)


def _located(key: str, value: str, start: Path) -> str:
    """A path is made absolute. As in git, a colon before any slash makes a URL."""
    if key == "git" and re.match(r"[^/]+:", value):
        return value
    return os.path.abspath(start / os.path.expanduser(value))


def _address(typed: str) -> str:
    host_and_port = re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5})", typed)
    if not host_and_port or not 0 < int(host_and_port[2]) < 2**16:
        raise ShapeError("must be a host and a port, such as 127.0.0.1:7233")
    return typed


def _git_url(typed: str) -> str:
    try:
        url = urlsplit(typed if "://" in typed else "file:")
    except ValueError:
        raise ShapeError("is no URL") from None
    if url.scheme not in _GIT_SCHEMES or re.match(r"-|\w+::", typed):
        raise ShapeError(f"must be a path, HOST:PATH, or a URL that starts with {', '.join(_GIT_SCHEMES)}")
    if url.password or (url.username and url.scheme != "ssh"):
        raise ShapeError("must hold no login; give that to git, with a credential helper or an SSH key")
    return typed


CLUSTER = Section(
    address=Key(text(_address), "The Temporal server, as HOST:PORT.", mistaken_as=("host", "server")),
    git=Key(text(_git_url), "The repository that code travels through.", mistaken_as=("url", "remote")),
    namespace=Key(TEXT, "Temporal's namespace."),
    task_queue=Key(TEXT, "The queue that workers take their jobs from.", mistaken_as=("queue",)),
    tls=Key(FLAG, "Default: on, unless the address is this machine's and no TLS file is named."),
    tls_ca=Key(TEXT, "The certificate of the authority that signed the server's."),
    tls_cert=Key(TEXT, "The certificate that this machine shows."),
    tls_key=Key(TEXT, "The private key of that certificate."),
    api_key_env=Key(VARIABLE_NAME, "The name of the variable that holds Temporal's API key."),
    send=Key(PATHS, "Those files of `workspace.copy` that workers may get."),
    lost_after=Key(DURATION, "How long a worker may be silent before its job goes to another."),
    save_every=Key(DURATION, "How often a worker saves a running agent's work."),
)
