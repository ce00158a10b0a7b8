"""`fcao report` and `fcao ui`: a world as a page."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from fcao.cli.output import say, show
from fcao.cli.parameters import A_PATH, here, ledger_here, world_argument
from fcao.cli.waiting import waiting
from fcao.errors import UsageError
from fcao.state_directory.public_directory import publish_file


@click.command()
@world_argument
@click.option("-o", "--output", type=A_PATH, metavar="FILE", help="Write it here; - is standard output.")
def report(world: str | None, output: Path | None) -> None:
    """Write a run as one HTML page, which needs no network.

    It goes to .fcao/reports/ unless you name a file.

    Example: fcao report -o report.html
    """
    from fcao.web.report import report_of

    with ledger_here() as ledger, waiting("Writing the report"):
        world_id = ledger.find(world)
        page = report_of(here(), ledger, world_id).encode(errors="backslashreplace")
    if str(output) == "-":
        sys.stdout.buffer.write(page)
        return
    state_dir = None
    if output is None:
        state_dir = here().make_state_dir()
        output = state_dir / "reports" / f"{world_id}.html"
        output.parent.mkdir(exist_ok=True)
    try:
        output.write_bytes(page)
        if state_dir:
            output = publish_file(state_dir, output)
    except OSError as error:
        raise UsageError(f"{output}: cannot write the report: {error.strerror}") from None
    show(str(output))


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="By default, a free one.")
@click.option("--open", "opens", is_flag=True, help="Open it in your browser.")
def ui(port: int, opens: bool) -> None:
    """Follow and answer this repository's runs in a browser.

    Only this machine can reach the page, and only with its token.

    Example: fcao ui --open
    """
    from fcao import listening
    from fcao.web.entrance import entrance
    from fcao.web.server import app_for

    token = listening.new_token()
    app = app_for(here(), token)
    with listening.bind(listening.LOOPBACK, port) as listener:
        url = listening.url_of(listener)
        with entrance(url, token) as door, suppress(KeyboardInterrupt):
            # What is not a terminal may be a log, and agents can read those.
            secret = f"the token {token}" if sys.stdout.isatty() else "the token in that file"
            show(f"Open {door.as_uri()}\nor go to {url} and give {secret}")
            say("Ctrl-C ends the page. Runs go on without it.")
            if opens:
                click.launch(str(door))
            listening.serve(app, listener)
