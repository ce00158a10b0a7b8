"""Runs `gh` and git with the user's own logins, which no agent or check gets."""

import os
import subprocess
from pathlib import Path

# These would aim git at another repository, or make gh colour its JSON or print its requests.
_MISLEADING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG")
_QUIET = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1"}
Done = subprocess.CompletedProcess[bytes]


def run(root: Path, *command: str, stdin: bytes = b"", seconds: float) -> Done:
    environment = {name: value for name, value in os.environ.items() if name not in _MISLEADING} | _QUIET
    try:
        return subprocess.run(
            command, cwd=root, env=environment, input=stdin, capture_output=True, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        return Done(command, 1, b"", f"it timed out after {seconds:g} s".encode())


def complaint(done: Done) -> str:
    return done.stderr.decode(errors="replace").strip()[-1000:]
