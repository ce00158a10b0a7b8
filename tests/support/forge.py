"""A stand-in for GitHub's REST API over a real bare repository, with the real `gh` in front of it.

gh sends all to a Unix socket, and the host's name is one that never resolves.
"""

import json
import re
import shutil
import socketserver
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from support.repos import commit_files, git, write_files

HOST = "forge.invalid"
TOKEN = "dummy-7Hq2Lx9Vb4Nc8Rt1Zk"
PAGE = 2
"""Far below what is asked for, so that short lists have pages."""
_ACTIONS = {"slug": "github-actions"}


def job(name="build", conclusion="success", log="", **fields):
    status = "completed" if conclusion else "in_progress"
    return {"name": name, "status": status, "conclusion": conclusion, "app": _ACTIONS, "log": log} | fields


class Forge:
    """`ci(commit)` gives a commit's check runs, `statuses(commit)` its statuses, and `suites` likewise."""

    def __init__(self, project):
        self.folder, self.remote = project.folder, project.folder / "remote.git"
        git(self.folder, "init", "-q", "--bare", "-b", "main", str(self.remote))
        git(self.remote, "config", "core.logAllRefUpdates", "true")
        git(project.root, "remote", "add", "origin", str(self.remote))
        git(project.root, "push", "-q", "origin", "main")
        self.issues, self.pulls, self.asked, self.logs = {}, [], [], {}
        self.said = {"reviews": [], "inline": [], "conversation": []}
        self.permissions = {"writer": "write", "owner": "admin", "reader": "read"}
        self.ci = self.statuses = self.suites = lambda commit: []
        self.pull_fields = dict
        """Returns fields that replace those of a single pull request, each time that one is read."""
        self.protected_checks, self.ruleset_checks = [], []
        self.faults = []
        """Each is a pattern of `METHOD path`, and the reply that takes the place of the next that matches."""
        self._ids = {}

    def say(self, body, login="writer", kind="conversation", **fields):
        user = {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}
        about = {"id": len(self.said[kind]) + 1, "user": user, "author_association": "MEMBER"}
        self.said[kind].append(about | {"body": body} | fields)

    def file(self, commit, path):
        listed = git(self.remote, "ls-tree", "--name-only", commit, "--", path)
        return git(self.remote, "show", f"{commit}:{path}") if listed else None

    def pushes(self, branch):
        """Oldest first."""
        log = self.remote / "logs/refs/heads" / branch
        return [line.split()[1] for line in log.read_text().splitlines()] if log.exists() else []

    def certificates(self, commit):
        tree = git(self.remote, "rev-parse", f"{commit}^{{tree}}")
        refs = git(self.remote, "for-each-ref", "--format=%(refname)", f"refs/fcao/certificates/{tree}")
        return [git(self.remote, "show", f"{ref}:certificate.json") for ref in refs.split()]

    def push_as_a_person(self, branch, files, *, onto=None):
        clone = Path(tempfile.mkdtemp(dir=self.folder))
        git(self.folder, "clone", "-q", "-b", branch, str(self.remote), str(clone))
        git(clone, "reset", "-q", "--hard", onto or "HEAD")
        commit = commit_files(clone, files, "By a person")
        git(clone, "push", "-q", "--force", "origin", branch)
        return commit

    def answer(self, method, address, fields):
        """The status, the headers and the body."""
        path, query = address.path.removeprefix("/api/v3"), dict(parse_qsl(address.query))
        self.asked.append(line := f"{method} {path}")
        fault = next((one for one in self.faults if re.search(one[0], line)), None)
        if fault:
            self.faults.remove(fault)
        if fault and fault[1] != "lost":
            return fault[1]
        if found := re.fullmatch(r"/repos/team/project/actions/jobs/(\d+)/logs", path):
            return 302, {"Location": f"https://logs.{HOST}/log/{found[1]}"}, b""
        if path.startswith("/log/"):
            return 200, {"Content-Type": "text/plain"}, self.logs[int(path[5:])].encode()
        parts = path.removeprefix("/repos/team/project").split("/")[1:]
        status, body = self._route(method, parts, query, fields)
        return None if fault else (status, *_paged(body, int(query.get("page", 1))))

    def _route(self, method, parts, query, fields):
        match [method, *parts]:
            case ["GET"]:
                return 200, {"full_name": "team/project", "default_branch": "main"}
            case ["GET", "issues", number] if int(number) in self.issues:
                return 200, {"html_url": f"https://{HOST}/team/project/issues/{number}"} | self.issues[
                    int(number)
                ]
            case [_, "pulls", *rest]:
                return self._of_pulls([method, *rest], query, fields)
            case ["GET", "issues", _, "comments"]:
                return 200, self.said["conversation"]
            case ["GET", "collaborators", login, "permission"] if login in self.permissions:
                return 200, {"permission": self.permissions[login], "role_name": self.permissions[login]}
            case ["GET", "commits", commit, "check-runs"]:
                return 200, {"check_runs": [self._run(commit, one) for one in self.ci(commit)]}
            case ["GET", "commits", commit, "check-suites"]:
                return 200, {
                    "check_suites": [{"status": "queued", "app": {"slug": "idle"}}, *self.suites(commit)]
                }
            case ["GET", "commits", commit, "status"]:
                return 200, {"statuses": self.statuses(commit)}
            case ["GET", "check-runs", _, "annotations"]:
                return 200, [
                    {"path": "a.py", "start_line": 3, "annotation_level": "failure", "message": "Unused"}
                ]
        return self._route_branch_rules([method, *parts])

    def _route_branch_rules(self, request):
        match request:
            case ["GET", "branches", _]:
                required = {"enforcement_level": "everyone", "contexts": self.protected_checks}
                return 200, {"protection": {"required_status_checks": required}}
            case ["GET", "rules", "branches", _]:
                parameters = {"required_status_checks": [{"context": one} for one in self.ruleset_checks]}
                return 200, [
                    {"type": "deletion"},
                    {"type": "required_status_checks", "parameters": parameters},
                ]
        return 404, {"message": "Not Found"}

    def _of_pulls(self, request, query, fields):
        match request:
            case ["GET"]:
                ours = (one for one in reversed(self.pulls) if one["label"] == query["head"])
                return 200, [
                    self._pull(one) for one in ours if query.get("state", "open") in ("all", one["state"])
                ]
            case ["POST"]:
                return self._create(fields)
            case ["GET" | "PATCH", number]:
                self.pulls[int(number) - 1].update(fields)
                pull = self._pull(self.pulls[int(number) - 1])
                return 200, pull | {"mergeable": self._can_merge(pull)} | self.pull_fields()
            case ["GET", _, what]:
                return 200, self.said["inline" if what == "comments" else what]
        return 404, {"message": "Not Found"}

    def _create(self, fields):
        label = fields["head"] if ":" in fields["head"] else f"team:{fields['head']}"
        is_there = any(one["label"] == label and one["state"] == "open" for one in self.pulls)
        if is_there or len(fields["body"]) > 65_536 or not self.pushes(label.partition(":")[2]):
            return 422, {"message": "Validation Failed", "errors": [{"message": "It cannot be opened"}]}
        self.pulls.append(fields | {"label": label, "state": "open", "number": len(self.pulls) + 1})
        return 201, self._pull(self.pulls[-1])

    def _can_merge(self, pull):
        command = ["git", "merge-tree", "--write-tree", pull["base"]["ref"], pull["sha"]]
        return subprocess.run(command, cwd=self.remote, capture_output=True).returncode != 1

    def _pull(self, pull):
        pull["sha"] = [pull.get("sha", ""), *self.pushes(pull["label"].partition(":")[2])][-1]
        address = f"https://{HOST}/team/project/pull/{pull['number']}"
        head = {"label": pull["label"], "sha": pull["sha"]}
        return pull | {"html_url": address, "head": head, "base": {"ref": pull.get("base", "main")}}

    def _run(self, commit, run):
        number = run.get("id") or self._ids.setdefault((commit, run["name"]), len(self._ids) + 100)
        self.logs[number] = run["log"]
        return run | {"id": number, "head_sha": commit}


def _paged(body, page):
    key = next((key for key in ("check_runs", "check_suites", "statuses") if key in body), None)
    items, headers = body[key] if key else body, {}
    if isinstance(items, list):
        part = items[(page - 1) * PAGE : page * PAGE]
        body = {key: part, "total_count": len(items)} if key else part
        headers = {"Link": f'<https://{HOST}/?page={page + 1}>; rel="next"'} if items[page * PAGE :] else {}
    return headers, body


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        fields = json.loads(b"".join(self._chunks()) or "{}")
        if self.headers["Host"] == HOST and self.headers["Authorization"] != f"token {TOKEN}":
            reply = 401, {}, {"message": "Bad credentials"}
        elif (reply := self.server.forge.answer(self.command, urlsplit(self.path), fields)) is None:
            return
        status, headers, body = reply
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(data)} | headers
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def _chunks(self):
        yield self.rfile.read(int(self.headers.get("Content-Length", 0)))
        size = self.headers["Transfer-Encoding"] == "chunked"
        while size:
            size = int(self.rfile.readline(), 16)
            yield self.rfile.read(size + 2)[:-2]

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_):
        pass


def serve(project, monkeypatch, home):
    """The body of a fixture."""
    if shutil.which("gh") is None:
        pytest.skip("GitHub's gh is not on PATH")
    # A socket's path must be short.
    with (
        tempfile.TemporaryDirectory() as short,
        socketserver.UnixStreamServer(f"{short}/s", _Handler) as server,
    ):
        write_files(home, {"gh/config.yml": f'version: "1"\nhttp_unix_socket: {short}/s\n'})
        variables = {"GH_CONFIG_DIR": str(home / "gh"), "GH_HOST": HOST, "GH_REPO": "team/project"}
        quiet = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0", "DO_NOT_TRACK": "1"}
        for name, value in (variables | quiet | {"GH_ENTERPRISE_TOKEN": TOKEN}).items():
            monkeypatch.setenv(name, value)
        server.forge = Forge(project)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.forge
        server.shutdown()
