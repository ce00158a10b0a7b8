"""`fcao verify --rerun`: runs a certificate's checks again, on a clean copy, with no ledger.

The certificate gives commands alone. Confinement, variables and copied files come from the user's profile.
"""

import asyncio
import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from fcao.certificate.repeating import shortfall, surprise_on_base
from fcao.certificate.statement import SealedCertificate, branch_of
from fcao.checks.generated import generated_files
from fcao.checks.protection.dissection import dissect
from fcao.checks.runner import run_check
from fcao.config.load_profile import Overrides, load_profile
from fcao.config.profile import Profile
from fcao.config.sources import PROFILE_NAME
from fcao.core.artifact import Revision
from fcao.core.closure import WitnessKind
from fcao.core.verification import CheckStatus, Receipt
from fcao.errors import FcaoError, UsageError
from fcao.folders import worlds_dir
from fcao.runtime.disk_faults import create_disk_monitor, diagnose_failure
from fcao.runtime.setup import Setup
from fcao.runtime.surroundings import Surroundings
from fcao.runtime.verifying import Verification
from fcao.workspace.checkout import Checkout
from fcao.workspace.private import GitWorkspace

Notice = Callable[[str], None]


class Rerun(Struct, frozen=True, kw_only=True):
    receipt_id: str
    command: str
    on: str
    """`result` or `base`."""
    status: CheckStatus | None = None
    """None where it could not be run again."""
    not_run_because: str | None = None
    problem: str | None = None
    """How it differs from its receipt."""
    output: str | None = None
    """Kept only where there is a problem."""


def rerun(
    verified: Verification, checkout: Checkout, profile_file: Path | None, notice: Notice
) -> list[Rerun]:
    certificate = verified.statement.predicate
    _require_tree(verified)
    profile = _users_profile(checkout, profile_file, notice)
    profile = replace(profile, workspace=replace(profile.workspace, setup=certificate.seal.setup))
    around = Surroundings.of(checkout, profile)
    copy = (*profile.workspace.copy, *generated_files(checkout.root))
    home = worlds_dir() / f"rerun-{os.urandom(8).hex()}"
    workspace = GitWorkspace(checkout, "rerun", home, copy=copy, secrets=around.secrets)
    # It delivers nothing, so a branch of the user's named `fcao` must not be in its way.
    workspace.branch = home.name
    try:
        result = _start(workspace, certificate)
        rerunner = _Rerunner(workspace, around, Setup(profile, str(home)), notice)
        return asyncio.run(rerunner.run_all(certificate, result))
    finally:
        workspace.remove()


def _require_tree(verified: Verification) -> None:
    certificate = verified.statement.predicate
    if not verified.statement.has_files:
        raise UsageError("--rerun: the world had no files, so there is no tree to run its checks on")
    if verified.repository is None or not verified.repository.has_tree:
        where = "this repository lacks" if verified.repository else "it must run in a repository that has"
        raise UsageError(
            f"--rerun: {where} the tree {certificate.tree}. "
            f"Get it with `git fetch REMOTE {branch_of(certificate)}`, from where the branch was pushed."
        )


def _users_profile(checkout: Checkout, source: Path | None, notice: Notice) -> Profile:
    try:
        return load_profile(checkout.root, source, Overrides())
    except UsageError:
        if source is not None:
            raise
    # Nobody should have to trust a project's agents in order to check its certificate.
    profile = load_profile(checkout.root, {}, Overrides())
    notice(f"{PROFILE_NAME} is not trusted, or cannot be read, so only your own settings apply.")
    return profile


def _start(workspace: GitWorkspace, certificate: SealedCertificate) -> Revision:
    if workspace.user.commit(certificate.commit):
        return workspace.start(certificate.commit).revision
    # After a squash or a rebase the tree is there without its commit.
    head = workspace.start("HEAD").revision
    return workspace.repository.commit(certificate.tree, head.commit, "The certified tree")


def _failures(certificate: SealedCertificate) -> Iterator[tuple[Receipt, set[str]]]:
    """Each receipt that shows a failure over the base's source, with the tests that are said to pass now."""
    tests: dict[str | None, set[str]] = {}
    for witness in (one for obligation in certificate.obligations for one in obligation.witnesses):
        if witness.kind in (WitnessKind.FIXED, WitnessKind.NEW_TEST):
            tests.setdefault(witness.before, set()).update(witness.tests)
    return ((one, tests[one.receipt_id]) for one in certificate.other_receipts if one.receipt_id in tests)


@dataclass(frozen=True)
class _Rerunner:
    workspace: GitWorkspace
    around: Surroundings
    setup: Setup
    notice: Notice

    async def run_all(self, certificate: SealedCertificate, result: Revision) -> list[Rerun]:
        done = [
            await self._again(one, "result", result, partial(shortfall, certificate=certificate))
            for one in certificate.receipts
        ]
        for receipt, tests in _failures(certificate):
            at = next((one for one in self._before(certificate, result) if one.tree == receipt.tree), None)
            done.append(await self._again(receipt, "base", at, partial(surprise_on_base, tests=tests)))
        return done

    def _before(self, certificate: SealedCertificate, result: Revision) -> Iterator[Revision]:
        """Each base, and that base with the result's tests. No commit holds that, so it is built again."""
        repository = self.workspace.repository
        for commit in filter(self.workspace.user.commit, (certificate.base, *certificate.later_bases)):
            yield (base := repository.revision(commit))
            commands = [one.check.command for one in certificate.receipts]
            yield dissect(repository, base, result, commands=commands, protect=(), amends=()).old_source

    async def _again(
        self, before: Receipt, on: str, at: Revision | None, judge: Callable[[Receipt, Receipt], str | None]
    ) -> Rerun:
        entry = Rerun(receipt_id=before.receipt_id, command=before.check.command, on=on)
        if before.check.hidden:
            return replace(entry, not_run_because="it is a hidden check, whose files only the signer has")
        if at is None:
            return replace(entry, not_run_because="its tree cannot be made from this repository")
        self.notice(f"Running `{before.check.command}` on the {on}")
        with create_disk_monitor(self.setup) as monitor:
            now, output = await self._run(before, at)
        if not now.passed and (fault := diagnose_failure(monitor, output)) and fault.is_confirmed:
            raise FcaoError(f"No space left to run `{before.check.command}` again: {fault.evidence}")
        problem = judge(now, before)
        return replace(entry, status=now.status, problem=problem, output=output if problem else None)

    async def _run(self, before: Receipt, at: Revision) -> tuple[Receipt, str]:
        texts: dict[str, str] = {}

        def store(text: str) -> str:
            address = hashlib.sha256(text.encode(errors="replace")).hexdigest()
            texts[address] = text
            return address

        around, tree = self.around, self.workspace.clean_copy(at)
        try:
            now = await run_check(
                before.check, tree, at, before.receipt_id, around.environments, around.sandboxes, store
            )
        finally:
            self.workspace.release(tree)
        return now, texts[now.output_ref]
