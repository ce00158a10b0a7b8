"""The requests that FCAO makes of an ACP agent, and the session that it remembers for later executions."""

from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
from acp import AGENT_METHODS, PROTOCOL_VERSION, RequestError, schema
from acp.connection import Connection
from pydantic import BaseModel

from fcao.core.usage import Usage
from fcao.errors import UsageError

_FILE = "acp-session.json"
# Earlier versions of the protocol had this in place of a configuration option.
_SET_MODEL = "session/set_model"


class Memory(msgspec.Struct, frozen=True):
    command: tuple[str, ...]
    session_id: str
    cwd: str
    totals: Usage
    """The agent's own running totals for the session."""
    refusals: tuple[str, ...]
    """Why it was refused permission. The protocol's answer has no room for a reason."""

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _FILE).write_bytes(msgspec.json.encode(self))


def recall(folder: Path, command: tuple[str, ...]) -> Memory | None:
    with suppress(OSError, msgspec.DecodeError):
        memory = msgspec.json.decode((folder / _FILE).read_bytes(), type=Memory)
        return memory if memory.command == command else None
    return None


class Session:
    """Raises `RequestError` for the agent's errors, and `UsageError` where no attempt could succeed.

    It reads answers as plain JSON, since agents send fields that this version of the library drops.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._abilities = schema.AgentCapabilities()
        self._offer: dict[str, Any] = {}
        self.id = ""
        self.logins: list[str] = []

    async def initialize(self) -> None:
        # No file or terminal methods are offered: the agent uses its own, which are confined with it.
        wanted = schema.ClientSessionCapabilities(token_usage=schema.TokenUsageCapabilities())
        request = schema.InitializeRequest(
            protocol_version=PROTOCOL_VERSION,
            client_capabilities=schema.ClientCapabilities(session=wanted),
            client_info=schema.Implementation(name="fcao", version=metadata.version("fcao-openharness")),
        )
        answer = schema.InitializeResponse.model_validate(await self._ask("initialize", request))
        if (version := answer.protocol_version) != PROTOCOL_VERSION:
            raise UsageError(f"it speaks version {version} of ACP, and FCAO speaks {PROTOCOL_VERSION}")
        self._abilities = answer.agent_capabilities or self._abilities
        self.logins = [method.name for method in answer.auth_methods or ()]

    async def start(self, cwd: str, servers: list[Any]) -> None:
        self._offer = await self._ask("session_new", schema.NewSessionRequest(cwd=cwd, mcp_servers=servers))
        self.id = schema.NewSessionResponse.model_validate(self._offer).session_id

    async def load(self, session_id: str, cwd: str, servers: list[Any]) -> bool:
        """Whether it still has that session. To resume one is to load it without a replay."""
        abilities = self._abilities
        may_resume = abilities.session_capabilities and abilities.session_capabilities.resume is not None
        request = schema.LoadSessionRequest(session_id=session_id, cwd=cwd, mcp_servers=servers)
        if may_resume or abilities.load_session:
            with suppress(RequestError):
                self._offer = await self._ask("session_resume" if may_resume else "session_load", request)
                self.id = session_id
        return bool(self.id)

    async def choose_model(self, model: str) -> None:
        options = schema.LoadSessionResponse.model_validate(self._offer).config_options or ()
        option = next((one for one in options if one.category == "model"), None)
        try:
            if option:
                choice = schema.SetSessionConfigOptionSelectRequest(
                    session_id=self.id, config_id=option.id, value=model
                )
                await self._ask("session_set_config_option", choice)
            elif self._offer.get("models"):
                await self._connection.send_request(_SET_MODEL, {"sessionId": self.id, "modelId": model})
            else:
                raise UsageError("it lets no client choose its model; drop `model`, or name it in `command`")
        except RequestError as error:
            offered = f"; it offers {', '.join(_values(option))}" if option else ""
            raise UsageError(f"it does not take the model {model!r} ({error}){offered}") from None

    async def prompt(self, text: str) -> dict[str, Any]:
        request = schema.PromptRequest(
            session_id=self.id, prompt=[schema.TextContentBlock(type="text", text=text)]
        )
        return await self._ask("session_prompt", request)

    async def cancel(self) -> None:
        with suppress(ConnectionError):
            notice = _on_the_wire(schema.CancelNotification(session_id=self.id))
            await self._connection.send_notification(AGENT_METHODS["session_cancel"], notice)

    async def _ask(self, method: str, request: BaseModel) -> dict[str, Any]:
        answer = await self._connection.send_request(AGENT_METHODS[method], _on_the_wire(request))
        return answer if isinstance(answer, dict) else {}


def _values(option: BaseModel) -> list[str]:
    entries = option.model_dump().get("options", ())
    return [one["value"] for entry in entries for one in entry.get("options", [entry])]


def _on_the_wire(message: BaseModel) -> dict[str, Any]:
    return message.model_dump(mode="json", by_alias=True, exclude_none=True)
