"""The `fcao` command: its subcommands, and how errors become exit codes."""

import atexit
import gc
import sqlite3
import sys

import click

from fcao.cli import (
    benching,
    certifying,
    clustering,
    completing,
    connecting,
    exporting,
    measuring,
    reading,
    serving,
    signals,
    steering,
    upkeep,
    viewing,
    working,
)
from fcao.cli.output import say
from fcao.cli.streams import guard_standard_streams
from fcao.core.commands import RefusalError
from fcao.errors import FcaoError, UsageError
from fcao.ledger.database import explained
from fcao.ledger.store import LEDGER_FILE

_SECTIONS: dict[str, list[click.Command]] = {
    "Start": [working.demo, upkeep.doctor, working.run, working.plan],
    "Look": [
        reading.status,
        viewing.report,
        viewing.ui,
        reading.diff,
        reading.list_worlds,
        reading.why,
        reading.log,
        measuring.metrics,
        exporting.export,
    ],
    "Answer and steer": [
        working.resume,
        steering.approve,
        steering.reject,
        steering.stop,
        steering.send,
        steering.reopen,
        steering.revoke,
    ],
    "Take the result": [working.merge, certifying.pr, certifying.verify, reading.replay],
    "Connect": [connecting.plugin, connecting.mcp, serving.serve, clustering.worker],
    "Upkeep": [upkeep.init, upkeep.trust, upkeep.clean, upkeep.schema, benching.bench, completing.completion],
}


class _InSections(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, commands in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(f"{one.name:10}", one.get_short_help_str(200)) for one in commands])


@click.group(
    cls=_InSections,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="One run is called a world. WORLD is its id, or the start of that, and defaults to the latest.",
)
@click.version_option(package_name="fcao-openharness")
def fcao() -> None:
    """Coding agents work your goal. FCAO checks the result itself, and delivers a certified branch.

    Try it with no key: fcao demo
    """


def main() -> None:
    # Most objects here are modules or a world's state, which stay. Looking through them often frees nothing.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    output, exit_code = guard_standard_streams(), None
    try:
        _run_command()
    except SystemExit as system_exit:
        exit_code = system_exit.code
    if not sys.stdout.closed:
        sys.stdout.flush()
    sys.exit(exit_code or int(output is not None and output.has_failed))


def _run_command() -> None:
    try:
        with signals.stops.handled():
            fcao(prog_name="fcao", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except (UsageError, RefusalError) as error:
        say(f"fcao: {error}")
        sys.exit(2)
    except (FcaoError, OSError) as error:
        say(f"fcao: {error}")
        sys.exit(1)
    except sqlite3.Error as error:
        say(f"fcao: .fcao/{LEDGER_FILE}: {explained(error)}")
        sys.exit(1)
