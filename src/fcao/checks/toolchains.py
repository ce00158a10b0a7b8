"""Giving a Go or Rust tree its downloaded dependencies: the user's where they suffice, or private ones."""

import asyncio
import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec import Struct

from fcao.checks.ecosystem import Attachment, Provision, Recipe
from fcao.checks.files import digest, has_file, parse_toml, read_text
from fcao.sandbox import Finished, Sandboxes
from fcao.sandbox.environment import from_user


class Toolchain(Struct, frozen=True):
    program: str
    manifest: str
    declared: Callable[[Path], object]
    settings: tuple[str, ...]
    """The user's variables that change how it builds."""
    store: str
    """The variable that names the folder of downloads."""
    build_cache: str | None
    """The variable that names a cache which is safe to keep from tree to tree."""
    read_only: dict[str, str]
    """Variables that keep it from trying to write to the folder of downloads."""
    probe: str
    """Prints the version, and succeeds if nothing needs downloading. It changes no file of the tree."""
    fetch: str
    advice: str


def _go_modules(root: Path) -> object:
    return [read_text(root, name).split() for name in ("go.mod", "go.sum", "go.work")]


def _crates(root: Path) -> object:
    names = [
        str(path.relative_to(root))
        for pattern in ("", "*/", "*/*/")
        for path in root.glob(f"{pattern}Cargo.toml")
    ]
    manifests = {name: parse_toml(read_text(root, name)) for name in names if not name.startswith("target/")}
    tables = {
        name: {key: value for key, value in manifest.items() if key != "package"}
        for name, manifest in manifests.items()
    }
    return tables, read_text(root, "Cargo.lock")


GO = Toolchain(
    program="go",
    manifest="go.mod",
    declared=_go_modules,
    settings=("GOMODCACHE", "GOFLAGS", "GOTOOLCHAIN", "CGO_ENABLED"),
    store="GOMODCACHE",
    build_cache="GOCACHE",
    read_only={},
    probe="""go version && ! GOPROXY=off go list -deps -test ./... 2>&1 >/dev/null |
        grep -qE 'GOPROXY=off|go: downloading|module cache'""",
    fetch='GOFLAGS="$GOFLAGS -modcacherw" go mod download all',
    advice='To add a Go dependency, first run `export GOMODCACHE="$TMPDIR/go" GOFLAGS=-modcacherw`.',
)
RUST = Toolchain(
    program="cargo",
    manifest="Cargo.toml",
    declared=_crates,
    settings=("RUSTFLAGS",),
    store="CARGO_HOME",
    # Cargo judges by file times, so trees that shared `target` could run one another's code.
    build_cache=None,
    read_only={"CARGO_NET_OFFLINE": "true"},
    probe="""cargo -V; exec >/dev/null 2>&1; cp -P Cargo.lock "$TMPDIR"
        cargo tree --offline --workspace; found=$?
        rm -f Cargo.lock; mv "$TMPDIR/Cargo.lock" .; exit $found""",
    fetch="""mkdir "$CARGO_HOME"; cp "${USERS_STORE:-$HOME/.cargo}/config.toml" "$CARGO_HOME" 2>/dev/null
        cargo fetch""",
    advice='To add a crate, first run `export CARGO_HOME="$TMPDIR/cargo" CARGO_NET_OFFLINE=false`.',
)


class ToolchainProvider:
    def __init__(self, toolchain: Toolchain, sandboxes: Sandboxes, path: str) -> None:
        self._toolchain = toolchain
        self._sandboxes = sandboxes
        self._path = path
        self._settings = from_user(toolchain.settings)
        self._probes: dict[str, Finished] = {}

    async def plan(self, tree: Path, cache: Path) -> list[Provision]:
        toolchain = self._toolchain
        if not has_file(tree, toolchain.manifest) or not shutil.which(toolchain.program, path=self._path):
            return []
        key = digest(await asyncio.to_thread(toolchain.declared, tree))
        if key not in self._probes:
            async with self._sandboxes.open(tree, env=self._settings | {"PATH": self._path}) as sandbox:
                self._probes[key] = await sandbox.run(["/bin/sh", "-c", toolchain.probe], timeout=120)
        probe = self._probes[key]
        recipe = Recipe(digest(key, probe.output), toolchain.fetch, self._seed)
        suffices = probe.exit_code == 0
        return [Provision(recipe, not suffices, suffices, partial(self._attach, recipe.key, cache))]

    def _seed(self, copy: Path) -> dict[str, str]:
        store = self._toolchain.store
        return self._settings | {store: str(copy / f".fcao-{store}"), "USERS_STORE": os.getenv(store, "")}

    async def _attach(self, identity: str, cache: Path, private: Path | None) -> Attachment:
        toolchain = self._toolchain
        variables = self._settings | toolchain.read_only
        if private and (store := private / f".fcao-{toolchain.store}").is_dir():
            variables[toolchain.store] = str(store)
        if toolchain.build_cache:
            variables[toolchain.build_cache] = str(cache)
        writable = (cache,) if toolchain.build_cache else ()
        return Attachment(identity, variables=variables, writable=writable, advice=toolchain.advice)
