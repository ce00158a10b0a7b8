"""Removes hidden checks' commands and test ids from what leaves the user's machine or reaches a model."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from fcao.core.closure import GlobalClosureCertificate, WitnessedObligation
from fcao.core.inventory import InventorySummary
from fcao.core.state import State
from fcao.core.verification import Check, Receipt


def get_public_command(check: Check) -> str:
    """Return the command of `check`, or a placeholder with its name if it is hidden."""
    return f"[hidden check {check.name}]" if check.hidden else check.command


def redact_certificate(certificate: GlobalClosureCertificate) -> GlobalClosureCertificate:
    """Return `certificate` with placeholders for all that only hidden checks show. Idempotent."""
    receipts = (*certificate.receipts, *certificate.other_receipts)
    if not any(receipt.check.hidden for receipt in receipts):
        return certificate
    redactor = _Redactor((receipt.check for receipt in receipts), receipts)
    return replace(
        certificate,
        obligations=tuple(map(redactor.redact_obligation, certificate.obligations)),
        receipts=tuple(map(redactor.redact_receipt, certificate.receipts)),
        other_receipts=tuple(map(redactor.redact_receipt, certificate.other_receipts)),
        known_failures=redactor.redact_names(certificate.known_failures),
        flaky=redactor.redact_names(certificate.flaky),
        not_checked=tuple(map(redactor.redact_text, certificate.not_checked)),
    )


def redact_state(state: State) -> State:
    """Return a shallow, read-only copy of `state` whose certificate and reason a model may see."""
    if not any(check.hidden for check in state.world.checks):
        return state
    receipts = [receipt for on_tree in state.receipts.values() for receipt in on_tree.values()]
    return replace(
        state,
        certificate=state.certificate and redact_certificate(state.certificate),
        reason=state.reason and _Redactor(state.world.checks, receipts).redact_text(state.reason),
    )


class _Redactor:
    def __init__(self, checks: Iterable[Check], receipts: Iterable[Receipt]) -> None:
        commands: dict[str, str] = {}
        tests: dict[str, None] = {}
        visible: set[str] = set()
        for check in checks:
            if check.hidden:
                commands.setdefault(check.command, get_public_command(check))
            else:
                visible.add(check.command)
        for receipt in receipts:
            named = (*receipt.inventory.failed, *receipt.inventory.flaky) if receipt.inventory else ()
            if receipt.check.hidden:
                tests |= dict.fromkeys(named)
            else:
                visible.update(named)
        # A hidden check may share its command, and some tests, with a check that agents see.
        self._commands = {command: label for command, label in commands.items() if command not in visible}
        hidden_tests = (test for test in tests if test not in visible)
        self._tests = {test: f"[hidden test {number}]" for number, test in enumerate(hidden_tests, 1)}

    def redact_names(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(self._tests.get(name) or self._commands.get(name, name) for name in names)

    def redact_text(self, text: str) -> str:
        """A command is matched only in backticks, since a short one may also be an ordinary word."""
        labels = {f"`{command}`": f"`{label}`" for command, label in self._commands.items()} | self._tests
        pattern = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
        return re.sub(pattern, lambda match: labels[match[0]], text) if labels else text

    def redact_obligation(self, obligation: WitnessedObligation) -> WitnessedObligation:
        witnesses = (
            replace(witness, check=self._commands.get(witness.check or "", witness.check))
            for witness in obligation.witnesses
        )
        return replace(obligation, witnesses=tuple(witnesses))

    def redact_receipt(self, receipt: Receipt) -> Receipt:
        """Fields are copied by name, so that a field that is added later is withheld by default."""
        check, inventory = receipt.check, receipt.inventory
        if not check.hidden:
            return receipt
        return Receipt(
            receipt_id=receipt.receipt_id,
            check=Check(
                name=check.name,
                command=self._commands.get(check.command, check.command),
                origin=check.origin,
                expect=check.expect,
                hidden=check.hidden,
                repeat=check.repeat,
            ),
            tree=receipt.tree,
            environment=receipt.environment,
            status=receipt.status,
            exit_code=receipt.exit_code,
            tests_seen=receipt.tests_seen,
            duration_ms=receipt.duration_ms,
            output_sha256=receipt.output_sha256,
            output_ref=receipt.output_ref,
            inventory=inventory and self._redact_inventory(inventory),
            reused=receipt.reused,
        )

    def _redact_inventory(self, inventory: InventorySummary) -> InventorySummary:
        return InventorySummary(
            runner=inventory.runner,
            ref=inventory.ref,
            passed=inventory.passed,
            skipped=inventory.skipped,
            failed=self.redact_names(inventory.failed),
            flaky=self.redact_names(inventory.flaky),
        )
