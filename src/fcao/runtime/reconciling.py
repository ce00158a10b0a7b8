"""Holds the state against what a dead driver left: its notes, its trees and its processes."""

import asyncio
from collections.abc import Iterator

from msgspec.structs import replace

from fcao.core.artifact import Revision, Work
from fcao.core.commands import Command, ReportLost, ReportOrphan, ReportUsage
from fcao.core.delegation import Delegation, Stage
from fcao.core.effects import Execute, RunReview
from fcao.core.execution import ResultStatus
from fcao.core.state import State
from fcao.runtime.agent_run import NEVER_STARTED
from fcao.runtime.executing import UNSTOPPABLE_ADAPTERS
from fcao.runtime.messages import commit_message
from fcao.runtime.notes import Note
from fcao.runtime.scrubbing import scrub
from fcao.runtime.services import Services
from fcao.runtime.stashed_work import has_stash, restore_stash
from fcao.workspace.private import GitWorkspace
from fcao.workspace.protocol import WorkTree

# What cut these short may have been mended since, so they go on.
_UNFINISHED = (ResultStatus.STOPPED, ResultStatus.UNAVAILABLE)


def reconcile(state: State, services: Services, ended_processes: int) -> Iterator[Command]:
    """Changes nothing that a second look would miss, since this driver may die too."""
    if ended_processes:
        count = f"{ended_processes} process{'es' * (ended_processes > 1)}"
        yield ReportOrphan(f"{count} of a driver that died", "stopped")
    known = []
    for request_id, effect in state.due.items():
        if isinstance(effect, Execute):
            delegation = state.delegations[effect.delegation_id]
            known.append(delegation.contract.child_agent_id)
            note = services.notes.read(request_id)
            if _goes_on(request_id, note, services):
                continue
            work = _saved(state, delegation, note or Note(), services)
            if note is None:
                # A tree with work in it shows that it did start, and that its note could not be written.
                note = Note() if work and work.changed else Note(usage=NEVER_STARTED.usage)
            yield from _work(request_id, note, work, services)
        elif isinstance(effect, RunReview):
            known.append(effect.agent_id)
            # One that never started just stays due.
            if (note := services.notes.read(request_id)) and not _goes_on(request_id, note, services):
                yield from _review(request_id, note)
    known += _recover_late_work(state, services)
    for place, work in services.workspace.recover_others(known):
        yield ReportOrphan(f"the work tree {place}", "saved", scrub(services.secrets, work))


def _recover_late_work(state: State, services: Services) -> Iterator[str]:
    """Record the trees of stopped agents that FCAO cannot end, and yield those agents' ids."""
    agents = services.setup.profile.agents
    names = {name for name, config in agents.items() if config.adapter in UNSTOPPABLE_ADAPTERS}
    for delegation in state.delegations.values() if names else ():
        agent = state.holder(delegation)
        if delegation.stage is not Stage.READY or not delegation.executions or agent.agent_type not in names:
            continue
        if abandoned := _find_abandoned_tree(agent.instance_id, services):
            message = commit_message(state, delegation)
            if work := services.workspace.recover(agent.instance_id, abandoned[1], message):
                services.late_work[agent.instance_id] = work.revision
                yield agent.instance_id


def _find_abandoned_tree(agent_id: str, services: Services) -> tuple[WorkTree, Revision] | None:
    workspace = services.workspace
    return workspace.find_abandoned_tree(agent_id) if isinstance(workspace, GitWorkspace) else None


def _goes_on(request_id: str, note: Note | None, services: Services) -> bool:
    """A worker needs no driver, so its execution stays due, and is taken up where it is."""
    return services.is_with_a_worker(request_id) and not (note and (note.result or note.review))


def _saved(state: State, delegation: Delegation, note: Note, services: Services) -> Work | None:
    if note.result and note.result.work:
        return note.result.work
    assert delegation.onto is not None
    name, message = delegation.contract.child_agent_id, commit_message(state, delegation)
    # With a result, the earlier driver has restored the stash already.
    if not note.result and (abandoned := _find_abandoned_tree(name, services)) and has_stash(abandoned[0]):
        asyncio.run(restore_stash(abandoned[0], services.around.sandboxes))
    work = services.workspace.recover(name, delegation.onto, message)
    return work and scrub(services.secrets, work)


def _work(request_id: str, note: Note, work: Work | None, services: Services) -> Iterator[Command]:
    report = note.result
    if report and work and report.result.status not in _UNFINISHED:
        transcript = report.result.transcript
        stored = services.ledger.blobs.put(transcript) if transcript else None
        yield ReportOrphan(f"the finished result of {request_id}", "adopted")
        yield replace(report, result=replace(report.result, transcript=""), work=work, transcript_ref=stored)
    else:
        yield from _lost(request_id, note, work)


def _review(request_id: str, note: Note) -> Iterator[Command]:
    if note.review and note.review.result.status not in _UNFINISHED:
        yield ReportOrphan(f"the finished review {request_id}", "adopted")
        yield note.review
    else:
        yield from _lost(request_id, note, None)


def _lost(request_id: str, note: Note, work: Work | None) -> Iterator[Command]:
    report = note.result or note.review
    if usage := report.result.usage if report and report.result.usage.tokens is not None else note.usage:
        yield ReportUsage(request_id, usage)
    yield ReportLost(request_id, work)
