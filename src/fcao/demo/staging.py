"""Lays out the sample repository, and serves the scripted model while the demo runs."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fcao.config.profile import DEFAULT_BUDGET, AgentConfig, ApiFormat, Profile
from fcao.core.identity import Role
from fcao.core.policy import Budget
from fcao.demo import SCRIPTED, project, script
from fcao.errors import UsageError
from fcao.runtime.options import RunOptions
from fcao.testing.model_server import ScriptedModel
from fcao.workspace.git import Git

_KEY_NAME = "FCAO_DEMO_KEY"


@contextmanager
def staged(folder: Path | None) -> Iterator[RunOptions]:
    """The options of a run that uses none of the user's settings, keys or providers."""
    root = _make_repository(folder or Path(tempfile.mkdtemp(prefix="fcao-demo-")))
    os.environ[_KEY_NAME] = "dummy"
    os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"
    # The sample's tests need some Python, and the one that runs FCAO is sure to be there.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    with ScriptedModel(script.answer) as model:
        agent = AgentConfig(
            model=SCRIPTED, api_format=ApiFormat.OPENAI, base_url=model.base_url, api_key_env=_KEY_NAME
        )
        profile = Profile(
            world_id="scripted-demo",
            budget=Budget(deadline_ms=DEFAULT_BUDGET.deadline_ms),
            agents={"scripted": agent},
            roles=dict.fromkeys((Role.PRIMARY, Role.WORKER), "scripted"),
        )
        yield RunOptions(path=root, goal=script.GOAL, profile=profile)


def _make_repository(folder: Path) -> Path:
    root = folder.resolve()
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise UsageError(f"{folder}: the demo needs a new or empty folder, so that it overwrites nothing")
    for name, text in project.FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    git = Git.of_user(root).configured({"user.name": "FCAO demo", "user.email": "demo@fcao.invalid"})
    git.run("init", "--quiet", "--initial-branch=main")
    git.run("add", "--all", "--force")
    git.run("commit", "--quiet", "--message=Start the blog's helpers")
    return root
