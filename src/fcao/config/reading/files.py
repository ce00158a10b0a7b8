"""From a path or a dict to a document."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path

from fcao.config.reading.document import Document, FileDocument, place_in_file
from fcao.config.reading.json_text import parse_json
from fcao.config.reading.tree import MAX_BYTES, TextError, position_after
from fcao.config.reading.wording import lookalike_near
from fcao.errors import UsageError


def open_source(source: Path | Mapping[str, object], kind: str) -> Document:
    """`kind` stands for the name of a source that is no file."""
    if isinstance(source, str | os.PathLike):
        return open_file(Path(source), str(source))
    return Document(kind, source)


def open_file(path: Path, name: str) -> FileDocument:
    try:
        text = _read_bytes(path, name).decode("utf-8-sig")
        parse = parse_json if path.suffix.lower() == ".json" else _parse_yaml
        return FileDocument(name, parse(text), text, path.absolute().parent)
    except UnicodeDecodeError as error:
        position = position_after(error.object[: error.start].decode())
        cause = "this is not UTF-8 text; save the file as UTF-8"
    except TextError as error:
        position, cause = error.position, f"{error}{lookalike_near(text, error.position[0])}"
    raise UsageError(f"{place_in_file(name, position)}: {cause}")


def _parse_yaml(text: str) -> object:
    # Imported late: it is slow to load, and many runs read no YAML.
    from fcao.config.reading.yaml_text import parse_yaml

    return parse_yaml(text)


def _read_bytes(path: Path, name: str) -> bytes:
    try:
        mode = path.stat().st_mode
        # A cloned repository can hold a link to a pipe or a device, and opening one may never return.
        if not stat.S_ISREG(mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "a pipe, socket or device"
            raise UsageError(f"{name}: this is {kind}; give a plain YAML or JSON file")
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{name}: cannot read the file: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise UsageError(f"{name}: the file is larger than the limit of {MAX_BYTES >> 20} MiB")
    return content
