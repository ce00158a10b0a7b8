"""New files under an ignore rule: delivered if added with git, and otherwise reported and stored."""

import os
import threading

import pytest
from support.repos import commit_files, git, make_repo, write_files

from fcao.sandbox import Secrets
from fcao.workspace.added_paths import declare_added_paths

SECRET = "dummy-key-0123456789abcdef"


@pytest.fixture
def repo(tmp_path):
    files = {".gitignore": "out/\n*.local\nnode_modules/\n", "src/main.txt": "main\n", "notes.txt": "notes\n"}
    return make_repo(tmp_path / "repo", files)


def force_add(tree, files):
    write_files(tree, files)
    git(tree, "add", "-f", *files)


def list_stored_paths(world, work):
    return world.git("ls-tree", "-r", "--name-only", work.ignored_ref).splitlines()


@pytest.mark.parametrize(
    "commands",
    [
        [["add", "-f", "out/new.txt"]],
        [["add", "-f", "out/new.txt"], ["commit", "-m", "Add"]],
        [["add", "-f", "--intent-to-add", "out/new.txt"]],
        [["add", "-f", "out/new.txt"], ["update-index", "--split-index"]],
        [["add", "-f", "out/new.txt"], ["update-index", "--index-version", "4"]],
    ],
    ids=["staged", "committed", "intent-to-add", "split-index", "index-version-4"],
)
def test_file_added_with_git_is_recorded_with_its_content_on_disk(world, commands):
    def act(tree):
        write_files(tree, {"out/new.txt": "staged\n", "out/other.txt": "other\n"})
        for command in commands:
            git(tree, *command)
        write_files(tree, {"out/new.txt": "edited\n"})

    work = world.work(act)

    assert (work.changed, work.ignored) == (("out/new.txt",), ("out/other.txt",))
    assert world.texts(work.revision)["out/new.txt"] == "edited\n"


def test_file_moved_under_an_ignore_rule_is_recorded(world):
    work = world.work(lambda tree: git(tree, "mv", "notes.txt", "notes.local"))

    assert (work.changed, work.added) == (("notes.local", "notes.txt"), ("notes.local",))


def test_added_file_survives_a_merge_and_a_later_attempt(world):
    first = world.work(lambda tree: force_add(tree, {"out/new.txt": "new\n"}))
    world.merged({"src/main.txt": "changed\n"})

    def act(tree):
        git(tree, "clean", "-fdX")
        git(tree, "mv", "out/new.txt", "out/renamed.txt")

    assert world.work(act, earlier=first.revision).changed == ("out/renamed.txt",)


def test_recovery_records_added_and_ignored_files(world):
    tree = world.lease()
    force_add(tree.path, {"added.local": "a\n"})
    write_files(tree.path, {"other.local": "o\n"})

    work = world.reopen().recover("agent", world.head, "Work")

    assert (work.changed, work.ignored) == (("added.local",), ("other.local",))


def test_declared_paths_apply_to_one_lease(world):
    def act(tree):
        write_files(tree, {"a.local": "a\n"})
        declare_added_paths(tree, ["a.local"])

    assert world.work(act).changed == ("a.local",)
    assert world.work({"a.local": "a\n"}).changed == ()


def test_added_paths_cannot_lead_out_of_the_tree(world, tmp_path):
    write_files(tmp_path, {"outside/private.txt": "private\n"})

    def act(tree):
        force_add(tree, {"out/link/private.txt": "placeholder\n"})
        (tree / "out/link").rename(tree / "out/moved")
        (tree / "out/link").symlink_to(tmp_path / "outside")
        declare_added_paths(tree, ["out/../.git", "out/../../../index", "out//", str(tmp_path / "outside")])

    assert world.work(act).changed == ()


def test_agent_config_and_hooks_are_not_run(world, trap):
    def act(tree):
        force_add(tree, {"out/new.txt": "new\n"})
        write_files(tree, {"out/.gitattributes": "* filter=trap\n"})
        for key in ("core.fsmonitor", "filter.trap.clean", "core.pager"):
            git(tree, "config", key, str(trap))

    assert world.work(act).changed == ("out/new.txt",)


@pytest.mark.parametrize("replace_index", [os.mkfifo, os.mkdir, lambda path: path.write_text("DIRC corrupt")])
def test_files_are_reported_if_the_index_is_unreadable(world, replace_index):
    tree = world.lease()
    force_add(tree.path, {"a.local": "a\n"})
    (index := tree.writable[0] / "index").unlink()
    replace_index(index)

    work = world.workspace.record(tree, "Work")

    assert (work.changed, work.ignored) == ((), ("a.local",))


def test_adding_a_directory_does_not_record_caches_or_copies(start, repo):
    write_files(repo, {"out/settings.txt": "private\n"})

    def act(tree):
        write_files(tree, {"out/new.py": "", "out/__pycache__/new.pyc": "", "out/settings.txt": "edited\n"})
        write_files(tree, {"project.egg-info/PKG-INFO": ""})
        git(tree, "add", "-f", "out")
        git(tree, "add", "-A")

    work = start(repo, copy=["out/settings.txt"]).work(act)

    assert (work.changed, work.ignored, work.ignored_ref) == (("out/new.py",), (), None)


def test_added_package_is_recorded_only_in_a_new_directory(world):
    files = {"src/fixture/node_modules/a.js": "", "node_modules/runner/main.js": ""}

    work = world.work(lambda tree: force_add(tree, files))

    assert work.changed == ("src/fixture/node_modules/a.js",)
    assert work.ignored == ("node_modules/runner/main.js",)


def test_ignored_files_are_restored_for_the_next_attempt(world):
    first = world.work({"out/a.txt": "a\n", "out/b.txt": "b\n"})
    assert (first.changed, first.ignored) == ((), ("out/a.txt", "out/b.txt"))

    tree = world.reopen().lease("another agent", world.head, first.revision)
    assert (tree.path / "out/b.txt").stat().st_mtime < (tree.path / "notes.txt").stat().st_mtime
    second = world.work(lambda tree: git(tree, "add", "-f", "out/a.txt"), earlier=first.revision)

    assert (second.changed, second.ignored) == (("out/a.txt",), ("out/b.txt",))
    assert "out/b.txt" not in world.files(second.revision)


def test_ignored_files_of_merged_work_are_restored_only_for_its_agent(world):
    world.merged({"notes.txt": "changed\n", "a.local": "a\n"})

    assert (world.lease().path / "a.local").read_text() == "a\n"
    assert not (world.lease("another agent").path / "a.local").exists()


def test_restored_file_does_not_replace_merged_work(world):
    first = world.work({"out/a.txt": "ignored\n"})
    world.merged(lambda tree: (write_files(tree, {"out/a.txt": "merged\n"}), git(tree, "add", "-f", "out")))

    assert (world.lease(earlier=first.revision).path / "out/a.txt").read_text() == "merged\n"


def test_secret_in_an_ignored_file_is_stored_redacted(start, repo):
    secrets = Secrets.of_user()
    secrets.add(SECRET)
    world = start(repo, secrets=secrets)

    work = world.work({"env.local": f"KEY={SECRET}\n", f"{SECRET}.local": ""})

    assert work.secrets == () and SECRET not in str(work.ignored)
    assert world.git("show", f"{work.ignored_ref}:env.local").startswith("KEY=[secret")
    assert list_stored_paths(world, work) == ["env.local"]


def test_large_directory_is_reported_by_one_name_and_not_stored(world):
    def act(tree):
        write_files(tree, {f"out/{number}": "" for number in range(1001)} | {"small.local": "s\n"})
        with (tree / "large.local").open("wb") as file:
            file.truncate(21 * 2**20)

    work = world.work(act)

    assert work.ignored == ("large.local", "out/", "small.local")
    assert list_stored_paths(world, work) == ["small.local"]


def test_directory_that_ignores_itself_is_tool_output(start, repo):
    commit_files(repo, {"uploads/.gitignore": "*\n!.gitignore\n"})
    files = {"report/.gitignore": "# Generated\n*\n", "report/index.html": "", "uploads/sample.txt": ""}

    assert start(repo).work(files).ignored == ("uploads/sample.txt",)


def test_compiled_files_and_new_build_directories_are_tool_output(world):
    output = {"out/CMakeCache.txt": "", "out/sub/flags.make": "", "src/object.local": "\x7fELF\2\1"}
    in_source_build = {"src/CMakeCache.txt": "", "src/settings.local": "authored"}

    def act(tree):
        write_files(tree, output | in_source_build)
        (tree / "link.local").symlink_to("src/object.local")

    assert world.work(act).ignored == ("src/settings.local",)


def test_file_that_a_running_check_creates_is_tool_output(world):
    check_tree = world.workspace.clean_copy(world.head)
    write_files(check_tree.path, {"out/main.o": "compiled"})
    timer = threading.Timer(0.3, world.workspace.release, [check_tree])
    timer.start()

    work = world.work({"out/main.o": "compiled again", "out/guide.md": "authored"})

    timer.join()
    assert work.ignored == ("out/guide.md",)
