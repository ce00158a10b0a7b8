import shutil
import time

import pytest
from support.checking import lines
from support.repos import commit_files, write_files

from fcao.runtime.checking import kept

pytestmark = pytest.mark.anyio
CHECK = 'echo run >> "$NOTES/runs"; sh check.sh || [ -e "$NOTES/mended" ]'


@pytest.fixture
def any_duration(monkeypatch):
    monkeypatch.setattr(kept, "_SHORTEST_MS", 0)


async def test_a_worlds_result_is_the_next_ones_base_and_a_quick_run_is_not_kept(world, project, monkeypatch):
    first = world()
    result = first.candidate({"answer.txt": "right\n"})
    slow = await first.run(f"sleep 1; {CHECK}", result)
    monkeypatch.setattr(kept, "_SHORTEST_MS", 60_000)
    await first.run(CHECK, result)
    later = world()
    assert not (await later.run(slow.check, later.candidate({"answer.txt": "right\n"}))).reused
    commit_files(project.root, {"answer.txt": "right\n"})
    runs, last = len(lines(project.notes / "runs")), world()
    again = await last.run(CHECK), await last.run(slow.check)
    assert [one.reused for one in again] == [False, True] and again[1].passed
    assert last.output(again[1]) == "right\n" and len(lines(project.notes / "runs")) == runs + 1


@pytest.mark.parametrize("change", [None, "copy", "variable", "day", "contradiction", "archive", "repeat"])
async def test_what_voids_a_kept_failure(world, project, monkeypatch, any_duration, change):
    write_files(project.root, {"a.local": "1"})
    settings = {"workspace": {"copy": ["a.local"]}}
    first = world(**settings)
    assert (await first.run(CHECK)).status == "FAILED"
    if change == "copy":
        write_files(project.root, {"a.local": "2"})
    elif change == "variable":
        monkeypatch.setenv("TZ", "Asia/Taipei")
    elif change == "day":
        monkeypatch.setattr(time, "time", lambda now=time.time: now() + 86_401)
    elif change == "contradiction":
        (project.notes / "mended").touch()
        assert (await first.run(CHECK, repeat=1)).passed
    elif change == "archive":
        state_dir = project.root / ".git/fcao"
        shutil.copytree(state_dir.rename(project.folder / "old"), state_dir)
    assert (await world(**settings).run(CHECK, repeat=int(change == "repeat"))).reused == (change is None)


async def test_clean_keeps_those_of_likely_bases(world, project, any_duration):
    bench = world()
    await bench.run("true")
    await bench.run("true", bench.candidate({"a": ""}))
    assert len(list((project.root / ".fcao/receipts").iterdir())) == 2
    assert project.fcao("clean").code == 0
    assert len(list((project.root / ".fcao/receipts").iterdir())) == 1
    assert (await world().run("true")).reused
