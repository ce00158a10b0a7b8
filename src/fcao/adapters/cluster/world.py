"""What workers get of a world. All else stays on the driver's machine."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from fcao.adapters.cluster.messages import WorldParcel
from fcao.config.cluster import can_travel
from fcao.config.profile import Profile
from fcao.core.artifact import Revision
from fcao.core.rules.wording import listed
from fcao.errors import UsageError
from fcao.workspace.copies import Copies
from fcao.workspace.git import split_fields
from fcao.workspace.repository import SUBMODULE, Repository
from fcao.workspace.user_repository import UserRepository

_MOST_TAGS = 20


def world_parcel(profile: Profile, root: Path, base: Revision | None) -> WorldParcel:
    assert profile.cluster is not None
    copies = {name: (root / name).read_bytes() for name in sorted(Copies(root, profile.cluster.send).files())}
    for_workers = Profile(
        agents={name: agent for name, agent in profile.agents.items() if can_travel(agent)},
        workspace=replace(profile.workspace, copy=tuple(copies)),
        sandbox=profile.sandbox,
        callers=profile.callers,
        cluster=replace(profile.cluster, address="", git="", tls_ca=None, tls_cert=None, tls_key=None),
        stall_after_ms=profile.stall_after_ms,
        usd_budget_is_users=profile.usd_budget_is_users,
    )
    programs = tuple(name for name in copies if os.access(root / name, os.X_OK))
    from_home = [f"~/{root.relative_to(Path.home())}"] if Path.home() in root.parents else []
    return WorldParcel(
        profile=for_workers,
        origins=(str(root), *from_home),
        base=base,
        copies=copies,
        programs=programs,
        exclude_rules=_read_exclude_rules(root) if base else b"",
    )


def _read_exclude_rules(root: Path) -> bytes:
    """Return the global excludes followed by `info/exclude`, which takes precedence."""
    user = UserRepository(root)
    default_file = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
    files = [root / os.path.expanduser(user.settings().get("core.excludesfile") or default_file)]
    if (root / ".git").exists():
        files.append(user.layout.common_dir / "info/exclude")
    return b"".join(file.read_bytes() + b"\n" for file in files if file.is_file())


def kept_here(profile: Profile) -> list[str]:
    """The files that work trees get on this machine, and not on workers."""
    assert profile.cluster is not None
    copied = set(map(os.path.normpath, profile.workspace.copy))
    if strays := set(profile.cluster.send) - copied:
        raise UsageError(f"cluster.send names {listed(sorted(strays))}, which workspace.copy does not")
    return sorted(copied - set(profile.cluster.send))


def require_portable(repository: Repository, base: Revision) -> None:
    search = ("grep", "-lzE", r"^[^#]*[[:space:]]filter=", base.tree, "--", ":(glob)**/.gitattributes")
    if found := split_fields(repository.git.run(*search, ok=(0, 1))):
        raise UsageError(
            f"{found[0].partition(':')[2]} names a git filter, such as LFS. Workers have none of your "
            "filters, so they would see other files than you do; run this project without `cluster`"
        )


def submodule_commits(repository: Repository, commit: str) -> Iterator[str]:
    """Those that the user has checked out. A worker fills a submodule whose commit it has."""
    for change in repository.changes(repository.empty_tree, commit):
        is_link = change.new_mode == SUBMODULE
        if is_link and repository.git.attempt("cat-file", "-e", change.new_id).returncode == 0:
            yield change.new_id
            yield from submodule_commits(repository, change.new_id)


def latest_tags(repository: Repository, base: Revision, cuts: tuple[str, ...]) -> dict[str, str]:
    """For builds that ask `git describe`. A tag off the base's history would take other work with it."""
    within = "--points-at" if base.commit in cuts else "--merged"
    options = (f"{within}={base.commit}", "--sort=-creatordate", f"--count={_MOST_TAGS}")
    form = "--format=%(refname:lstrip=1) %(objectname)"
    lines = repository.git.line("for-each-ref", *options, form, "refs/tags").splitlines()
    return dict(line.split(" ") for line in lines)
