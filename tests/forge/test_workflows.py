"""The example workflows: their form, and their shell steps run against the stand-in forge."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from support.forge import job
from support.project import FIX
from support.repos import commit_files, git

EXAMPLES = sorted((Path(__file__).parents[2] / "examples/github-actions").glob("*.yml"))
STEPS = [
    step
    for path in EXAMPLES
    for one in yaml.safe_load(path.read_text())["jobs"].values()
    for step in one["steps"]
]


def run_step(name, folder, **variables):
    """As the runner does, with a value for each variable that is not a constant."""
    step = next(step for step in STEPS if step.get("name", "").startswith(name))
    assert {key for key, value in step["env"].items() if "${{" in value} <= {*variables, "GH_TOKEN"}
    env = {**os.environ, "TMPDIR": str(folder.parent), **variables}
    done = subprocess.run(
        ["bash", "-e", "-c", step["run"]], cwd=folder, env=env, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


def test_no_expression_is_put_into_a_script():
    scripts = [step["run"] for step in STEPS if "run" in step]
    assert len(EXAMPLES) == 2 and scripts and not any("${{" in script for script in scripts)


@pytest.mark.skipif(shutil.which("actionlint") is None, reason="actionlint is not on PATH")
def test_actionlint_finds_nothing():
    done = subprocess.run(["actionlint", *EXAMPLES], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def new_key(folder, name):
    """As docs/ci.md says."""
    made = f"openssl genpkey -algorithm ed25519 -out {name}.pem && openssl pkey -in {name}.pem -pubout"
    public = subprocess.run(made, shell=True, cwd=folder, capture_output=True, text=True, check=True).stdout
    return (folder / f"{name}.pem").read_text(), public


@pytest.mark.slow
def test_a_labelled_issue_gives_a_pull_request_that_the_other_workflow_verifies(project, forge):
    private, public = new_key(project.folder, "ours")
    profile = {
        "agents": {"worker": project.agent(FIX)},
        "checks": {"tests": "sh check.sh"},
        "world": {"id": "w"},
    }
    commit_files(project.root, {"fcao.yaml": yaml.safe_dump(profile)})
    git(project.root, "push", "-q", "origin", "main")
    # So long that the certificate does not fit in the body.
    forge.issues[7] = {"title": '"; touch $(owned) #', "body": "word " * 13_000}
    forge.ci = lambda commit: [job(), job("fcao-verify", "failure")]
    senders = ("writer", "reader", "stranger")
    assert [run_step("Require", project.root, SENDER=one)[0] for one in senders] == [0, 1, 1]
    assert run_step("Put the signing key", project.root, SIGNING_KEY=private)[0] == 0
    code, said = run_step("Work", project.root, ISSUE="7", MODEL_API_KEY="", LINGER="0.1s", EVERY="0.01s")
    assert code == 0 and "CI is green" in said and "```json" not in forge.pulls[0]["body"], said

    def verify(commit, key=public):
        return run_step(
            "Verify", project.root, HEAD_URL=forge.remote.as_uri(), HEAD_SHA=commit, PUBLIC_KEY=key
        )

    (certified,) = forge.pushes("fcao/w")
    assert len(forge.certificates(certified)[0]) > 65_536 and verify(certified)[0] == 0
    assert "which you did not give" in verify(certified, new_key(project.folder, "other")[1])[1]
    later = forge.push_as_a_person("fcao/w", {"later": ""})
    code, said = verify(later)
    assert code == 1 and "has not certified" in said
    genuine = git(forge.remote, "for-each-ref", "--format=%(objectname)", "refs/fcao")
    tree = git(forge.remote, "rev-parse", f"{later}^{{tree}}")
    git(forge.remote, "update-ref", f"refs/fcao/certificates/{tree}/copied", genuine)
    code, said = verify(later)
    assert code == 1 and "is about the tree" in said
