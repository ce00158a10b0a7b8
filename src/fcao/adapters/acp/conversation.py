"""One execution of an ACP agent: a session, new or loaded, and a turn for the brief and for each message."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

from acp import RequestError
from acp.connection import Connection
from pydantic import ValidationError

from fcao.adapters.acp.endings import after_error, after_turn
from fcao.adapters.acp.listener import Listener
from fcao.adapters.acp.session import Memory, Session, recall
from fcao.adapters.command.exchange import Exchange
from fcao.adapters.command.outcomes import account, failed, usage_in
from fcao.adapters.local import Execution
from fcao.adapters.peer import Peer, breach
from fcao.adapters.resets import unavailable
from fcao.adapters.transcript import Transcript
from fcao.config.profile import AgentConfig
from fcao.core.execution import ExecutionResult
from fcao.core.usage import Usage
from fcao.errors import UsageError

_SECONDS_TO_CANCEL = 2
_CARRY_ON = "Your turn was cut short only to tell you what follows. Heed it, and carry on with your task."

# Without a handler, the library's complaints would land in the middle of the live view.
logging.getLogger("acp").addHandler(logging.NullHandler())


class Conversation:
    def __init__(
        self,
        execution: Execution,
        config: AgentConfig,
        peer: Peer,
        exchange: Exchange,
        transcript: Transcript,
    ) -> None:
        self._execution = execution
        self._config = config
        self._peer = peer
        self._exchange = exchange
        self._transcript = transcript
        self._listener = Listener(execution, transcript, config.price)
        self._connection = Connection(self._listener, peer.lines)
        self._session = Session(self._connection)
        self._cwd = str(execution.workplace.sandbox.cwd)

    async def hold(self, brief: str, servers: list[Any], doorbell: asyncio.Event) -> ExecutionResult:
        """`doorbell` is set when a message comes into the inbox."""
        program = self._config.command[0]
        try:
            stop_reason = await self._take_turns(await self._open(brief, servers), doorbell)
            return after_turn(stop_reason, self._listener, self._exchange, self._execution.request)
        except RequestError as error:
            return after_error(
                program, error, self._session.logins, self._execution.workplace.sandbox.secrets
            )
        except ConnectionError:
            return await self._peer.lost()
        except UsageError as error:
            return unavailable(f"{program} cannot be used: {error}", None)
        except ValidationError as error:
            return failed(f"{program} {breach(error)}")
        finally:
            self._listener.is_in_turn = False
            try:
                await self._peer.hang_up()
            finally:
                # Only now, since the turn that ends its work must not get it stopped for the budget.
                self._keep_accounts()
                await self._connection.close()

    async def _open(self, brief: str, servers: list[Any]) -> str:
        """What to say first."""
        session = self._session
        await session.initialize()
        memory = recall(self._execution.workplace.memory_dir, self._config.command)
        if memory and await session.load(memory.session_id, self._cwd, servers):
            self._listener.meter.go_on_from(memory.totals)
            self._transcript.note("fcao", "it goes on in its earlier session")
            moved = [f"Your work tree is now {self._cwd}."] * (memory.cwd != self._cwd)
            refused = (f"You were refused permission, since {objection}." for objection in memory.refusals)
            brief = "\n\n".join([*moved, *refused, self._execution.request.followup or brief])
        else:
            await session.start(self._cwd, servers)
        if self._config.model:
            await session.choose_model(self._config.model)
        return brief

    async def _take_turns(self, text: str, doorbell: asyncio.Event) -> object:
        """ACP has no message within a turn, so one cuts the turn short, and starts the next."""
        inbox, texts = self._execution.inbox, [text]
        while True:
            doorbell.clear()
            texts, inbox[:] = [*texts, *inbox], []
            stop_reason = await self._take_turn("\n\n".join(texts), doorbell)
            # A turn that was over anyway is a result. The runtime brings the message with the next brief.
            if stop_reason != "cancelled" or not inbox:
                return stop_reason
            self._listener.report_usage()
            # Cut short before its first word, it may not have kept what it was told.
            texts = [_CARRY_ON] if self._listener.has_spoken else texts

    async def _take_turn(self, text: str, doorbell: asyncio.Event) -> object:
        text = self._execution.workplace.sandbox.secrets.redact(text)
        self._transcript.note("user", text, live=False)
        self._listener.begin_turn()
        turn, rung = asyncio.create_task(self._prompt(text)), asyncio.create_task(doorbell.wait())
        try:
            await asyncio.wait([turn, rung], return_when=asyncio.FIRST_COMPLETED)
            if not turn.done():
                await self._cancel()
            return await asyncio.shield(turn)
        except asyncio.CancelledError:
            await self._cancel()
            with suppress(Exception):
                await asyncio.wait_for(turn, _SECONDS_TO_CANCEL)
            raise
        finally:
            rung.cancel()

    async def _prompt(self, text: str) -> object:
        try:
            answer = await self._session.prompt(text)
        except RequestError:
            # Agents often let the error with which their model's call was cut off come through.
            if self._listener.is_cancelling:
                return "cancelled"
            raise
        self._listener.meter.add_turn(answer.get("usage"))
        return answer.get("stopReason")

    async def _cancel(self) -> None:
        self._listener.is_cancelling = True
        await self._session.cancel()

    def _keep_accounts(self) -> None:
        listener, config = self._listener, self._config
        listener.report_usage()
        if not self._execution.usage.tokens and (stated := usage_in(self._exchange)) != Usage():
            account(self._execution, stated, config.price)
        # A session in which it has said nothing may not hold the brief.
        if listener.has_spoken:
            memory = Memory(
                config.command, self._session.id, self._cwd, listener.meter.totals, tuple(listener.refusals)
            )
            memory.save(self._execution.workplace.memory_dir)
