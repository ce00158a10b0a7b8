import pytest
from support.forge import serve


@pytest.fixture
def forge(project, monkeypatch, home):
    yield from serve(project, monkeypatch, home)
