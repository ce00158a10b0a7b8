"""Arguments and options that several commands share, and the world that they name."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click

from fcao.cli.completing import world_ids
from fcao.ledger.store import Ledger
from fcao.workspace.checkout import Checkout

A_PATH = click.Path(path_type=Path, readable=False)

world_argument = click.argument("world", required=False, shell_complete=world_ids)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON alone on standard output.")
profile_option = click.option(
    "--profile", type=A_PATH, metavar="FILE", help="Use this in place of fcao.yaml."
)
budget_option = click.option("--budget", metavar="USD", help="Stop once this much money is spent.")
max_tokens_option = click.option("--max-tokens", metavar="N", help="Stop once this many tokens are spent.")
deadline_option = click.option("--deadline", metavar="TIME", help="Stop after this long, such as 20m.")


def here() -> Checkout:
    return Checkout.find(Path.cwd())


@contextmanager
def ledger_here() -> Iterator[Ledger]:
    with closing(Ledger.existing(here().state_dir)) as ledger:
        yield ledger
