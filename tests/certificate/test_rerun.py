"""`fcao verify --rerun`, on certificates that a stranger signed."""

import pytest
from msgspec.structs import replace
from support.certificates import certificate, fcao_in, obligation, receipt, write_signed
from support.checkout_state import checkout_state
from support.repos import commit_files, git, write_files

from fcao.certificate.repeating import shortfall, surprise_on_base
from fcao.core.closure import Witness, WitnessKind
from fcao.core.verification import CheckStatus
from fcao.folders import worlds_dir


@pytest.fixture
def rerun(project):
    """The result is on a branch, and the checkout has the base, where the check fails."""
    root, base = project.root, git(project.root, "rev-parse", "HEAD")
    git(root, "switch", "-qc", "result")
    commit = commit_files(root, {"answer.txt": "right\n"})
    with_manifest = commit_files(root, {"package.json": '{"dependencies": {"left": "1"}}'})
    git(root, "switch", "-q", "main")
    tree, base_tree, later_tree = git(
        root, "rev-parse", "result~^{tree}", "main^{tree}", "result^{tree}"
    ).split()

    def run(command, *options, fixed=False, setup=None, commit=commit, tree=tree, **fields):
        if setup:
            commit, tree = with_manifest, later_tree
        made = certificate(base=base, commit=commit, tree=tree, receipts=(receipt(command, tree, **fields),))
        if fixed:
            before = receipt(command, base_tree, receipt_id="r0", status=CheckStatus.FAILED, exit_code=1)
            witness = Witness(kind=WitnessKind.FIXED, written_by="user", before="r0", after="r1")
            made = replace(made, obligations=(obligation(witness),), other_receipts=(before,))
        write_signed(project.folder / "made.json", made, setup=setup)
        return fcao_in(root, "verify", project.folder / "made.json", "--any-signer", "--rerun", *options)

    return run


def test_checks_run_on_the_certified_tree_and_the_base_and_leave_nothing(project, rerun):
    before = checkout_state(project.root)
    ran = rerun("touch litter; sh check.sh", "--json", fixed=True)
    assert [(one["on"], one["status"]) for one in ran.json["reruns"]] == [
        ("result", "PASSED"),
        ("base", "FAILED"),
    ]
    assert ran.code == 0 and checkout_state(project.root) == before
    assert not (project.root / ".fcao").exists() and not list(worlds_dir().iterdir())


def test_a_receipt_that_was_made_up_exits_1(rerun):
    ran = rerun("echo it broke; false")
    assert ran.code == 1 and "NOT BORNE OUT" in ran.out and "| it broke" in ran.out
    ran = rerun("true", "--json", fixed=True)
    assert (ran.code, ran.json["valid"]) == (1, False) and "on the base passed" in ran.err


def test_the_tree_is_enough_without_its_commit(project, rerun):
    git(project.root, "branch", "fcao")
    assert rerun("sh check.sh", commit="c" * 40).code == 0


def test_a_hidden_check_is_not_run_and_the_output_says_so(rerun):
    ran = rerun("false", hidden="digest")
    assert ran.code == 0 and "was NOT run: it is a hidden check" in ran.out


def test_the_certificate_s_setup_is_run_and_confined(project, rerun):
    ran = rerun("true", setup=f"echo x > {project.notes}/setup")
    assert ran.code == 1 and "could not be set up" in ran.out and not list(project.notes.iterdir())


def test_only_a_trusted_profile_loosens_anything(project, rerun, monkeypatch):
    monkeypatch.setenv("FLAVOUR", "mint")
    loose = f"sandbox: {{env: [FLAVOUR], writable: [{project.notes}]}}\nworkspace: {{copy: [my.local]}}\n"
    write_files(project.root, {"fcao.yaml": loose, "my.local": "mine"})
    look = f'echo x > {project.notes}/check; test -f my.local || test -n "$FLAVOUR"'
    ran = rerun(look)
    assert ran.code == 1 and "failed (exit 1)" in ran.out and "not trusted" in ran.err
    assert not list(project.notes.iterdir())
    assert fcao_in(project.root, "trust").code == 0
    assert rerun(look).code == 0 and (project.notes / "check").exists()


@pytest.mark.parametrize(
    ("now", "before", "problem"),
    [
        (receipt(tests_seen=3), receipt(tests_seen=2), None),
        (receipt(tests_seen=1), receipt(tests_seen=2), "ran 1 tests"),
        (receipt(), receipt(tests_seen=2), "ran no tests"),
        (receipt(failed=(), passed=1), receipt(failed=(), passed=2), "passed 1 tests"),
        (receipt(failed=("known",)), receipt(failed=()), "failed (exit 1)"),
        (receipt(failed=("flaky",), passed=1), receipt(failed=()), None),
        (receipt(failed=()), receipt(failed=("known",)), None),
        (receipt(failed=("known", "flaky"), passed=1), receipt(failed=("known",)), None),
        (receipt(failed=("known", "other")), receipt(failed=("known",)), "failed in other"),
        (receipt(status=CheckStatus.FAILED, exit_code=2), receipt(failed=("known",)), "failed (exit 2)"),
        (receipt(status=CheckStatus.NOT_STARTED), receipt(failed=("known",)), "could not start"),
    ],
)
def test_a_check_must_do_as_well_as_its_receipt(now, before, problem):
    found = shortfall(now, before, certificate(known_failures=("known",), flaky=("flaky",)))
    assert found is None if problem is None else problem in found


def test_the_base_must_fail_in_the_tests_that_are_said_to_be_fixed():
    before = receipt(failed=("a", "b"))
    assert surprise_on_base(receipt(failed=("a",)), before, {"a"}) is None
    assert surprise_on_base(receipt(failed=("b",)), before, {"a"}) == "did not fail in a"
