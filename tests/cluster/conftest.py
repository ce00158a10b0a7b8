import json

import pytest

from benchmarks.cluster_rig import NO_SERVER, ClusterRig, has_server


@pytest.fixture
def rig(tmp_path):
    """With nothing started yet."""
    if not has_server():
        pytest.skip(NO_SERVER)
    with ClusterRig(tmp_path / "cluster") as made:
        yield made
    for log in made.folder.glob("*.log"):
        assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture
def cluster(rig):
    """A server, and the worker `one`."""
    rig.start_server()
    rig.start_worker("one")
    return rig


@pytest.fixture
def events(project):
    def of_type(name):
        lines = map(json.loads, project.fcao("log", "--json").out.splitlines())
        return [line for line in lines if line["event_type"] == name]

    return of_type


@pytest.fixture
def project(project, monkeypatch):
    """A run waits for its cluster until the deadline, so a test that fails must not leave one behind."""
    runs, start = [], project.start

    def start_and_note(*arguments, **profile):
        runs.append(start(*arguments, **profile))
        return runs[-1]

    monkeypatch.setattr(project, "start", start_and_note)
    yield project
    for run in runs:
        run.kill()
        run.wait()
