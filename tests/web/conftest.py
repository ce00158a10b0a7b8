"""The real `fcao ui`, and a browser that notes every error and every request."""

import re
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import httpx
import pytest
from playwright.sync_api import expect
from support.project import FCAO

from benchmarks.browser import chromium, chromium_path

expect.set_options(timeout=90_000)


@dataclass
class Served:
    process: subprocess.Popen
    said: str
    door: Path
    url: str
    token: str

    def request(self, method, path, headers=None, json=None, **query):
        query = {"token": self.token} | query
        return httpx.request(method, self.url + path, params=query, headers=headers, json=json, timeout=90)

    def page(self):
        return self.request("GET", "/world").text

    def act(self, action, world, ask="", **form):
        return self.request("POST", f"/act/{action}", json=form, world=world, ask=ask)

    def asks(self):
        return re.findall(r'id="ask-(\w+)"', self.page())


@pytest.fixture
def ui(project):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen([*FCAO, "ui"], cwd=project.root, text=True, **streams)
    try:
        said = process.stdout.readline() + process.stdout.readline()
        door = Path(unquote(re.search(r"file://(\S+)", said)[1]))
        token = re.search(r"token=([\w-]+)", door.read_text())[1]
        yield Served(process, said, door, re.search(r"http://\S+", said)[0], token)
    finally:
        process.terminate()
        out, err = process.communicate(timeout=60)
    assert "Traceback" not in err and token not in out + err, err
    assert not door.exists()


@pytest.fixture
def browsing():
    """Opens pages that may ask only for what starts with one of `allowed`, and may log nothing."""
    if not chromium_path():
        pytest.skip("chromium is not on PATH")

    @contextmanager
    def opened(address, *allowed, **options):
        logged, asked = [], []
        with chromium() as browser:
            page = browser.new_page(**options)
            page.set_default_timeout(90_000)
            page.on("console", lambda message: logged.append(message.text))
            page.on("pageerror", lambda error: logged.append(str(error)))
            page.on("request", lambda request: asked.append(request.url))
            page.goto(address)
            page.logged = logged
            yield page
        assert logged == []
        assert [url for url in asked if not url.startswith((address, *allowed))] == []

    return opened
