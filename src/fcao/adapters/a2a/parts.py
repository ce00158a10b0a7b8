"""Files as the parts of a message or an artifact, and back."""

from collections.abc import Iterable

from a2a.types import Part

from fcao.adapters.a2a.files import File, checked_path, require_room
from fcao.adapters.a2a.terms import plain
from fcao.adapters.fields import shown
from fcao.errors import UsageError

TEXT = "text/plain"
BINARY = "application/octet-stream"


def is_text(content: bytes) -> bool:
    return b"\0" not in content and content.decode(errors="replace").encode() == content


def part_of(path: str, file: File) -> Part:
    metadata = {"link": True} if file.is_link else {"executable": bool(file.executable)}
    media_type = TEXT if is_text(file.content) else BINARY
    return Part(raw=file.content, filename=path, media_type=media_type, metadata=metadata)


def content_of(part: Part) -> bytes:
    return part.raw if part.HasField("raw") else part.text.encode()


def files_in(parts: Iterable[Part], name: str = "") -> dict[str, File]:
    """A file's chunks follow one another. Bytes with no filename take `name`. Raises `UsageError`."""
    chunks: dict[str, list[Part]] = {}
    for part in parts:
        if part.HasField("url"):
            raise UsageError(f"{shown(part.filename or part.url)} is given as an address, not as bytes")
        if part.HasField("raw") or (part.filename and part.HasField("text")):
            name = part.filename or name
            if not name:
                raise UsageError("a file has no `filename`")
            chunks.setdefault(checked_path(name), []).append(part)
    files = {path: _joined(pieces) for path, pieces in chunks.items()}
    require_room(len(files), sum(len(file.content) for file in files.values()))
    return files


def _joined(chunks: list[Part]) -> File:
    said = plain(chunks[0].metadata)
    executable = said["executable"] is True if "executable" in said else None
    return File(b"".join(map(content_of, chunks)), executable, said.get("link") is True)


def text_in(parts: Iterable[Part], between: str = "\n") -> str:
    return between.join(part.text for part in parts if part.HasField("text") and not part.filename)
