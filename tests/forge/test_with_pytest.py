"""A round in a split world whose suite has an inventory, with a reviewer."""

import pytest
from support.forge import job
from support.project import result
from support.repos import commit_files, git

FILES = {
    "a.py": "A = 0\n",
    "b.py": "B = 0\n",
    "test_a.py": "import a\n\ndef test_a():\n    assert a.A == 1\n",
    "test_b.py": "import b\n\ndef test_b():\n    assert b.B == 1\n",
    ".gitignore": "__pycache__\n",
}
WORKER = (
    'echo "$FCAO_TASKS" >> "$NOTES/runs"; if grep -q "Export C"; then echo "C = 3" >> a.py; '
    'printf "\\ndef test_c():\\n    assert a.C == 3\\n" >> test_a.py; '
    'else sed -i.local s/0/1/ "$FCAO_TASKS.py"; rm ./*.local; fi'
)


@pytest.mark.slow
def test_a_comment_reopens_one_task_beside_a_persons_change_to_anothers_test(project, forge):
    commit_files(project.root, FILES)
    git(project.root, "push", "-q", "origin", "main")
    twin = project.agent(f'cat > "$NOTES/review"; {result({"verdict": "CONCUR", "reason": "Fine"})}')
    plan = [{"id": name, "goal": name, "check": f"python -m pytest -q test_{name}.py"} for name in "ab"]
    settings = {"agents": {"worker": project.agent(WORKER), "twin": twin}, "world": {"id": "w"}}
    ran = project.run("", "--split", "always", plan=plan, checks={"tests": "python -m pytest -q"}, **settings)
    assert ran.code == project.fcao("pr").code == 0, ran.out
    renamed = FILES["test_b.py"].replace("test_b", "test_two").replace("1", "2")
    theirs = forge.push_as_a_person("fcao/w", {"b.py": "B = 2\n", "test_b.py": renamed})
    forge.say("Export C", kind="inline", path="a.py", line=1)
    forge.ci = lambda commit: [job()]

    followed = project.fcao("pr", "--follow", "--every", "0.01s")
    assert followed.code == 0 and "CI is green" in followed.out, followed.out + followed.err
    assert project.note("runs").split()[2:] == ["a"] and "Export C" in project.note("review")
    assert git(forge.remote, "rev-parse", "fcao/w^") == theirs
    world = project.fcao("status", "--json").json
    asked = next(one for one in world["obligations"] if one["set_by"] == "forge")
    assert (asked["task_id"], asked["witnesses"][0]["tests"]) == ("a", ["test_a.py::test_c"])
    assert world["amendments"] == [] and world["base"] == ran.json["base"]


ADDS_A_NAME = (
    'name=$(sed -n "s/.*Export \\([a-z]\\)\\b.*/\\1/p" | tail -1); echo "$name = 1" >> lib.py; '
    'printf "import lib\\n\\ndef test_$name():\\n    assert lib.$name\\n" > "test_$name.py"'
)
FOLLOW = ("pr", "--follow", "--every", "0.01s")
OLD = {"lib.py": "old = 1\n", "test_old.py": "def test_old():\n    pass\n", ".gitignore": "__pycache__\n"}


def witnesses(project):
    found = (one["witnesses"][0] for one in project.fcao("status", "--json").json["obligations"])
    return [(one["tests"], one["written_by"]) for one in found]


@pytest.mark.slow
def test_no_later_test_stands_in_for_a_witness(project, forge):
    commit_files(project.root, OLD)
    git(project.root, "push", "-q", "origin", "main")
    settings = {"agents": {"worker": project.agent(ADDS_A_NAME)}, "world": {"id": "w"}}
    arguments = project.arguments("", checks={"tests": "python -m pytest -q"}, **settings)
    assert project.fcao("run", "Export x", *arguments[2:]).code == project.fcao("pr").code == 0
    forge.ci = lambda commit: [job()]
    forge.say("Export y")
    forge.push_as_a_person("fcao/w", {"test_x.py": "import lib\n\ndef test_x():\n    assert lib.x == 1\n"})
    assert project.fcao(*FOLLOW).code == 0
    assert witnesses(project) == [
        (["test_x.py::test_x"], "agent_or_others"),
        (["test_y.py::test_y"], "agent"),
    ]

    forge.push_as_a_person("fcao/w", {"lib.py": "old = 1\ny = 1\n", "test_x.py": ""})
    undone = project.fcao(*FOLLOW)
    assert undone.code == 3 and "shows that the goal is done" in undone.out, undone.out
