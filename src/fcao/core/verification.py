"""Checks, the receipts that FCAO issues for them, and the claims that agents make."""

from enum import StrEnum

from msgspec import Struct

from fcao.core.inventory import Ending, Inventory, InventorySummary, file_of

CONFIRMATION_RUN_COUNT = 7
"""With the first run on each tree, a test that fails at random is a witness with probability below 2**-16."""
CONFIRMATION_BUDGET_MS = 30_000
"""No further run starts if it would take a series past this duration."""
WHOLE_CHECK = ""
"""Stands for a check's own status in a list of test ids."""


class CheckOrigin(StrEnum):
    NAMED = "named"
    """By the user: in the profile, the plan or an option."""
    FOUND = "found"
    """By FCAO, from the project's files."""
    PROPOSED = "proposed"
    """By an agent."""


class Expectation(StrEnum):
    PASS = "pass"
    NO_REGRESSION = "no_regression"
    """What failed on the base may go on failing."""


class CheckStage(StrEnum):
    """Where one of the world's checks runs, besides on the final tree."""

    LOCAL = "local"
    MERGE = "merge"
    COMMIT = "commit"
    """Nowhere else."""


class Confirmation(Struct, frozen=True, kw_only=True):
    """A request to run a check repeatedly, for as long as any of `tests` has the expected outcome."""

    after: str
    """The id of the receipt whose verdict depends on these runs. No earlier run can stand in for them."""
    tests: tuple[str, ...]
    expect_pass: bool = False
    is_whole: bool = False
    """All of the check's tests run, and not only `tests`."""
    runs_whole_files: bool = False
    """All tests in the files of `tests` run."""
    reuses_tree: bool = False
    """Further runs may take place on the first run's copy, and start only the test runner."""


class ConfirmationResult(Struct, frozen=True):
    run_count: int
    consistent: tuple[str, ...]
    """The tests that had the expected outcome in every run."""
    contradicted: tuple[str, ...]
    """The tests that had the opposite outcome in some run. A test that did not run is in neither list."""


class Check(Struct, frozen=True, kw_only=True):
    name: str
    command: str
    """Run by `/bin/sh` at the top of a clean copy."""
    origin: CheckOrigin = CheckOrigin.NAMED
    timeout_ms: int | None = None
    expect: Expectation = Expectation.PASS
    is_secondary: bool = False
    """It is a found suite beside the project's main one, and may need a set-up that FCAO lacks."""
    stage: CheckStage | None = None
    """None: on merges too, as far as that is cheap."""
    hidden: str | None = None
    """The digest of the files that are laid over the tree for it. Agents never see them, or its output."""
    report: str | None = None
    """A pattern of the JUnit files that it writes, where FCAO would not find them."""
    only: tuple[str, ...] = ()
    """Run just the tests of these files, where the runner allows it."""
    repeat: int = 0
    """How many whole runs on the same tree came before."""
    confirmation: Confirmation | None = None

    @property
    def is_first_full_run(self) -> bool:
        return not (self.only or self.repeat or self.confirmation)

    @property
    def selected_tests(self) -> tuple[str, ...]:
        """The ids of the only tests to run within the files of `only`. Empty for all of them."""
        series = self.confirmation
        tests = series.tests if series and self.only and not series.runs_whole_files else ()
        return tests if all("::" in test for test in tests) else ()

    @property
    def key(self) -> str:
        """Runs with the same key on the same tree stand in for each other."""
        if self.is_first_full_run and not self.hidden:
            return self.command
        key = "\0".join((self.command, self.hidden or "", str(self.repeat), *self.only))
        if series := self.confirmation:
            return "\0".join((key, series.after, f"{series.expect_pass}:{series.is_whole}", *series.tests))
        return key


class CheckStatus(StrEnum):
    PASSED = "PASSED"
    FAILED = "FAILED"
    TIMED_OUT = "TIMED_OUT"
    NOT_STARTED = "NOT_STARTED"
    NO_TESTS = "NO_TESTS"
    CUT_SHORT = "CUT_SHORT"
    """Its runner did not run to its end, whatever the exit status."""
    FLAKY = "FLAKY"
    """It has no inventory, and it failed and then passed on the same tree."""


class Receipt(Struct, frozen=True, kw_only=True):
    """FCAO's own record of one check on one tree. Nothing else closes a task."""

    receipt_id: str
    check: Check
    tree: str
    environment: str
    """A fingerprint of the programs and packages that the check ran with."""
    status: CheckStatus
    exit_code: int | None
    tests_seen: int | None
    """How many tests the runner said that it ran, where it said so."""
    duration_ms: int
    output_sha256: str
    """Of all that it printed."""
    output_ref: str
    """The address of the stored output: its head and tail, when it is long."""
    inventory: InventorySummary | None = None
    """None where only the exit status was seen."""
    inventory_gaps: tuple[str, ...] = ()
    """A message for each supported runner that gave no inventory. With `CUT_SHORT`, they are its cause."""
    reused: bool = False
    """It was issued in an earlier world, for the same tree, command and environment."""
    worker: str | None = None
    """The cluster's worker that ran it. None for the driver's own machine."""
    run_count: int = 1
    """How many runs on one copy it covers. A test, or a status, that varied among them is `FLAKY`."""
    confirmation: ConfirmationResult | None = None
    """The result of `check.confirmation`. `duration_ms` is then of all runs, and the rest of the last."""

    @property
    def passed(self) -> bool:
        return self.status is CheckStatus.PASSED

    @property
    def has_hook_failure(self) -> bool:
        return self.status is CheckStatus.CUT_SHORT and bool(self.inventory_gaps)

    @property
    def passed_at_some_try(self) -> bool:
        return self.status in (CheckStatus.PASSED, CheckStatus.FLAKY)

    @property
    def failed_tests(self) -> tuple[str, ...]:
        return self.inventory.failed if self.inventory else ()

    @property
    def has_failed(self) -> bool:
        """Whether it failed, other than by flaky tests or because its environment could not be built."""
        if self.status is CheckStatus.NOT_STARTED:
            return self.exit_code is not None
        if self.inventory and self.inventory.flaky and not self.inventory.failed:
            return False
        return self.status in (CheckStatus.FAILED, CheckStatus.TIMED_OUT, CheckStatus.CUT_SHORT)


def get_test_outcome(receipt: Receipt, inventory: Inventory, test: str) -> bool | None:
    """Return whether `test` passed in the run of `receipt`, or None if it neither passed nor failed."""
    if test == WHOLE_CHECK:
        return True if receipt.passed else False if receipt.has_failed else None
    if test in inventory:
        return {Ending.PASSED: True, Ending.FAILED: False}.get(inventory[test])
    if "::" not in test and any(file_of(other) == test for other in inventory):
        # The id of a file stands for the failure to load it.
        return True
    file_failed = inventory.get(file_of(test)) is Ending.FAILED
    runner_failed = receipt.has_failed and not inventory
    return False if file_failed or runner_failed else None


class Obligation(Struct, frozen=True, kw_only=True):
    text: str
    check: str | None = None


class AddedObligation(Struct, frozen=True, kw_only=True):
    """One that an agent or a reviewer set, beside those of the user's goal and plan."""

    delegation_id: str
    text: str
    command: str | None
    set_by: str
    """`agent`, or a reviewer's role."""
    pinned: bool = False
    """It was set before the first edit."""

    @property
    def key(self) -> str:
        return self.command or self.text

    @property
    def checks(self) -> tuple[Check, ...]:
        if self.command is None:
            return ()
        return (Check(name=self.delegation_id, command=self.command, origin=CheckOrigin.PROPOSED),)


class Amendment(Struct, frozen=True, kw_only=True):
    test: str
    reason: str


class LocalClosureCertificate(Struct, frozen=True, kw_only=True):
    """An agent's account of its work (LCC). All of it is a claim, its receipts too."""

    status: str = "complete"
    summary: str = ""
    artifacts: tuple[str, ...] = ()
    verified: tuple[str, ...] = ()
    open_gaps: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    receipts: tuple[str, ...] = ()
    obligations: tuple[Obligation, ...] = ()
    amendments: tuple[Amendment, ...] = ()
    confidence: float | None = None


STOPPED_WORK_CLAIM = LocalClosureCertificate(
    summary="The agent was stopped when the budget was spent, before it reported a result."
)
