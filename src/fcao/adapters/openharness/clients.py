"""OpenHarness's API clients, extended to make one attempt at a call and to count its tokens truly.

They convert messages and parse streams as they always do. Each attempt runs on a shallow copy of the client
whose SDK is wrapped, which is where the request is completed and the counts are read.
"""

import copy
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Protocol

import openai
from openharness.api.client import AnthropicApiClient, ApiMessageCompleteEvent, ApiMessageRequest
from openharness.api.codex_client import CodexApiClient
from openharness.api.copilot_client import CopilotClient
from openharness.api.errors import AuthenticationFailure
from openharness.api.openai_client import OpenAICompatibleClient

from fcao.adapters.openharness.provider import Login, Provider
from fcao.adapters.pricing import Tokens
from fcao.config.profile import ApiFormat
from fcao.errors import UsageError
from fcao.sandbox import Secrets

if TYPE_CHECKING:
    import anthropic


@dataclass(frozen=True)
class Listener:
    count: Callable[[Tokens], None]
    """Called once if the provider gave counts, even when the attempt then fails."""
    hear: Callable[[], None]
    """Called for each piece of a reply, which shows that a slow model is alive."""


# The SDKs insist on a key, also for a local server that takes none.
_NO_KEY = "none"
_CACHE_MARKER = {"cache_control": {"type": "ephemeral"}}


class Client(Protocol):
    provider: Provider

    async def ask(self, request: ApiMessageRequest, listener: Listener) -> ApiMessageCompleteEvent:
        """One attempt."""
        ...

    async def close(self) -> None: ...


def connect(provider: Provider, secrets: Secrets) -> Client:
    if provider.key:
        secrets.add(provider.key)
    try:
        if provider.login is Login.CODEX:
            return CodexClient(provider, _login_token(provider, secrets))
        if provider.api_format is ApiFormat.ANTHROPIC:
            return AnthropicClient(provider, secrets)
        return OpenAIClient(provider, secrets)
    except AuthenticationFailure as error:
        raise UsageError(f"OpenHarness is set to a subscription that it cannot use: {error}") from None


class OpenAIClient(OpenAICompatibleClient):
    def __init__(self, provider: Provider, secrets: Secrets) -> None:
        self.provider = provider
        self._asks_for_usage = True
        if provider.login is Login.COPILOT:
            self._client = CopilotClient()._inner._client
            secrets.add(self._client.api_key)
        else:
            super().__init__(provider.key or _NO_KEY, base_url=provider.base_url)
        headers = _withheld_headers(provider, openai.omit) | {
            "Authorization": f"Bearer {self._client.api_key}"
        }
        self._client = self._client.with_options(max_retries=0, default_headers=headers)

    async def ask(self, request: ApiMessageRequest, listener: Listener) -> ApiMessageCompleteEvent:
        attempt: Any = copy.copy(self)
        completions = SimpleNamespace(create=partial(self._create, listener))
        attempt._client = SimpleNamespace(chat=SimpleNamespace(completions=completions))
        return await _last(attempt._stream_once(request))

    async def close(self) -> None:
        await self._client.close()

    async def _create(self, listener: Listener, **params: Any) -> AsyncIterator[Any]:
        create = self._client.chat.completions.create
        params.pop("stream_options", None)
        if self._asks_for_usage:
            try:
                return _counted(await create(**params, stream_options={"include_usage": True}), listener)
            except openai.APIStatusError as error:
                if "stream_options" not in error.message:
                    raise
                self._asks_for_usage = False
        return _counted(await create(**params), listener)


async def _counted(stream: Any, listener: Listener) -> AsyncIterator[Any]:
    usage = None
    try:
        async with stream:
            async for chunk in stream:
                usage = chunk.usage or usage
                listener.hear()
                yield chunk
    finally:
        _count_openai(usage, listener)


def _count_openai(usage: openai.types.CompletionUsage | None, listener: Listener) -> None:
    if usage is None or not usage.prompt_tokens:
        return
    prompt, details = usage.prompt_tokens, usage.prompt_tokens_details
    # Some providers count a model's thinking in the total alone.
    output = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - prompt)
    cached = details.cached_tokens if details else None
    listener.count(Tokens(prompt, output, cached and min(cached, prompt)))


class AnthropicClient(AnthropicApiClient):
    def __init__(self, provider: Provider, secrets: Secrets) -> None:
        self.provider = provider
        # The SDK adds the version to the path itself.
        base_url = provider.base_url.rstrip("/").removesuffix("/v1")
        if provider.login is Login.CLAUDE:
            token = partial(_login_token, provider, secrets)
            super().__init__(
                auth_token=token(), claude_oauth=True, auth_token_resolver=token, base_url=base_url
            )
        else:
            super().__init__(provider.key or _NO_KEY, base_url=base_url)

    def _create_client(self) -> "anthropic.AsyncAnthropic":
        import anthropic

        headers = _withheld_headers(self.provider, anthropic.omit)
        if self._api_key:
            headers["X-Api-Key"] = self._api_key
        return super()._create_client().with_options(max_retries=0, default_headers=headers)

    async def ask(self, request: ApiMessageRequest, listener: Listener) -> ApiMessageCompleteEvent:
        self._refresh_client_auth()
        attempt: Any = copy.copy(self)
        messages = SimpleNamespace(stream=partial(self._stream, listener))
        attempt._client = SimpleNamespace(messages=messages, beta=SimpleNamespace(messages=messages))
        return await _last(attempt._stream_once(request))

    async def close(self) -> None:
        await self._client.close()

    @asynccontextmanager
    async def _stream(self, listener: Listener, **params: Any) -> AsyncIterator[Any]:
        # The first marker caches what siblings share, and the second the conversation so far.
        params["system"] = [{"type": "text", "text": params["system"], **_CACHE_MARKER}]
        params["messages"][-1]["content"][-1].update(_CACHE_MARKER)
        api: Any = self._client.beta.messages if self._claude_oauth else self._client.messages
        async with api.stream(**params) as stream:
            try:
                yield _Overheard(stream, listener)
            finally:
                # The SDK asserts that a message has begun.
                with suppress(AssertionError):
                    _count_anthropic(stream.current_message_snapshot.usage, listener)


class _Overheard:
    """As much of a stream as OpenHarness uses."""

    def __init__(self, stream: Any, listener: Listener) -> None:
        self._stream, self._listener = stream, listener
        self.get_final_message = stream.get_final_message

    async def __aiter__(self) -> AsyncIterator[Any]:
        async for event in self._stream:
            self._listener.hear()
            yield event


def _count_anthropic(usage: "anthropic.types.Usage | None", listener: Listener) -> None:
    if usage is None:
        return
    read, written = usage.cache_read_input_tokens, usage.cache_creation_input_tokens
    if whole_prompt := (usage.input_tokens or 0) + (read or 0) + (written or 0):
        listener.count(Tokens(whole_prompt, usage.output_tokens or 0, read, written))


class CodexClient(CodexApiClient):
    def __init__(self, provider: Provider, token: str) -> None:
        super().__init__(token, base_url=provider.base_url)
        self.provider = provider

    async def ask(self, request: ApiMessageRequest, listener: Listener) -> ApiMessageCompleteEvent:
        reply = await _last(self._stream_once(request))
        if reply.usage.input_tokens:
            listener.count(Tokens(reply.usage.input_tokens, reply.usage.output_tokens))
        return reply

    async def close(self) -> None:
        """OpenHarness opens a connection for each call to Codex, and keeps none."""


def _login_token(provider: Provider, secrets: Secrets) -> str:
    try:
        token = provider.settings.resolve_auth().value
    except ValueError as error:
        raise AuthenticationFailure(str(error)) from None
    secrets.add(token)
    return token


def _withheld_headers(provider: Provider, omit: object) -> dict[str, Any]:
    """The SDKs add headers from the environment, which are for the user's own host and may hold keys."""
    if not provider.foreign:
        return {}
    lines = os.environ.get(f"{provider.api_format.name}_CUSTOM_HEADERS", "").splitlines()
    names = [line.partition(":")[0].strip() for line in lines]
    return dict.fromkeys([*names, "OpenAI-Organization", "OpenAI-Project"], omit)


async def _last(events: AsyncIterator[Any]) -> ApiMessageCompleteEvent:
    replies = [event async for event in events if isinstance(event, ApiMessageCompleteEvent)]
    return replies[-1]
