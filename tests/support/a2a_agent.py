"""An A2A agent on the official SDK, whose work is a shell script over the files that it was sent.

    with ScriptedAgent("echo right > answer.txt") as remote:
        project.run("", agents={"default": remote.config})

The script is written as for a command agent: the brief is in `$1` and on standard input, and it has
`FCAO_ROLE`, `FCAO_TASKS`, `FCAO_ATTEMPT`, `FCAO_REQUEST` and `FCAO_RESULT`. Files go back as they change, and
output as progress.

| The script | The agent |
|---|---|
| exits with an error | fails the task |
| sleeps | stalls |
| `kill -9 $$` | crashes: drops its connections, and has lost the task |
| `touch "$CUT"` | drops its connections, and works on |
| writes a `blocked` result | asks with `input-required`; the script runs again on the answer |
| writes a JSON list of A2A parts to `$PARTS` | returns them as they are |
"""

import asyncio
import json
import os
import signal
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, Part, Task, TaskState
from a2a.utils.errors import TaskNotFoundError
from google.protobuf.json_format import MessageToDict, ParseDict
from starlette.applications import Starlette

from fcao.listening import LOOPBACK, Guard, bind, server_for, url_of


class ScriptedAgent(AgentExecutor):
    def __init__(self, script, *, streaming=True, version="1.0", binding="JSONRPC", token=None, card=None):
        self.messages = []
        """All that it was sent."""
        self.cancelled = []
        self._script = script
        self._processes = []
        self._folder = tempfile.TemporaryDirectory()
        self._listener = bind(LOOPBACK, 0)
        self.url = url_of(self._listener)
        self.config = {"adapter": "a2a", "url": self.url}
        given = {
            "name": "Scripted",
            "description": "Runs a shell script",
            "version": "1",
            "supported_interfaces": [
                {"url": self.url, "protocol_binding": binding, "protocol_version": version}
            ],
            "capabilities": {"streaming": streaming},
            "default_input_modes": ["*/*"],
            "default_output_modes": ["*/*"],
            "skills": [{"id": "work", "name": "Work", "description": "Works", "tags": ["code"]}],
        }
        card = AgentCard(**given | (card or {}))
        self._handler = handler = _Forgetful(self, InMemoryTaskStore(), card)
        older = {"enable_v0_3_compat": version != "1.0"}
        routes = create_jsonrpc_routes(handler, "/", **older) + create_rest_routes(handler, **older)
        app = Starlette(routes=create_agent_card_routes(card) + routes)
        self._server = server_for(
            Guard(app, token, public=["/.well-known/agent-card.json"]) if token else app
        )
        self._server.config.lifespan = "off"
        self._thread = threading.Thread(target=self._server.run, args=([self._listener],))

    @property
    def task_ids(self):
        return list(dict.fromkeys(message.task_id for message in self.messages))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._end_processes()
        self._server.should_exit = self._server.force_exit = True
        self._thread.join()
        self._folder.cleanup()

    async def execute(self, context, event_queue):
        self.messages.append(context.message)
        if not context.current_task:
            status = {"state": TaskState.TASK_STATE_SUBMITTED}
            await event_queue.enqueue_event(
                Task(id=context.task_id, context_id=context.context_id, status=status)
            )
        updater = TaskUpdater(event_queue, context.task_id, context.context_id)
        await updater.start_work()
        run = _Run(Path(self._folder.name, context.task_id), context.message, updater)
        process = await run.start(self._script)
        self._processes.append((context.task_id, process))
        while True:
            has_ended = process.returncode is not None
            await run.report()
            if run.wants_a_cut():
                self._drop_connections()
            if has_ended:
                break
            await asyncio.sleep(0.02)
        if process.returncode != -signal.SIGKILL:
            await run.finish(process.returncode)
        elif context.task_id not in self.cancelled:
            self._handler.lost.add(context.task_id)
            # What it had sent is given a moment to arrive.
            await asyncio.sleep(0.1)
            self._drop_connections()

    async def cancel(self, context, event_queue):
        self.cancelled.append(context.task_id)
        self._end_processes(context.task_id)
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()

    def _end_processes(self, only=None):
        for task_id, process in self._processes:
            if process.returncode is None and only in (None, task_id):
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def _drop_connections(self):
        for connection in list(self._server.server_state.connections):
            connection.transport.abort()


class _Forgetful(DefaultRequestHandler):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.lost = set()

    async def on_get_task(self, params, context):
        if params.id in self.lost:
            raise TaskNotFoundError
        return await super().on_get_task(params, context)


class _Run:
    def __init__(self, folder, message, updater):
        self._folder, self._tree, self._message, self._updater = folder, folder / "tree", message, updater
        self._tree.mkdir(parents=True, exist_ok=True)
        for part in (part for part in message.parts if part.filename):
            (self._tree / part.filename).parent.mkdir(parents=True, exist_ok=True)
            (self._tree / part.filename).write_bytes(part.raw)
            (self._tree / part.filename).chmod(
                0o755 if MessageToDict(part.metadata).get("executable") else 0o644
            )
        self._known, self._printed = self._files(), ""

    async def start(self, script):
        request = next(iter(MessageToDict(self._message.metadata).values()))
        brief = self._message.parts[0].text
        paths = {name: self._folder / name for name in ("FCAO_REQUEST", "FCAO_RESULT", "PARTS", "CUT")}
        paths["FCAO_RESULT"].unlink(missing_ok=True)
        paths["FCAO_REQUEST"].write_text(json.dumps(request | {"prompt": brief}))
        (self._folder / "brief").write_text(brief)
        variables = {name: str(path) for name, path in paths.items()} | {
            "PATH": os.environ["PATH"],
            "FCAO_ROLE": request["agent_identity"]["role"],
            "FCAO_TASKS": " ".join(task["id"] for task in request["tasks"]),
            "FCAO_ATTEMPT": str(int(request["attempt"])),
        }
        with (self._folder / "brief").open() as source, (self._folder / "output").open("w") as output:
            streams = {"stdin": source, "stdout": output, "stderr": output}
            return await asyncio.create_subprocess_exec(
                *("sh", "-c", script, "agent", brief),
                cwd=self._tree,
                env=variables,
                start_new_session=True,
                **streams,
            )

    def wants_a_cut(self):
        with suppress(FileNotFoundError):
            (self._folder / "CUT").unlink()
            return True
        return False

    async def report(self):
        known, self._known = self._known, self._files()
        parts = [
            Part(raw=content, filename=path, metadata={"executable": executable})
            for path, (content, executable) in self._known.items()
            if known.get(path) != (content, executable)
        ]
        if deleted := sorted(known.keys() - self._known.keys()):
            parts.append(_data({"deleted": deleted}))
        if parts:
            await self._updater.add_artifact(parts)
        printed, self._printed = self._printed, (self._folder / "output").read_text(errors="replace")
        if printed != self._printed:
            await self._updater.start_work(self._said(self._printed[len(printed) :]))

    async def finish(self, code):
        if code:
            return await self._updater.failed(self._said(f"exited with code {code}\n{self._printed}"))
        if parts := self._json("PARTS"):
            await self._updater.add_artifact([ParseDict(part, Part()) for part in parts])
        if result := self._json("FCAO_RESULT"):
            await self._updater.add_artifact([_data(result)])
            if result.get("status") == "blocked" and "question" in result:
                return await self._updater.requires_input(self._said(result["question"]))
        return await self._updater.complete(self._said(self._printed or "Done"))

    def _said(self, text):
        return self._updater.new_agent_message([Part(text=text)])

    def _json(self, name):
        path = self._folder / name
        return json.loads(path.read_text()) if path.exists() else None

    def _files(self):
        files = {}
        for path in self._tree.rglob("*"):
            with suppress(FileNotFoundError, IsADirectoryError):
                files[str(path.relative_to(self._tree))] = path.read_bytes(), os.access(path, os.X_OK)
        return files


def _data(value):
    return ParseDict({"data": value}, Part())
