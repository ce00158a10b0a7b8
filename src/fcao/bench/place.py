"""A new home folder and repository, and an environment that holds nothing of the user's but the PATH."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(sys.executable).parent
_IDENTITY = "[user]\nname = Benchmark\nemail = benchmark@example.invalid\n"


@dataclass(frozen=True)
class Place:
    folder: Path
    key: str = "dummy"

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def repository(self) -> Path:
        return self.folder / "repository"

    @property
    def environment(self) -> dict[str, str]:
        return {
            "HOME": str(self.home),
            "PATH": os.pathsep.join([str(PROGRAMS), os.environ.get("PATH", os.defpath)]),
            "LANG": "C.UTF-8",
            "TERM": "dumb",
            "OPENAI_API_KEY": self.key,
            "ANTHROPIC_API_KEY": self.key,
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def furnish(self, files: Mapping[str, bytes], api_format: str, base_url: str, model: str) -> None:
        """OpenHarness's workers inherit no flags, so its settings name the model. FCAO reads them too."""
        settings = {"api_format": api_format, "base_url": base_url, "model": model, "timeout": 600}
        # OpenHarness runs commands in a login shell, which would otherwise lose the PATH.
        profile = f"export PATH={shlex.quote(self.environment['PATH'])}\n"
        at_home = {
            ".openharness/settings.json": json.dumps(settings),
            ".bash_profile": profile,
            ".gitconfig": _IDENTITY,
        }
        write_files(self.home, {path: text.encode() for path, text in at_home.items()})
        write_files(self.repository, files)
        for arguments in (["init", "-q"], ["add", "--force", "."], ["commit", "-qm", "Start"]):
            self.git(*arguments)

    def git(self, *arguments: str) -> None:
        subprocess.run(["git", *arguments], cwd=self.repository, env=self.environment, check=True)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
