"""Runs git so that nothing inherited misleads it, and no hook, monitor, prompt or download starts."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from fcao.errors import FcaoError, UsageError
from fcao.marking import marked
from fcao.workspace.interruption import wait_for

OLDEST_GIT = (2, 38)  # The first with `merge-tree --write-tree`.
QUIET_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "commit.gpgSign": "false",
    "tag.gpgSign": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
DURABLE_SETTINGS = {"core.fsync": "objects,reference", "core.fsyncMethod": "batch"}
"""For what the ledger will name. By default git syncs neither loose objects nor refs."""
# These say where the user's settings and git's own programs are. Other GIT_* variables aim git elsewhere.
_INHERITED = {"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH"}
_FIXED = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_NO_REPLACE_OBJECTS": "1",
}


class GitError(FcaoError):
    """git failed. The message holds its own words."""


class Git(Struct, frozen=True):
    cwd: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of_user(cls, root: Path) -> "Git":
        """In the user's repository, with their settings. A broken `.git` never leads to an outer one."""
        return cls(root, {"GIT_CEILING_DIRECTORIES": str(root.parent)})

    @classmethod
    def private(cls, git_dir: Path) -> "Git":
        """In one of FCAO's repositories, which has no settings but its own."""
        alone = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        return cls(git_dir, {"GIT_DIR": str(git_dir), **alone}, DURABLE_SETTINGS)

    def using(self, **variables: Path | str) -> "Git":
        return replace(self, variables={**self.variables, **{k: str(v) for k, v in variables.items()}})

    def configured(self, settings: Mapping[str, str]) -> "Git":
        return replace(self, settings={**self.settings, **settings})

    def over(self, work_tree: Path) -> "Git":
        return replace(self.using(GIT_WORK_TREE=work_tree), cwd=work_tree)

    def attempt(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        environment = _environment()
        options = [f for pair in {**QUIET_SETTINGS, **self.settings}.items() for f in ("-c", "=".join(pair))]
        try:
            process = subprocess.Popen(
                [_program(environment["PATH"]), *options, *arguments],
                cwd=self.cwd,
                env={**environment, **self.variables},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # With no terminal a filter cannot prompt, and Ctrl-C does not cut a write short.
                start_new_session=True,
            )
        except OSError as error:
            raise GitError(f"Cannot run git in {self.cwd}: {error.strerror}.") from error
        with process:
            stdout, stderr = wait_for(process, stdin)
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def run(self, *arguments: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        done = self.attempt(*arguments, stdin=stdin)
        if done.returncode not in ok:
            raise self.failure(arguments[0], done.stderr)
        return done.stdout

    def line(self, *arguments: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin, ok=ok)).removesuffix("\n")

    def failure(self, command: str, stderr: bytes) -> GitError:
        return GitError(f"`git {command}` failed in {self.cwd}: {stderr.decode(errors='replace').strip()}")


def join_fields(fields: Iterable[str]) -> bytes:
    """Input for git's `-z`, under which any file name is only a name."""
    return os.fsencode("".join(f"{text}\0" for text in fields))


def split_fields(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def printable(paths: Iterable[str]) -> tuple[str, ...]:
    """File names need not be UTF-8, but what is stored and shown must be."""
    return tuple(sorted({os.fsencode(path).decode(errors="backslashreplace") for path in paths}))


def _environment() -> dict[str, str]:
    kept = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k in _INHERITED}
    # In an agent's tree, a relative entry of PATH would find the agent's programs.
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    return {**kept, **_FIXED, **marked(), "PATH": path}


@cache
def _program(search_path: str) -> str:
    needed = "FCAO needs git {}.{} or newer".format(*OLDEST_GIT)
    program = shutil.which("git", path=search_path)
    if program is None:
        raise UsageError(f"{needed}, and there is no git on PATH. Install it.")
    version = subprocess.run([program, "--version"], capture_output=True, text=True).stdout.strip()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise UsageError(f"{needed}, and {program} is {version or 'not working'}. Upgrade it.")
    return program
