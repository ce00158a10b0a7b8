"""Code whose history is not whole, as in a shallow clone.

No repository accepts a push of such commits, so they travel inside a parcel, as a git pack.
"""

from collections.abc import Iterable, Mapping

from fcao.workspace.repository import Repository

_PIECE_BYTES = 32 * 2**20
"""Hosts refuse large files."""
_PREFIX = "pack-"


def cuts_in(repository: Repository, commits: Iterable[str]) -> tuple[str, ...]:
    """The commits behind which this repository lacks history, or some files of it."""
    file, git = repository.git_dir / "shallow", repository.git
    shallow = set(file.read_text().split()) if file.exists() else set()
    cuts = set()
    for commit in commits:
        if git.attempt("rev-list", "--quiet", "--objects", commit, "--").returncode:
            cuts.add(commit)
        elif shallow:
            cuts |= shallow.intersection(git.line("rev-list", "--max-parents=0", commit, "--").split())
    return tuple(sorted(cuts))


def enclose(
    repository: Repository, objects: Iterable[str], *, known: str | None = None, cuts: Iterable[str] = ()
) -> dict[str, bytes]:
    """A parcel's files, with all that the objects need but the commit `known` and what lies behind `cuts`."""
    lines = [*(f"--shallow {cut}" for cut in cuts), *objects, *([f"^{known}"] if known else [])]
    wanted = "".join(f"{line}\n" for line in lines).encode()
    pack = repository.git.run("pack-objects", "--quiet", "--revs", "--stdout", stdin=wanted)
    starts = enumerate(range(0, len(pack), _PIECE_BYTES))
    return {f"{_PREFIX}{number:06}": pack[start : start + _PIECE_BYTES] for number, start in starts}


def take_out(repository: Repository, parcel: str) -> None:
    git = repository.git
    names = git.line("ls-tree", "-z", "--name-only", parcel).split("\0")
    if pieces := [git.run("cat-file", "blob", f"{parcel}:{n}") for n in names if n.startswith(_PREFIX)]:
        git.run("index-pack", "--stdin", stdin=b"".join(pieces))


def make_shallow(repository: Repository, cuts: Iterable[str], tags: Mapping[str, str]) -> None:
    (repository.git_dir / "shallow").write_text("".join(f"{cut}\n" for cut in cuts))
    for name, target in tags.items():
        repository.git.run("update-ref", f"refs/{name}", target)
