"""The commands that take a certificate to other people: `verify` and `pr`."""

from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click
from click.core import ParameterSource

from fcao.cli.output import confirm, has_a_person, say, show, show_json
from fcao.cli.parameters import A_PATH, here, json_option, ledger_here, profile_option, world_argument
from fcao.cli.waiting import waiting
from fcao.errors import FcaoError, UsageError
from fcao.text import one_line

if TYPE_CHECKING:
    from fcao.cli.following import Following


@click.command()
@click.argument("certificate", type=A_PATH)
@click.option(
    "--key", "keys", multiple=True, type=A_PATH, metavar="FILE", help="Accept only this signer. Repeatable."
)
@click.option("--any-signer", is_flag=True, help="Accept a signer that is neither you nor given by --key.")
@click.option("--for", "revision", metavar="REF", help="Accept it only if it is about this commit's tree.")
@click.option("--rerun", "run_again", is_flag=True, help="Run its checks again, confined, on a clean copy.")
@profile_option
@json_option
def verify(
    certificate: Path,
    keys: tuple[Path, ...],
    any_signer: bool,
    revision: str | None,
    run_again: bool,
    profile: Path | None,
    as_json: bool,
) -> None:
    """Check a certificate, offline. Exits 1 if it was changed, is invalid, or has an unknown signer.

    The signer's public key is .fcao/certificates/public-key.pem in their checkout.

    Example: fcao verify certificate.json --key public-key.pem --rerun
    """
    from fcao.cli.verdict import as_data, as_lines, what_differs
    from fcao.runtime.verifying import Signer, UnknownSignerError
    from fcao.runtime.verifying import verify as check

    try:
        verified = check(certificate, keys, here(), revision, any_signer=any_signer)
    except FcaoError as error:
        if as_json and not isinstance(error, UsageError):
            details = {}
            if isinstance(error, UnknownSignerError):
                details = {"signer": Signer.UNKNOWN.value, "key_id": error.key_id}
            show_json({"valid": False, "reason": str(error), **details})
        raise
    reruns = None
    if run_again:
        from fcao.runtime.rerunning import rerun

        with waiting("Running the checks again"):
            reruns = rerun(verified, here(), profile, lambda notice: say(one_line(notice, 300)))
    if as_json:
        show_json(as_data(verified, reruns))
    else:
        show("\n".join(as_lines(verified, reruns)))
    if reason := what_differs(reruns):
        raise FcaoError(reason)


@click.command()
@world_argument
@click.option("--remote", metavar="NAME", help="Push here. The default is git's own, or origin.")
@click.option("--base", metavar="BRANCH", help="The branch that the pull request is to be merged into.")
@click.option("--publish-uncommitted", is_flag=True, help="Allow pushing your uncommitted work in the base.")
@click.option("--follow", is_flag=True, help="Answer its failed CI jobs and its reviews, until it is green.")
@click.option("--rounds", default=5, type=click.IntRange(0), metavar="N", help="Answer so often at most (5).")
@click.option("--every", default="30s", metavar="TIME", help="Look at the pull request this often (30s).")
@click.option("--linger", metavar="TIME", help="Once CI has ended, wait this long for comments.")
@click.option("--ci-timeout", default="2h", metavar="TIME", help="Wait this long for a commit's CI (2h).")
@click.option("--dismiss", is_flag=True, help="First drop what the round that is stuck asks.")
@json_option
def pr(
    world: str | None,
    remote: str | None,
    base: str | None,
    publish_uncommitted: bool,
    follow: bool,
    as_json: bool,
    **following: Unpack["Following"],
) -> None:
    """Push a closed world's branch, and open a pull request that sums up its certificate. Needs gh.

    Example: fcao pr --follow --linger 2h
    """
    from fcao.forge.publishing import PublishOptions, publish

    def consents(warning: str) -> bool:
        return publish_uncommitted or (has_a_person() and confirm(f"{warning}\nPublish it?"))

    options = PublishOptions(remote, base, consents, lambda text: say(one_line(text, 500)))
    if follow:
        from fcao.cli.following import follow_and_report

        raise SystemExit(follow_and_report(world, options, following, as_json))
    source_of = click.get_current_context().get_parameter_source
    if idle := [name for name in following if source_of(name) is not ParameterSource.DEFAULT]:
        raise UsageError(f"--{idle[0].replace('_', '-')} has an effect only with --follow")
    with ledger_here() as ledger:
        published = publish(here(), ledger, ledger.find(world), options)
    if as_json:
        show_json(published)
    elif published.action in ("opened", "updated"):
        show(f"Pushed {published.branch} to {published.remote}, and {published.action} {published.url}")
    else:
        show(f"{published.url} has this commit, and was {published.action}. Nothing was changed.")
