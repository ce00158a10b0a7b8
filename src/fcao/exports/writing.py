"""Writes an export's files, so that a failure leaves none of them half written."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from fcao.errors import UsageError


def json_line(value: object) -> bytes:
    """In ASCII, since some readers also split lines on U+0085, U+2028 and U+2029."""
    return json.dumps(value, separators=(",", ":"), sort_keys=True, allow_nan=False).encode()


def present(**values: object) -> dict[str, object]:
    """What is not known, or does not apply, is left out."""
    return {name: value for name, value in values.items() if value not in (None, "", (), [], {})}


@contextmanager
def drafting(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """A folder to write those files in. They move to `folder` once all are whole."""
    _require_room(folder, names)
    made = [one for one in (folder, *folder.parents) if not one.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".fcao-export-") as draft:
            yield Path(draft)
            for name in names:
                os.replace(Path(draft, name), folder / name)
    except BaseException:
        with suppress(OSError):
            for one in made:
                one.rmdir()
        raise


def _require_room(folder: Path, names: Sequence[str]) -> None:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"-o {folder}: this is a file; give a folder")
    for name in names:
        if (folder / name).is_dir():
            raise UsageError(f"{folder / name}: a folder is in the way of this file")
