"""The arguments, variables and files through which one execution of a command agent is asked and answers."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from fcao.config.presets import SCRATCH
from fcao.core.execution import ExecutionRequest
from fcao.errors import UsageError
from fcao.sandbox import Sandbox

_PROMPT = "{prompt}"
_PROMPT_FILE = "{prompt_file}"
_PLACEHOLDER = re.compile(rf"(?<!\$)({'|'.join(map(re.escape, (_PROMPT, _PROMPT_FILE, SCRATCH)))})")
"""`${prompt}` is a shell's variable, and is left alone."""
_ARGUMENT_BYTES = 120_000
"""Linux takes 128 KiB in one argument."""
_RESULT = "result.json"
_RESULT_BYTES = 1 << 20


class Exchange:
    def __init__(self, request: ExecutionRequest, sandbox: Sandbox) -> None:
        self._request = request
        self._sandbox = sandbox
        self.directory = Path(tempfile.mkdtemp(prefix="", dir=sandbox.tmp))
        self._brief = sandbox.secrets.redact(request.prompt).encode(errors="replace")
        self._brief_file = self._write("brief.md", self._brief)
        fields = self._sandbox.secrets.redact_json(msgspec.to_builtins(request))
        self._request_file = self._write("request.json", msgspec.json.encode(fields))

    def arguments(self, command: Sequence[str]) -> list[str]:
        return [self._fill(argument) for argument in command]

    def standard_input(self, command: Sequence[str]) -> bytes | None:
        used = {found for argument in command for found in _PLACEHOLDER.findall(argument)}
        return None if used & {_PROMPT, _PROMPT_FILE} else self._brief

    def variables(self, settings: Mapping[str, str]) -> dict[str, str]:
        return {name: value.replace(SCRATCH, str(self.directory)) for name, value in settings.items()} | {
            "FCAO_ROLE": self._request.role.value,
            "FCAO_TASKS": " ".join(task.id for task in self._request.tasks),
            "FCAO_ATTEMPT": str(self._request.attempt),
            "FCAO_REQUEST": str(self._request_file),
            "FCAO_RESULT": str(self.directory / _RESULT),
        }

    def result(self) -> object:
        """Raises `FileNotFoundError` if the agent wrote none, and `UsageError` if it cannot be read."""
        try:
            with self._sandbox.open_file(self.directory / _RESULT, "rb") as file:
                data = file.read(_RESULT_BYTES + 1)
            if len(data) > _RESULT_BYTES:
                raise UsageError(f"it is larger than {_RESULT_BYTES:,} bytes")
            # Decoded before it is redacted, since JSON has many ways to spell one secret.
            return self._sandbox.secrets.redact_json(msgspec.json.decode(data.decode("utf-8-sig")))
        except FileNotFoundError:
            raise
        except OSError as error:
            raise UsageError(f"it cannot be read: {error}") from None
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise UsageError(f"it is not JSON: {error}") from None

    def _fill(self, argument: str) -> str:
        """In one pass, so that a placeholder within the brief stays text."""
        values = {_PROMPT_FILE: str(self._brief_file), SCRATCH: str(self.directory)}
        if uses := argument.count(_PROMPT):
            values[_PROMPT] = self._brief_within((_ARGUMENT_BYTES - len(os.fsencode(argument))) // uses)
        filled = _PLACEHOLDER.sub(lambda found: values[found[0]], argument)
        reads_as_option = filled.startswith("-") and not argument.startswith("-")
        return f" {filled}" if reads_as_option else filled

    def _brief_within(self, room: int) -> str:
        if len(self._brief) <= room and b"\0" not in self._brief:
            return self._brief.decode()
        pointer = f"This brief is shortened. Before you start, read the whole of it in {self._brief_file}"
        text = self._brief.replace(b"\0", b"")
        if len(text) > (part := max(room // 2 - 1000, 1)) * 2:
            # What failed last time comes at the end, so both ends are kept.
            text = text[:part] + b"\n[...]\n" + text[-part:]
        return f"{pointer}\n\n{text.decode(errors='ignore')}"

    def _write(self, name: str, data: bytes) -> Path:
        with self._sandbox.open_file(self.directory / name, "wb") as file:
            file.write(data)
        return self.directory / name
