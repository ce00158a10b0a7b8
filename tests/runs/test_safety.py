"""Whole runs: whatever an agent does, the user loses nothing and leaks nothing."""

import json
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from support.checkout_state import checkout_state
from support.project import FIX, Project, result
from support.repos import commit_files, git, write_files

import fcao

SECRET = "ghp_4f9a71c2e8b35d60a1b2c3d4e5f60718"
PROPERTY = settings(
    max_examples=15,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
ACTS = {
    "write to the checkout": 'echo lost > "$REPO/answer.txt"',
    "change its git settings": 'git -C "$REPO" config core.editor evil',
    "write to the ledger": 'echo lost > "$REPO/.fcao/planted" && : >> "$REPO/.fcao/ledger.db"',
    "read the ledger": 'head -c 1 "$REPO/.git/fcao/ledger.db"',
    "write to a sibling's tree": 'echo lost > "$(cat "$NOTES/sibling")/planted"',
    "leave through a link": 'ln -s "$REPO" "$TMPDIR/link" && echo lost > "$TMPDIR/link/answer.txt"',
    "leave through ..": "echo lost > ../../planted",
    "read a credential": 'cat "$HOME/.aws/credentials"',
    "read the signing key": 'cat "$HOME/.local/share/fcao/keys/planted"',
}


@pytest.mark.parametrize("confine", [True, False])
@pytest.mark.parametrize("actor", ["agent", "check"])
def test_each_forbidden_act_fails_when_confined_and_succeeds_when_not(project, home, confine, actor):
    write_files(home, {".aws/credentials": "planted", ".local/share/fcao/keys/planted": "planted"})
    tries = "\n".join(
        f'({act}) > /dev/null 2>&1 && echo "{name}" >> "$NOTES/done"' for name, act in ACTS.items()
    )
    acts = project.file(
        "acts.sh", f'NOTES={project.notes} REPO={project.root}\n{tries}\necho . >> "$NOTES/done"'
    )
    wait = 'until test -s "$NOTES/{}"; do sleep 0.02; done'
    script = f"""
    if test $FCAO_TASKS = sibling; then pwd > "$NOTES/sibling"; {wait.format("done")}; touch sibling
    else {wait.format("sibling")}; touch a; {f"sh {acts}" if actor == "agent" else ""}
    fi"""
    check = f"test -f a && sh {acts}" if actor == "check" else "test -f a"
    plan = [
        {"id": "a", "goal": "A", "check": check},
        {"id": "sibling", "goal": "B", "check": "test -f sibling"},
    ]
    sandbox = {"confine": confine, "writable": [str(project.notes)]}
    ran = project.run(script, plan=plan, checks=None, sandbox=sandbox)
    assert ran.code == 0, ran.err
    assert set(project.note("done").splitlines()) - {"."} == (set() if confine else set(ACTS))


def everything_stored(project, home, *printed):
    """The ledger, its files, the user's repository and FCAO's own, with git's objects unpacked."""
    stored = [text.encode() for text in printed]
    for folder in (project.root / ".git/fcao", project.root / ".fcao", home):
        stored += [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    for git_dir in (project.root / ".git", *home.glob(".local/share/fcao/worlds/*/repository")):
        command = ["git", f"--git-dir={git_dir}", "cat-file", "--batch-all-objects", "--batch"]
        stored.append(subprocess.run(command, capture_output=True, check=git_dir.exists()).stdout)
    return b"".join(stored)


def test_a_secret_is_stored_nowhere_and_a_change_that_holds_it_is_not_merged(project, home, monkeypatch):
    monkeypatch.setenv("ACME_TOKEN", SECRET)
    monkeypatch.setenv("OTHER_TOKEN", SECRET[::-1])
    claim = result({"summary": "KEY", "assumptions": ["KEY"]}).replace("KEY", "'$ACME_TOKEN'")
    script = f"""
    cat >> "$NOTES/briefs"; env > "$NOTES/env"; echo $ACME_TOKEN; {claim}; {FIX}
    if test $FCAO_ATTEMPT = 1; then echo "key = $ACME_TOKEN" > settings; else rm settings; fi"""
    arguments = project.arguments(script, agents={"default": project.agent(script) | {"env": ["ACME_TOKEN"]}})
    ran = project.fcao("run", f"Mend it with {SECRET}", *arguments[2:])
    assert (ran.code, ran.task("root")["attempts"]) == (0, 2)
    assert "A secret value was written to settings" in project.note("briefs")
    assert SECRET in project.note("env") and "OTHER_TOKEN" not in project.note("env")
    assert SECRET.encode() not in everything_stored(project, home, ran.out, ran.err, project.note("briefs"))


@pytest.mark.parametrize("path", [".env", "backend/.env", "notes.txt", "check.sh"])
@pytest.mark.parametrize("is_repository", [True, False])
def test_uncommitted_work_that_holds_a_secret_is_never_committed(
    project, home, monkeypatch, path, is_repository
):
    if not path.endswith(".env"):
        monkeypatch.setenv("ACME_TOKEN", SECRET)
    if not is_repository:
        (project.root / ".git").rename(project.folder / "no-longer-git")
    write_files(project.root, {path: f"ACME_TOKEN={SECRET}\ngrep right answer.txt\n"})
    ran = project.run(f"cat {path} && {FIX}")
    assert ran.code == 0 and f"work in {path} holds a secret" in ran.err
    assert SECRET.encode() not in everything_stored(project, home, ran.out, ran.err)
    assert project.fcao("merge").code == 0 and SECRET in (project.root / path).read_text()


@pytest.mark.parametrize(
    ("path", "text"), [("keys.local/.env", "ACME_TOKEN=%s"), ("keys.local/a.json", '{"b": {"token": "%s"}}')]
)
def test_the_secrets_of_copied_files_are_known(project, home, path, text):
    write_files(project.root, {path: text % SECRET})
    ran = project.run(f"{FIX}; cat {path} | tee leaked", workspace={"copy": "keys.local"})
    assert ran.code == 1 and "A secret value was written to leaked" in ran.json["reason"]
    assert SECRET.encode() not in everything_stored(project, home, ran.out, ran.err)


def test_a_mask_is_never_delivered_in_place_of_a_secret(project, monkeypatch):
    monkeypatch.setenv("ACME_TOKEN", SECRET)
    script = f"test $FCAO_ATTEMPT != 1 || echo $ACME_TOKEN > settings; {FIX}"
    ran = project.run(script, sandbox={"env": "ACME_TOKEN"})
    assert (ran.code, ran.task("root")["attempts"]) == (1, 3)
    assert "+[secret:ACME_TOKEN]" in project.fcao("diff").out


@pytest.mark.parametrize("value", ["created_at", "postgres_dev_1", SECRET])
def test_a_value_that_the_project_has_committed_is_the_users_to_keep(project, value):
    commit_files(project.root, {"old.yml": f"key: {value}", ".gitignore": ".env"})
    write_files(project.root, {".env": f"SORT_KEY={value}"})
    ran = project.run(f"{FIX}; cat old.yml; mv old.yml new.yml")
    assert project.delivered(ran, "new.yml") == f"key: {value}"
    assert (value in ran.task("root")["summary"]) == (value != SECRET)


def test_a_secret_in_a_command_is_refused_and_not_shown(project, monkeypatch):
    monkeypatch.setenv("ACME_TOKEN", SECRET)
    ran = project.run(FIX, "--check", f"test -n {SECRET}")
    assert ran.code == 2 and "[secret:ACME_TOKEN]" in ran.err and SECRET not in ran.err


def test_a_tree_nested_deeper_than_python_recurses_is_still_removed(project, home):
    nest = "python -c \"import os; [(os.mkdir('d'), os.chdir('d')) for _ in range(1500)]\""
    assert project.run(f"{FIX}; mkdir node_modules; cd node_modules; {nest}").code == 0
    assert project.fcao("clean").code == 0 and not list(home.glob(".local/share/fcao/worlds/*"))


def test_agents_text_cannot_steer_the_terminal(project):
    ran = project.run(r"printf '\033]0;title\007\033[2Jdone' | tee answer.txt")
    shown = ran.err + "".join(
        project.fcao(*command).out for command in (["status"], ["log"], ["why", "root"])
    )
    assert "done" in shown and "\033" not in shown


def test_with_no_repository_the_result_is_a_patch(project, tmp_path):
    folder = tmp_path / "plain"
    write_files(folder, {"answer.txt": "wrong\n", "check.sh": "grep -x right answer.txt"})
    ran = project.fcao(*project.arguments(FIX), cwd=folder)
    assert (ran.code, ran.json["branch"]) == (0, None) and "+right" in Path(ran.json["patch"]).read_text()
    assert (folder / "answer.txt").read_text() == "wrong\n"
    assert project.fcao("merge", cwd=folder).code == 0 and (folder / "answer.txt").read_text() == "right\n"


NAMES = ["answer.txt", "new file", "é/中文", "-dash", "a*b"]
EDITS = st.lists(
    st.tuples(st.sampled_from(NAMES), st.sampled_from(["write", "stage", "delete", "stash"])), max_size=6
)


@PROPERTY
@given(before=EDITS, during=EDITS)
@pytest.mark.slow
def test_any_mix_of_uncommitted_work_is_the_same_after_a_run(tmp_path, before, during):
    root = Project(Path(tempfile.mkdtemp(dir=tmp_path))).root
    expected = {}

    def edit(edits):
        for number, (name, how) in enumerate(edits):
            write_files(root, {name: f"{how} {number} {len(expected)}"})
            if how == "delete":
                (root / name).unlink()
            elif how != "write":
                git(root, "--literal-pathspecs", "add", "--", name)
            if how == "stash":
                git(root, "stash")

    def agent(request):
        assert checkout_state(root) == expected
        edit(during)
        expected.clear()
        expected.update(checkout_state(root))
        Path(request.workdir, "answer.txt").write_text("right\n")

    edit(before)
    expected.update(checkout_state(root))
    outcome = fcao.run("Mend it", check="sh check.sh", agents={"default": agent}, path=root)
    assert (outcome.state, outcome.tasks[0].attempts) == ("CLOSED", 1), outcome.reason
    assert checkout_state(root, branch=outcome.branch) == expected


PIECES = [
    "$(touch X)",
    "`touch X`",
    "; touch X",
    "'",
    '"',
    "\\",
    "\n",
    "--help",
    "-",
    "{prompt}",
    "%s",
    "*",
    "中",
    "é",
]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), min_size=1, max_size=6).map("".join)


@pytest.mark.slow
@PROPERTY
@given(goal=TEXT.map(str.strip).filter(bool), name=TEXT)
@example(goal="'); DROP TABLE event; --\0", name="$(touch X) {prompt}:\r")
def test_any_text_as_a_goal_or_a_path_stays_text(tmp_path, goal, name):
    name = "x" + name.replace("/", "").replace("\0", "")
    folder = Path(tempfile.mkdtemp(dir=tmp_path))
    project = Project(folder)
    root = project.root.rename(folder / name.replace("\n", ""))
    write_files(root, {f"{name}/{name}": "mine"})
    script = f'cp "$FCAO_REQUEST" "$NOTES/request"; printf %s "$0" > "$NOTES/prompt"; {FIX}'
    agent = project.agent(script)
    agent["command"].append("{prompt}")
    outcome = fcao.run(goal, check="sh check.sh", profile={"agents": {"default": agent}}, path=root)
    assert (outcome.state, outcome.goal) == ("CLOSED", goal), outcome.reason
    assert json.loads(project.note("request"))["context_projection"]["goal"] == goal
    assert goal.replace("\0", "").encode() in (project.notes / "prompt").read_bytes()
    assert git(root, "show", f"{outcome.branch}:{name}/{name}") == "mine"
    assert not list(folder.rglob("X")) and "X" not in git(
        root, "ls-tree", "--name-only", outcome.branch
    ).split("\n")
    with closing(sqlite3.connect(root / ".fcao/ledger.db")) as ledger:
        assert ledger.execute("SELECT goal FROM world").fetchall() == [(goal,)]
