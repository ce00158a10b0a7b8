"""A throwaway repository and home, and the real `fcao` command in them, with nothing of the user's."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any


class Rig:
    def __init__(self, folder: Path, files: Mapping[str, str]) -> None:
        self.folder, self.root, self.notes = folder, folder / "repo", folder / "notes"
        for made in (self.root, self.notes, folder / "home", folder / "tmp"):
            made.mkdir(parents=True)
        self.environment = {
            "HOME": str(folder / "home"),
            "TMPDIR": str(folder / "tmp"),
            "PATH": os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"])),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        for name, text in files.items():
            (self.root / name).write_text(text)
        self.git("init", "--initial-branch=main")
        self.git("add", ".")
        self.git(
            "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid", "commit", "-mStart"
        )

    def git(self, *arguments: str) -> str:
        command = ["git", *arguments]
        done = subprocess.run(command, cwd=self.root, env=self.environment, check=True, capture_output=True)
        return done.stdout.decode().strip()

    def file(self, name: str, content: object) -> str:
        (self.folder / name).write_text(json.dumps(content))
        return str(self.folder / name)

    def start(self, *arguments: str, module: str = "fcao", **variables: str) -> subprocess.Popen[bytes]:
        with (self.folder / "out").open("wb") as out, (self.folder / "err").open("wb") as err:
            return subprocess.Popen(
                [sys.executable, "-m", module, *arguments],
                cwd=self.root,
                env=self.environment | variables,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )

    def fcao(self, *arguments: str) -> Any:
        """What it printed as JSON. Raises an error unless it exits 0."""
        if code := self.start(*arguments, "--json").wait(600):
            said = "".join((self.folder / name).read_text()[-1500:] for name in ("out", "err"))
            raise RuntimeError(f"`fcao {arguments[0]}` exited {code}: {said}")
        return json.loads((self.folder / "out").read_text())
