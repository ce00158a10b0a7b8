"""The commands for set-up and upkeep."""

from pathlib import Path

import click

from fcao.cli.output import show, show_json
from fcao.cli.parameters import (
    here,
    json_option,
    ledger_here,
    profile_option,
    world_argument,
)
from fcao.cli.waiting import waiting


@click.command()
@click.option("--force", is_flag=True, help="Replace an existing fcao.yaml.")
@json_option
def init(force: bool, as_json: bool) -> None:
    """Write a starter fcao.yaml, with the checks that FCAO finds.

    Example: fcao init
    """
    from fcao.checks.discovery import find_checks
    from fcao.config.starter import write_starter

    checks = find_checks(here().root)
    path = write_starter(here().root, checks, force)
    if as_json:
        show_json({"path": str(path), "checks": {check.name: check.command for check in checks}})
    else:
        found = ", ".join(f"`{check.command}`" for check in checks) or "none; name yours in the file"
        show(f"Wrote {path}. Checks found: {found}")


@click.command()
@json_option
def trust(as_json: bool) -> None:
    """Trust the repository's fcao.yaml as it is now.

    That allows the programs, hosts and files to copy that it names.

    Example: fcao trust
    """
    from fcao.config import trust as trusting

    account = trusting.trust(here().root)
    show_json({"account": account}) if as_json else show(account)


@click.command()
@click.option(
    "--carrier", is_flag=True, help="Probe the installed OpenHarness instead, with a scripted model."
)
@profile_option
@json_option
def doctor(carrier: bool, profile: Path | None, as_json: bool) -> None:
    """Try git, the provider, the checks and confinement. Exits 1 if one needs mending.

    Example: fcao doctor
    """
    if carrier and profile:
        raise click.UsageError("--carrier uses none of your settings, so it takes no --profile")
    if carrier:
        from fcao.cli.carrier import examine_carrier

        raise SystemExit(0 if examine_carrier(as_json) else 1)

    from fcao.runtime.doctor import examine

    with waiting("Trying the set-up"):
        findings = list(examine(here(), profile))
    healthy = all(finding.ok for finding in findings)
    if as_json:
        show_json({"ok": healthy, "findings": findings})
    else:
        show("\n".join(f"{'ok  ' if one.ok else 'MEND'}  {one.subject:11}  {one.detail}" for one in findings))
    raise SystemExit(0 if healthy else 1)


@click.command()
@world_argument
@json_option
def clean(world: str | None, as_json: bool) -> None:
    """Free the space of finished runs. Branches, certificates and the ledger stay.

    With a WORLD's whole id, its work is removed even if it was never delivered.

    Example: fcao clean
    """
    from fcao.runtime import cleaning

    with waiting("Removing"), ledger_here() as ledger:
        results = list(cleaning.clean(here(), ledger, world))
        environments = world is None and cleaning.clean_environments(here(), ledger)
    lines = [
        f"Removed the private files of {one.world_id}."
        if one.removed
        else f"Kept {one.world_id}: {one.kept_because}."
        for one in results
    ] + ["Removed the private environments."] * environments
    if as_json:
        show_json({"worlds": results, "environments_removed": environments})
    else:
        show("\n".join(lines) or "There is nothing to remove.")
    if world and not all(one.removed for one in results):
        raise SystemExit(1)


@click.command()
@click.argument("name")
@click.option("--json", is_flag=True, expose_value=False, hidden=True)
def schema(name: str) -> None:
    """Print a JSON Schema.

    NAME is profile, plan, lcc, agent-identity, task-node, delegation-contract, closure-certificate,
    event-receipt, execution-request or outcome.

    Example: fcao schema plan
    """
    from fcao.schemas import schema_named

    show_json(schema_named(name))
