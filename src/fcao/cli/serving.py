"""`fcao serve`."""

import sys
from pathlib import Path

import click

from fcao.cli.output import say, show, show_json

_A_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Listen there. Off loopback it needs TLS."
)
@click.option(
    "--port", type=click.IntRange(0, 65_535), default=8420, show_default=True, help="0 takes a free one."
)
@click.option("--url", metavar="URL", help="The address that callers use, if it is another.")
@click.option("--tls", type=(_A_FILE, _A_FILE), metavar="CERT KEY", help="Serve https, with these PEM files.")
@click.option(
    "--profile", type=_A_FILE, metavar="FILE", help="Use it in place of the repository's fcao.yaml."
)
@click.option(
    "--max-tasks", type=click.IntRange(1), default=2, show_default=True, help="Worlds that run at once."
)
@click.option("--json", "as_json", is_flag=True, help="Print the address and the token's file as JSON.")
def serve(
    host: str,
    port: int,
    url: str | None,
    tls: tuple[Path, Path] | None,
    profile: Path | None,
    max_tasks: int,
    as_json: bool,
) -> None:
    """Work goals for other agents and other FCAOs, over A2A.

    Callers need the token: that in FCAO_SERVE_TOKEN, or else one that is made and kept in a file.

    Example: fcao serve --port 8420
    """
    from fcao.extras import require_extra

    require_extra("a2a", "a2a")
    from fcao.serving.running import Address, run_server

    def announce(at: str, token_file: Path | None) -> None:
        if as_json:
            show_json({"url": at, "token_file": token_file and str(token_file)})
        else:
            show(f"Serving A2A at {at}")
        sys.stdout.flush()
        say(f"The token is in {token_file or 'FCAO_SERVE_TOKEN'}. Ctrl-C stops the server and its worlds.")

    run_server(Path.cwd(), profile, Address(host, port, url, tls), max_tasks, announce)
