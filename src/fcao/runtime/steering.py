"""Gives a world the user's commands and answers, from outside its driver. Every front door uses this."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from fcao.adapters.human.desk import Answer, Desk
from fcao.adapters.results import parse_result
from fcao.adapters.reviews import parse_review
from fcao.core.commands import Approve, Command, RefusalError, Reject, Send, Stop
from fcao.core.identity import Role
from fcao.core.outcome import Ask
from fcao.core.review import Verdict
from fcao.core.rules.wording import listed
from fcao.core.state import State
from fcao.errors import UsageError
from fcao.ledger.journal import Journal
from fcao.ledger.store import Ledger
from fcao.runtime.asks import open_asks
from fcao.runtime.scrubbing import scrub
from fcao.runtime.setup import Setup
from fcao.sandbox import Secrets
from fcao.workspace.git import Git

_YES_AND_NO = {
    Role.TWIN: (Verdict.CONCUR, Verdict.CHALLENGE),
    Role.AUDITOR: (Verdict.PASS, Verdict.FAIL),
    Role.ARBITER: (Verdict.PRIMARY_SUPPORTED, Verdict.TWIN_SUPPORTED),
}


@dataclass(frozen=True, kw_only=True)
class Details:
    """What a person who is an agent may give beside a yes or a no."""

    say: str = ""
    patch: bytes | None = None
    check: str | None = None
    """A command that fails because of the fault that a reviewer found."""
    result: dict[str, object] | None = None
    """In the form of a command agent's result file, in place of the plain yes."""


def submit(
    ledger: Ledger,
    world_id: str,
    command: Command,
    details: Details | None = None,
    look: Callable[[State], None] = lambda _: None,
) -> State:
    """`Approve` and `Reject` also answer a person's task or review. Raises `RefusalError` or `UsageError`.

    `look` sees the very state that the command meets, and may refuse it.
    """
    journal, details = ledger.journal(world_id), details or Details()
    Setup.of(ledger, journal.state).require_work(journal.state)
    if not ledger.is_driven(world_id) and not journal.state.certificate:
        journal.submit([Stop("No driver is running it", driver_is_gone=True)])
    if isinstance(command, Approve | Reject) and (
        found := _ask_meant(ledger, journal.state, command.task_id)
    ):
        look(journal.state)
        _answer(journal, *found, command, details)
    elif details != Details():
        raise RefusalError(
            "no person's task or review waits, so leave out --say, --patch, --check and --result"
        )
    else:
        journal.submit(_after(look, journal, command))
    return journal.state


def _after(look: Callable[[State], None], journal: Journal, command: Command) -> Iterator[Command]:
    """The journal reads this under its write lock, once it has caught up."""
    look(journal.state)
    yield command


def _ask_meant(ledger: Ledger, state: State, task_id: str | None) -> tuple[Ask, Desk] | None:
    """One word must not answer for work that the person has not looked at."""
    asks = list(open_asks(ledger.state_dir, state))
    if task_id is not None:
        holder = state.tasks[task_id].delegation_id if task_id in state.tasks else None
        return next((one for one in asks if one[0].task_id == holder), None)
    waiting = [*(ask.task_id for ask, _ in asks), *(one.id for one in state.petitioners)]
    if asks and len(waiting) > 1:
        raise RefusalError(f"several tasks wait for you ({listed(waiting)}); name one with `--task ID`")
    return asks[0] if asks else None


def _answer(journal: Journal, ask: Ask, desk: Desk, command: Approve | Reject, details: Details) -> None:
    is_yes, secrets = isinstance(command, Approve), Secrets.of_user()
    words = (command.reason if isinstance(command, Reject) else details.say).strip()
    if ask.role in _YES_AND_NO:
        desk.write(scrub(secrets, Answer(_verdict(ask, is_yes, words, details))))
        return
    if details.check:
        raise RefusalError(f"--check is for a review, and {ask.task_id} is a task")
    words = words or ("The person says that it is done." if is_yes else "The person gave no reason.")
    plain: dict[str, object] = {"summary": words} if is_yes else {"decision": "REFUSE", "reason": words}
    result = plain | (details.result or {})
    summary = parse_result(result).summary
    if details.patch is not None:
        _apply(details.patch, ask)
    # The message is what sets the task going again, also under a running driver.
    delegation = journal.state.delegations[ask.task_id]
    desk.write(scrub(secrets, Answer(result, len(delegation.messages))))
    journal.submit([Send(delegation.contract.child_agent_id, scrub(secrets, summary), is_instruction=False)])


def _verdict(ask: Ask, is_yes: bool, words: str, details: Details) -> dict[str, object]:
    if details.patch is not None:
        raise RefusalError("a reviewer changes no files; `fcao reject --reason TEXT` sends the work back")
    if not (is_yes or words):
        raise UsageError("--reason is empty; the work's agent must be told what is wrong")
    findings = [{"summary": words, "task": ask.task_id, "check": details.check}] if details.check else []
    verdict = _YES_AND_NO[ask.role][not is_yes].value
    result = details.result or {"verdict": verdict, "reason": words or "by a person", "findings": findings}
    parse_review(result, ask.role)
    return result


def _apply(patch: bytes, ask: Ask) -> None:
    if ask.folder is None:
        raise RefusalError("this world has no files, so it takes no patch")
    done = Git.of_user(Path(ask.folder)).attempt("apply", "--whitespace=nowarn", "-", stdin=patch)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()
        raise UsageError(f"--patch does not apply to {ask.folder}: {cause}")
