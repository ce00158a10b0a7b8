"""The real `fcao serve` in a repository of its own, and the official client for it."""

import asyncio
import json
import os
import subprocess
import uuid
from pathlib import Path

import httpx
from a2a.client import ClientConfig, create_client
from a2a.types import GetTaskRequest, Message, Part, Role, SendMessageRequest, TaskState

from support.project import FCAO, Project, wait_until

TOKEN_NAME = "REMOTE_TOKEN"


class Server:
    def __init__(self, folder, script, *options, port=0, **profile):
        folder.mkdir()
        self.project = project = Project(folder)
        profile = {"agents": {"default": project.agent(script)}, "checks": {"tests": "sh check.sh"}} | profile
        self._command = [
            *FCAO,
            "serve",
            "--json",
            "--profile",
            project.file("profile.json", profile),
            *options,
        ]
        self._port = port

    def __enter__(self):
        command = [*self._command, "--port", str(self._port)]
        with (self.project.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                command, cwd=self.project.root, stdout=subprocess.PIPE, stderr=log
            )
        printed = ""
        while not printed.rstrip().endswith("}"):
            printed += (line := self.process.stdout.readline().decode())
            assert line, self.log
        said = json.loads(printed)
        self.url, self.token_file = said["url"], said["token_file"]
        self.token = Path(self.token_file).read_text() if self.token_file else os.environ["FCAO_SERVE_TOKEN"]
        self._port = httpx.URL(self.url).port
        self.config = {"adapter": "a2a", "url": self.url, "api_key_env": TOKEN_NAME}
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=60)

    @property
    def log(self):
        return (self.project.folder / "log").read_text()

    def call(self, method, request, **settings):
        """One call with the official client. A stream comes back as a list."""

        async def call():
            async with httpx.AsyncClient(
                headers={"Authorization": f"Bearer {self.token}"}, timeout=60
            ) as http:
                client = await create_client(self.url, ClientConfig(httpx_client=http, **settings))
                answer = getattr(client, method)(request)
                return [one async for one in answer] if hasattr(answer, "__aiter__") else await answer

        return asyncio.run(call())

    def send(self, request, *, waits=True):
        return self.call("send_message", request, streaming=False, polling=not waits)[0].task

    def task(self, task_id, state):
        """Once it is in that state."""
        wanted, request = TaskState.Value(f"TASK_STATE_{state}"), GetTaskRequest(id=task_id)
        wait_until(lambda: self.call("get_task", request).status.state == wanted)
        return self.call("get_task", request)


def saying(text, *parts, **fields):
    message = Message(
        message_id=str(uuid.uuid4()), role=Role.ROLE_USER, parts=[Part(text=text), *parts], **fields
    )
    return SendMessageRequest(message=message)


def state_of(task):
    return TaskState.Name(task.status.state).removeprefix("TASK_STATE_")
