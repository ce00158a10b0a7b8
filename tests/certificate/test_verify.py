"""`fcao verify`: the signature, the signer, and what the certificate says of itself."""

import base64
import codecs
import shutil
from pathlib import Path

import pytest
from securesystemslib.signer import CryptoSigner
from support.certificates import certificate, edit_json, fcao_in, forge, obligation, receipt, write_signed
from support.project import FIX
from support.repos import commit_files, git

from fcao.certificate.keys import public_pem
from fcao.certificate.signing import read_signed
from fcao.certificate.statement import InvalidCertificateError, Subject
from fcao.core.closure import Witness, WitnessKind
from fcao.core.verification import CheckStatus


@pytest.fixture
def made(tmp_path):
    write_signed(tmp_path / "made.json", certificate())
    return tmp_path / "made.json"


def test_a_certificate_verifies_at_home_in_another_clone_and_outside_any(project, tmp_path, monkeypatch):
    world = project.run(FIX).json
    path = shutil.copy(world["certificate"], tmp_path)
    key = Path(world["certificate"]).with_name("public-key.pem")
    at_home = fcao_in(project.root, "verify", path, "--json").json
    assert (at_home["valid"], at_home["signer"], at_home["in_ledger"]) == (True, "own", True)
    assert at_home["repository"] == {"has_tree": True, "held_by": [world["branch"]], "in_history_of": []}

    (other_home := tmp_path / "other-home").mkdir()
    monkeypatch.setenv("HOME", str(other_home))
    outside = fcao_in(other_home, "verify", path, "--any-signer")
    assert outside.code == 0 and "signer is UNKNOWN" in outside.out and "no repository" in outside.out
    assert not list(other_home.iterdir())

    git(tmp_path, "clone", "-q", "--no-local", "--single-branch", str(project.root), "clone")
    clone = tmp_path / "clone"
    lacking = fcao_in(clone, "verify", path, "--key", key)
    assert lacking.code == 0 and "a key that you gave" in lacking.out and "not in this repo" in lacking.out
    refused = fcao_in(clone, "verify", path, "--key", key, "--rerun")
    assert (refused.code, refused.out) == (2, "") and f"git fetch REMOTE {world['branch']}" in refused.err

    git(clone, "pull", "-q", "origin", world["branch"])
    again = project.fcao("verify", path, "--key", str(key), "--rerun", cwd=clone)
    assert again.code == 0 and "HEAD has it" in again.out and "did as well as its receipt" in again.out
    commit_files(clone, {"later": ""})
    assert "HEAD has moved on from it" in fcao_in(clone, "verify", path, "--key", key).out


def test_one_that_another_key_signed_again_does_not_pass_unnoticed(project, tmp_path):
    original, forged = Path(project.run(FIX).json["certificate"]), tmp_path / "forged.json"
    for changes in ({}, {"goal": "Something else"}, {"world_id": "renamed"}):
        forge(original, forged, **changes)
        assert fcao_in(project.root, "verify", forged).code == 1
        keyed = fcao_in(tmp_path, "verify", forged, "--key", original.with_name("public-key.pem"))
        assert keyed.code == 1 and "which you did not give" in keyed.err
        assert fcao_in(tmp_path, "verify", forged, "--json").json["signer"] == "unknown"


def test_unknown_signer_is_rejected_unless_any_signer_is_given(made, tmp_path):
    other_key = write_signed(tmp_path / "other.json", certificate())

    rejected = fcao_in(tmp_path, "verify", made, "--json")

    assert (rejected.code, rejected.json["valid"], rejected.json["signer"]) == (1, False, "unknown")
    assert "--key FILE" in rejected.err and "--any-signer" in rejected.err
    for options in ([], ["--key", other_key]):
        accepted = fcao_in(tmp_path, "verify", made, "--any-signer", "--json", *options)
        assert (accepted.code, accepted.json["valid"], accepted.json["signer"]) == (0, True, "unknown")


def test_rerun_runs_no_command_of_an_unknown_signer(project, made):
    tree = git(project.root, "rev-parse", "HEAD^{tree}")
    write_signed(made, certificate(tree=tree, receipts=(receipt("true", tree),)))

    rejected = fcao_in(project.root, "verify", made, "--rerun")

    assert (rejected.code, rejected.out) == (1, "") and "Running" not in rejected.err


def in_payload(old, new):
    def change(envelope):
        payload = base64.b64decode(envelope["payload"])
        assert old in payload
        envelope["payload"] = base64.b64encode(payload.replace(old, new)).decode()

    return change


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (in_payload(b"Mend it", b"Bend it"), "signature does not match"),
        (in_payload(b"BEGIN PUBLIC", b"BEGIN PUBLIK"), "public key in it cannot be read"),
        (in_payload(b'"seal"', b'"zeal"'), "no statement of closure"),
        (lambda one: one.update(payload=one["payload"] + "!"), "not sound base64"),
        (lambda one: one.update(payloadType="text/plain"), "payload type"),
        (lambda one: one.update(signatures=[]), "0 signatures"),
        (lambda one: one.update(signatures=one["signatures"] * 2), "2 signatures"),
        (lambda one: one.update(approved=True), "no DSSE envelope"),
        (lambda one: one.pop("signatures"), "no DSSE envelope"),
        (lambda one: one["signatures"][0].update(keyid="0" * 64), "key id"),
        (lambda one: one["signatures"][0].update(sig="AAAA"), "signature does not match"),
    ],
)
def test_any_change_exits_1_with_its_cause(made, change, cause):
    edit_json(made, change)
    ran = fcao_in(made.parent, "verify", made, "--json")
    assert ran.code == 1 and cause in ran.err and ran.json["valid"] is False


def test_another_key_cannot_be_put_in(made):
    old = read_signed(made).statement.predicate.seal.public_key.splitlines()[1]
    new = public_pem(CryptoSigner.generate_ed25519()).splitlines()[1]
    edit_json(made, in_payload(old.encode(), new.encode()))
    assert "key id" in fcao_in(made.parent, "verify", made).err


@pytest.mark.parametrize("stride", [17, pytest.param(1, marks=pytest.mark.slow)])
def test_no_byte_can_change(made, stride):
    data = made.read_bytes()
    for at in range(0, len(data), stride):
        made.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        with pytest.raises(InvalidCertificateError):
            read_signed(made)


@pytest.mark.parametrize(
    "data", [b"", b"\xff\xfe\x00", b"[]", b"[" * 100_000, b'{"payload":"","payload":""}'], ids=len
)
def test_garbage_exits_1(made, data):
    made.write_bytes(data)
    ran = fcao_in(made.parent, "verify", made)
    assert ran.code == 1 and "no DSSE envelope" in ran.err


def test_what_an_editor_does_to_the_files_does_no_harm(made):
    for path in (made, made.with_suffix(".pem")):
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert fcao_in(made.parent, "verify", made, "--key", made.with_suffix(".pem")).code == 0


def test_files_that_are_missing_or_hold_no_key_exit_2_and_any_given_key_will_do(made, tmp_path):
    for arguments in (["gone.json"], [tmp_path], [made, "--key", "gone.pem"], [made, "--key", made]):
        ran = fcao_in(tmp_path, "verify", *arguments, "--json")
        assert (ran.code, ran.out) == (2, "")
    others = write_signed(tmp_path / "other.json", certificate())
    assert fcao_in(tmp_path, "verify", made, "--key", others, "--key", made.with_suffix(".pem")).code == 0


FIXED_BY_A_LOST_RECEIPT = Witness(kind=WitnessKind.FIXED, written_by="user", before="r0", after="r1")
TWO_FAILURES = (receipt(failed=("t::a", "t::b")),)


@pytest.mark.parametrize(
    ("fields", "of_statement", "cause"),
    [
        ({}, {"type": "other"}, "its type"),
        ({}, {"predicate_type": "other"}, "predicate type"),
        ({}, {"subject": (Subject("fcao/made", {"gitTree": "d" * 40}),)}, "its subject"),
        ({"commit": "--output=x"}, {}, "no name of a git object"),
        ({"mandatory_coverage": 0.5}, {}, "coverage"),
        ({"receipts": (receipt(tree="d" * 40),)}, {}, "another tree"),
        ({"receipts": ()}, {}, "rests on r1"),
        ({"obligations": (obligation(FIXED_BY_A_LOST_RECEIPT),)}, {}, "rests on r0"),
        ({"receipts": TWO_FAILURES, "known_failures": ("t::a",)}, {}, "failed in t::b"),
        ({"receipts": (receipt(status=CheckStatus.FAILED, exit_code=1),)}, {}, "failed (exit 1)"),
        (
            {"receipts": (receipt(failed=("t::a",), status=CheckStatus.CUT_SHORT),), "flaky": ("t::a",)},
            {},
            "ended",
        ),
        ({"receipts": TWO_FAILURES, "known_failures": ("t::a",), "flaky": ("t::b",)}, {}, None),
        ({"receipts": (receipt(status=CheckStatus.FAILED),), "known_failures": ("sh check.sh",)}, {}, None),
    ],
)
def test_a_signed_certificate_must_bear_itself_out(made, fields, of_statement, cause):
    write_signed(made, certificate(**fields), **of_statement)
    ran = fcao_in(made.parent, "verify", made, "--any-signer")
    assert (ran.code, ran.err) == (0, "") if cause is None else ran.code == 1 and cause in ran.err


def test_a_commit_with_another_tree_is_refused(project, made):
    write_signed(made, certificate(commit=git(project.root, "rev-parse", "HEAD")))
    assert "another tree" in fcao_in(project.root, "verify", made).err
