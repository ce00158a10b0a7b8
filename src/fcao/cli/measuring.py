"""`fcao metrics`: where a world's time, tokens and money went."""

import click

from fcao.cli.output import show, show_json
from fcao.cli.parameters import json_option, ledger_here, world_argument
from fcao.cli.waiting import waiting


@click.command()
@world_argument
@json_option
def metrics(world: str | None, as_json: bool) -> None:
    """Show where a run's time, tokens and money went.

    Example: fcao metrics --json
    """
    # Imported late, so that other commands do not wait for them.
    from fcao.core.metrics import measure
    from fcao.telling.telemetry_lines import lines

    with waiting("Measuring"), ledger_here() as ledger:
        world_id = ledger.find(world)
        # Loading it first gives a damaged ledger its own message.
        ledger.journal(world_id)
        telemetry = measure((link.receipt.at_ms, link.receipt.data) for link in ledger.links(world_id))
    if as_json:
        show_json(telemetry)
    else:
        show("\n".join(lines(telemetry)))
