"""The server's profile, as it holds in a caller's project. What it names must stay the server's own."""

import os
from pathlib import Path

from msgspec.structs import replace

from fcao.adapters.command.program import locate
from fcao.config.profile import AgentConfig, McpGrant, Profile, WorkspaceKind
from fcao.errors import UsageError

_START_IN = ("/bin/sh", "-c", 'cd "$0" && exec "$@"')


def for_a_callers_project(profile: Profile, root: Path) -> Profile:
    """`root` is the server's repository."""
    return replace(
        profile,
        agents={name: _agent(config, root) for name, config in profile.agents.items()},
        # It is not confined, so it must not start among a caller's files.
        notify=(*_START_IN, str(root), *profile.notify) if profile.notify else (),
        # The server's ignored files are no part of a caller's project.
        workspace=replace(profile.workspace, kind=WorkspaceKind.GIT, copy=()),
    )


def _agent(config: AgentConfig, root: Path) -> AgentConfig:
    grants = {name: _grant(grant, root) for name, grant in config.mcp.items()}
    return replace(config, command=_pinned(config.command, root), mcp=grants)


def _grant(grant: McpGrant, root: Path) -> McpGrant:
    return replace(grant, server=replace(grant.server, command=_pinned(grant.server.command, root)))


def _pinned(command: tuple[str, ...], root: Path) -> tuple[str, ...]:
    """By their whole paths, or else its program and its script would be looked for among a caller's files."""
    if not command:
        return ()
    try:
        program = locate("", command, root)
    except UsageError:
        # No role needs it, or the server would not have started. A task that does, fails.
        program = str(root / command[0])
    return (program, *(_servers_file(word, root) or word for word in command[1:]))


def _servers_file(word: str, root: Path) -> str | None:
    path = os.path.join(root, word.replace("{repository}", str(root)))
    return path if os.path.isfile(path) else None
