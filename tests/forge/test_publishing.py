"""`fcao pr`, with a bare repository as the remote and the real `gh` in front of a stand-in forge."""

import os
import pty
import re
import subprocess

import pytest
from support.certificates import fcao_in
from support.project import FCAO, FIX
from support.repos import commit_files, git, write_files


def test_one_pull_request_is_opened_and_then_updated(project, forge):
    branch = project.run(FIX).json["branch"]
    commit = git(project.root, "rev-parse", branch)
    forge.pulls.append({"label": f"stranger:{branch}", "state": "open", "number": 1})
    assert fcao_in(project.root, "pr", "--json").json["action"] == "opened"
    pull, body = forge.pulls[1], forge.pulls[1]["body"]
    assert (pull["head"], pull["base"], pull["title"]) == (f"team:{branch}", "main", "Mend the answer")
    shown = project.file("shown.json", re.search(r"```json\n(.*?)```", body, re.S)[1])
    assert fcao_in(project.root, "verify", shown, "--for", branch).code == 0
    assert "is about the tree" in fcao_in(project.root, "verify", shown, "--for", "main").err
    assert fcao_in(project.root, "verify", shown, "--for", "nothing").code == 2

    pull["body"] = f"Mine\r\n{body.replace('Closed', 'Stale')}\nMine too"
    assert "updated https://" in fcao_in(project.root, "pr").out
    assert pull["body"] == f"Mine\r\n{body}\nMine too" and forge.pushes(branch) == [commit]

    pull.update(state="closed", merged_at="2020-01-01T00:00:00Z")
    git(forge.remote, "branch", "-D", branch)
    assert fcao_in(project.root, "pr", "--json").json["action"] == "merged"
    assert (len(forge.pulls), forge.pushes(branch)) == (2, [])


@pytest.mark.slow
def test_only_the_certified_commit_of_a_closed_world_is_pushed_and_never_by_force(
    project, forge, monkeypatch
):
    branch, other = project.run(FIX).json["branch"], commit_files(project.root, {"other": ""})
    commit = git(project.root, "rev-parse", branch)

    def refusal(*options):
        ran = fcao_in(project.root, "pr", *options)
        assert ran.code and not forge.pulls and commit not in forge.pushes(branch)
        return ran.err

    assert "no remote 'nowhere'" in refusal("--remote", "nowhere")
    assert "only with --follow" in refusal("--rounds", "2")
    assert "--every" in refusal("--follow", "--every", "soon")
    with monkeypatch.context() as patch:
        patch.setenv("GH_ENTERPRISE_TOKEN", "expired")
        assert "Bad credentials" in refusal()
    git(project.root, "branch", "-f", branch, other)
    assert "no longer the certified commit" in refusal() and "no longer the" in refusal("--follow")
    git(project.root, "push", "-q", "origin", branch)
    git(project.root, "branch", "-f", branch, commit)
    assert "others have changed" in refusal() and "others have changed" in refusal("--follow")
    assert project.run("true", topology={"max_attempts": 1}).code == 1
    assert "only a closed one" in refusal()


@pytest.mark.slow
def test_uncommitted_work_is_published_only_with_consent(project, forge):
    write_files(project.root, {"diary.txt": "private"})
    first = project.run(FIX).json
    later = project.run("touch more", "--base", first["branch"], checks={"tests": "test -f more"}).json
    for world in (first, later):
        ran = fcao_in(project.root, "pr", world["world_id"], "--json")
        assert (
            (ran.code, ran.out) == (2, "") and "diary.txt" in ran.err and "--publish-uncommitted" in ran.err
        )

    def answered(answer):
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        done = subprocess.run([*FCAO, "pr"], cwd=project.root, stdin=theirs, stderr=theirs, timeout=60)
        os.close(ours), os.close(theirs)
        return done.returncode

    assert (answered(b"n\n"), forge.pushes(later["branch"])) == (2, [])
    assert answered(b"y\n") == 0 and len(forge.pushes(later["branch"])) == 1


@pytest.mark.slow
def test_a_fork_is_named_as_the_head(project, forge):
    write_files(project.root, {"diary.txt": "private"})
    branch = project.run(FIX).json["branch"]
    git(project.root, "remote", "set-url", "origin", "git@hub.invalid:me/project.git")
    git(project.root, "remote", "set-url", "--push", "origin", str(forge.remote))
    git(project.root, "remote", "add", "upstream", "https://hub.invalid/them/project")
    assert fcao_in(project.root, "pr", "--publish-uncommitted", "--base", "next").code == 0
    assert (forge.pulls[0]["head"], forge.pulls[0]["base"]) == (f"me:{branch}", "next")


@pytest.mark.slow
@pytest.mark.parametrize("point", ["pr:pushed", "pr:done"])
def test_a_killed_pr_is_finished_by_the_next(project, forge, monkeypatch, point):
    branch = project.run(FIX).json["branch"]
    monkeypatch.setenv("FCAO_KILL_AT", point)
    assert project.fcao("pr").code == -9
    monkeypatch.delenv("FCAO_KILL_AT")
    assert (project.fcao("pr").code, len(forge.pulls), len(forge.pushes(branch))) == (0, 1, 1)
