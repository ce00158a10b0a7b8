"""A confined program that speaks JSON-RPC on its standard input and output."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial

from msgspec.structs import replace
from pydantic import ValidationError

from fcao.adapters.command.outcomes import ended, failed, tail
from fcao.adapters.json_lines import JsonLines
from fcao.adapters.transcript import Transcript
from fcao.core.execution import ExecutionResult
from fcao.sandbox import Dialogue, Excerpt, Sandbox

_NOISE_KEPT = 4_000


class Peer:
    def __init__(self, program: str, dialogue: Dialogue, sandbox: Sandbox, transcript: Transcript) -> None:
        self._program = program
        self._dialogue = dialogue
        self._secrets = sandbox.secrets
        self._transcript = transcript
        self._noise = Excerpt(_NOISE_KEPT)
        self.lines = JsonLines(dialogue.read, dialogue.write, self._on_noise)

    async def hang_up(self) -> None:
        """Lets it save what it keeps, and exit."""
        await self._dialogue.hang_up()

    async def lost(self) -> ExecutionResult:
        """The result, once the connection has ended with an answer still owed."""
        if self.lines.fault:
            return failed(f"{self._program} {self.lines.fault}")
        if (finished := await self._dialogue.hang_up()) is None:
            return failed(f"{self._program} dropped the connection before it answered")
        said = f"{tail(self._noise.text())}\n{finished.output}".strip()
        early = "" if finished.start_error else " gave no answer, and"
        return ended(self._program + early, replace(finished, output=said))

    def _on_noise(self, lines: bytes) -> None:
        self._noise.add(self._secrets.redact_bytes(lines))
        self._transcript.stream("stdout", lines, live=False)


def breach(error: ValidationError) -> str:
    """Without the values, of which the library's own words show a part that masking would miss."""
    first = error.errors()[0]
    return f"broke the protocol: {'.'.join(map(str, (error.title, *first['loc'])))}: {first['msg']}"


@asynccontextmanager
async def start_peer(
    sandbox: Sandbox, argv: Sequence[str], env: Mapping[str, str], transcript: Transcript
) -> AsyncIterator[Peer]:
    on_errors = partial(transcript.stream, "stderr", live=False)
    async with sandbox.converse(argv, env=env, on_errors=on_errors) as dialogue:
        yield Peer(argv[0], dialogue, sandbox, transcript)
