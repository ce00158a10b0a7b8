"""`fcao export`: a world in another system's format."""

from pathlib import Path

import click

from fcao.cli.output import show, show_json
from fcao.cli.parameters import A_PATH, here, json_option, ledger_here, world_argument
from fcao.cli.waiting import waiting

_RECORDS = {"ctcl": "events", "sedb": "entities", "otel": "spans"}


@click.command()
@world_argument
@click.option("--format", "form", type=click.Choice(list(_RECORDS)), required=True, help="Whose format.")
@click.option("-o", "--output", type=A_PATH, metavar="DIR", help="Write the files to this folder.")
@click.option("--endpoint", metavar="URL", help="Send the trace to this OTLP/HTTP collector.")
@json_option
def export(world: str | None, form: str, output: Path | None, endpoint: str | None, as_json: bool) -> None:
    """Export a run as CTCL-ITR events, SEDB entities or an OpenTelemetry trace.

    Example: fcao export --format otel -o out
    """
    from fcao.exports import exporting

    with waiting("Exporting"), ledger_here() as ledger:
        done = exporting.export(here(), ledger, ledger.find(world), form, output, endpoint)
    if as_json:
        show_json(done)
    else:
        places = [*done.files, *(["the endpoint"] if endpoint else [])]
        show("\n  ".join([f"Exported {done.records:,} {_RECORDS[form]} of {done.world_id} to", *places]))
