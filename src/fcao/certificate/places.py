"""Where a repository's certificates lie."""

from pathlib import Path

from fcao.state_directory.layout import get_usable_path

FOLDER = "certificates"
PUBLIC_KEY_FILE = "public-key.pem"


def certificate_path(state_dir: Path, world_id: str, number: int) -> Path:
    """Return the copy that users read, which is therefore the one to audit."""
    return get_usable_path(state_dir, get_stored_certificate_path(state_dir, world_id, number))


def get_stored_certificate_path(state_dir: Path, world_id: str, number: int) -> Path:
    """`number` counts the world's certificates from 1. No world's id holds an `@`."""
    return state_dir / FOLDER / (f"{world_id}.json" if number == 1 else f"{world_id}@{number}.json")


def certificates_by_world(state_dir: Path) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for path in sorted(get_usable_path(state_dir, state_dir / FOLDER).glob("*.json")):
        found.setdefault(path.stem.partition("@")[0], []).append(path)
    return found
