"""How the token reaches its user, and no agent.

Agents can read every process's arguments, and most files. So no link with the token in it is printed: a click
would put it among a browser's arguments. A file beside the signing key, which no sandbox can read, holds it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fcao.files import write_atomically
from fcao.folders import keys_dir


@contextmanager
def entrance(url: str, token: str) -> Iterator[Path]:
    """A page that leads a browser in, for as long as the server runs."""
    keys_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    path, address = keys_dir() / f"ui-{url.rpartition(':')[2]}.html", f"{url}/?token={token}"
    page = f'<!doctype html>\n<meta http-equiv="refresh" content="0; url={address}">\n<title>FCAO</title>\n'
    write_atomically(path, page.encode(), durably=False)
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)
