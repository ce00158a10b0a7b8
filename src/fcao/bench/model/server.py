"""Serves the scripted model as a provider would: with a prompt cache, and a wait for the tokens."""

import json
from dataclasses import replace
from functools import partial

from fcao.bench.model import answer
from fcao.bench.setting import Setting
from fcao.bench.workload import Workload
from fcao.testing.model_server import Request, ScriptedModel
from fcao.testing.wire import Json, WireFormat

_BLOCK_TOKENS = 128
_LEAST_CACHED = 1024


class PacedModel(ScriptedModel):
    def __init__(self, workload: Workload, setting: Setting) -> None:
        super().__init__(partial(answer, workload, setting))
        self._setting = setting
        self._prefixes: set[int] = set()

    def answer(self, path: str, headers: dict[str, str], body: Json, wire: WireFormat) -> Request:
        request = super().answer(path, headers, body, wire)
        tokens = replace(request.tokens, cached=min(self._cached(body), request.tokens.input))
        self._closing.wait(self._setting.seconds(tokens.input - tokens.cached, tokens.output))
        return replace(request, tokens=tokens)

    def _cached(self, body: Json) -> int:
        """The longest start that this prompt shares with an earlier one, in whole blocks."""
        prompt = json.dumps([body.get(key) for key in ("tools", "system", "messages")], ensure_ascii=False)
        size, digest, cached = 4 * _BLOCK_TOKENS, 0, 0
        for end in range(size, len(prompt) + 1, size):
            digest = hash((digest, prompt[end - size : end]))
            cached += _BLOCK_TOKENS * (digest in self._prefixes)
            self._prefixes.add(digest)
        return cached if cached >= _LEAST_CACHED else 0
