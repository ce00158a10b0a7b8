"""`fcao bench`: FCAO beside three baselines."""

from pathlib import Path
from typing import Any

import click

from fcao.cli.output import confirm, has_a_person, say, show, show_json
from fcao.cli.parameters import A_PATH, json_option
from fcao.errors import UsageError
from fcao.extras import require_extra

_ARMS = click.Choice(["single", "coordinator", "verifier", "fcao"])
_SWEEPS = click.Choice(["delay", "size", "coupling", "mistakes"])
_CASES = click.Choice(list("ABCDEFGH"), case_sensitive=False)


@click.command()
@click.option("--case", "cases", type=_CASES, multiple=True, help="Only this case. Repeatable.")
@click.option("--arm", "arms", type=_ARMS, multiple=True, help="Only this arm. Repeatable.")
@click.option("--library", "libraries", type=A_PATH, multiple=True, metavar="DIR", help="A library's source.")
@click.option("--module", "modules", multiple=True, metavar="PATH", help="Blank this module of the library.")
@click.option("--workloads", type=A_PATH, metavar="FILE", help="What is known of the libraries.")
@click.option("--repeats", type=click.IntRange(1, 100), default=3, show_default=True, help="Runs of each.")
@click.option("--jobs", type=click.IntRange(1, 64), default=1, show_default=True, help="Runs at a time.")
@click.option("--scripted", is_flag=True, help="Use the scripted model, even with a provider set up.")
@click.option(
    "--delay", type=click.FloatRange(0.001, 600), metavar="SECONDS", help="The scripted model's turn."
)
@click.option("--sweep", "sweeps", type=_SWEEPS, multiple=True, help="Vary this, on case B. Repeatable.")
@click.option("--model", metavar="NAME", help="Use this model of your provider.")
@click.option("--max-tokens", type=click.IntRange(1), default=5_000_000, metavar="N", help="End a run there.")
@click.option("--yes", is_flag=True, help="Do not ask before spending on a real model.")
@click.option(
    "--from", "saved", type=A_PATH, multiple=True, metavar="FILE", help="Run nothing; show these runs."
)
@click.option(
    "-o", "--output", type=A_PATH, default="fcao-bench", metavar="DIR", help="For the JSON and charts."
)
@json_option
def bench(yes: bool, saved: tuple[Path, ...], output: Path, as_json: bool, **choices: Any) -> None:
    """Compare FCAO with OpenHarness alone, its coordinator, and its coordinator with a verifier.

    It uses your provider, after showing the expected cost, and else a scripted model.

    Example: fcao bench --scripted --case A --repeats 1
    """
    require_extra("bench", "matplotlib")
    # Imported late, so that other commands do not wait for them.
    from fcao.bench import session, tables

    def agree(cost: str) -> None:
        say(cost)
        if not yes and not (has_a_person() and confirm("Go on?")):
            raise UsageError("nothing was run. Agree with --yes, or spend nothing with --scripted")

    results = (
        session.combine(saved) if saved else session.measure(session.Choices(**choices), output, agree, say)
    )
    summary = session.publish(results, output)
    if as_json:
        show_json(summary)
    else:
        show(tables.report(summary))
    say(f"The figures and charts are in {output}")
