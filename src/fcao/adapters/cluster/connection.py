"""Reaches the Temporal server, and says what is wrong where it cannot."""

import ipaddress
import os
from datetime import timedelta
from pathlib import Path

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, TLSConfig

from fcao.adapters.cluster.post import Post, PostError
from fcao.config.profile import ClusterConfig
from fcao.errors import UsageError
from fcao.text import shortened

_PATIENCE = timedelta(seconds=10)
_LONGEST_CAUSE = 500


async def connect(config: ClusterConfig, identity: str) -> Client:
    key = config.api_key_env and os.environ.get(config.api_key_env)
    if config.api_key_env and not key:
        raise UsageError(f"cluster.api_key_env names {config.api_key_env}, which is not set")
    tls = _tls(config)
    if key and not tls and not _is_loopback(config.address):
        raise UsageError(f"cluster.tls is false, so the API key would go to {config.address} in the clear")
    try:
        client = await Client.connect(
            config.address,
            namespace=config.namespace,
            api_key=key,
            tls=tls,
            identity=identity,
            connect_timeout=_PATIENCE,
            # Its own log would land in the middle of the live view.
            runtime=Runtime(telemetry=TelemetryConfig(logging=None)),
        )
        question = DescribeNamespaceRequest(namespace=config.namespace)
        answer = await client.workflow_service.describe_namespace(question, timeout=_PATIENCE)
    except (RuntimeError, ValueError, RPCError) as error:
        how = "with TLS" if tls else "without TLS"
        cause = shortened(str(error), _LONGEST_CAUSE)
        raise UsageError(f"the Temporal server at {config.address} cannot be used, {how}: {cause}") from None
    if not answer.namespace_info.capabilities.standalone_activities:
        raise UsageError(
            f"the namespace {config.namespace!r} at {config.address} has no standalone activities; they need "
            "Temporal Server 1.31 or newer, with `activity.enableStandalone` in its dynamic configuration"
        )
    return client


async def require_repository(post: Post) -> None:
    try:
        await post.listed("probe")
    except PostError as error:
        raise UsageError(f"cluster.git: {error}") from None


def _tls(config: ClusterConfig) -> TLSConfig | bool:
    files = {key: getattr(config, key) for key in ("tls_ca", "tls_cert", "tls_key")}
    if not any(files.values()):
        return not _is_loopback(config.address) if config.tls is None else config.tls
    authority, certificate, key = (_read(name, path) for name, path in files.items())
    return TLSConfig(server_root_ca_cert=authority, client_cert=certificate, client_private_key=key)


def _read(key: str, path: str | None) -> bytes | None:
    try:
        return Path(path).read_bytes() if path else None
    except OSError as error:
        raise UsageError(f"cluster.{key}: cannot read {path}: {error.strerror}") from None


def _is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
