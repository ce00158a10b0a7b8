"""Shell completion: the script for a shell, and the ids that the ledger here can offer."""

import re
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path

import click

from fcao.errors import FcaoError
from fcao.ledger.store import Ledger
from fcao.workspace.checkout import Checkout

Completer = Callable[[click.Context, click.Parameter, str], list[str]]
# A shell puts an offer on the command line as it is, and agents choose the ids of their subtasks.
_HARMLESS = re.compile(r"\w[\w./+-]*")


def offering(*words: str) -> Completer:
    return lambda context, parameter, typed: _starting_with(typed, words)


def known_agents(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    """Those that need no profile."""
    from fcao.config.presets import PRESETS

    return _starting_with(typed, ("openharness", "human", *PRESETS))


def _from_ledger(read: Callable[[Ledger], Iterable[str]]) -> Completer:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        with suppress(FcaoError, OSError, sqlite3.Error):  # noqa: SIM117
            with closing(Ledger.existing(Checkout.find(Path.cwd()).state_dir)) as ledger:
                return _starting_with(typed, read(ledger))
        return []

    return complete


def _starting_with(typed: str, words: Iterable[str]) -> list[str]:
    return [str(word) for word in words if word.startswith(typed) and _HARMLESS.fullmatch(word)]


world_ids = _from_ledger(Ledger.world_ids)
task_ids = _from_ledger(lambda ledger: ledger.journal(ledger.find(None)).state.tasks)
agent_names = _from_ledger(
    lambda ledger: (one.ephemeral_name for one in ledger.journal(ledger.find(None)).state.agents.values())
)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that makes Tab complete commands and ids.

    Example: eval "$(fcao completion bash)"
    """
    from click.shell_completion import shell_complete

    root = click.get_current_context().find_root().command
    shell_complete(root, {}, "fcao", "_FCAO_COMPLETE", f"{shell}_source")
