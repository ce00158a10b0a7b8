"""Gives the person's answer if there is one, and otherwise leaves them the question. It never waits."""

from msgspec.structs import replace

from fcao.adapters.human.desk import Answer, Desk, Question
from fcao.adapters.local import Execution, LocalAdapter
from fcao.adapters.protocol import CapabilityProfile
from fcao.adapters.results import parse_result
from fcao.adapters.reviews import is_review, no_verdict, parse_review
from fcao.core.execution import ExecutionRequest, ExecutionResult, ResultStatus
from fcao.core.plan import ROOT
from fcao.core.usage import Usage
from fcao.errors import UsageError
from fcao.files import write_atomically
from fcao.text import one_line

NOTHING_SPENT = Usage(input_tokens=0, output_tokens=0, cost_usd=0.0)
_LONGEST_GOAL = 1_000


class HumanAdapter(LocalAdapter):
    """The person's desk is the execution's `memory_dir`."""

    def capabilities(self) -> CapabilityProfile:
        return CapabilityProfile(description="a person", reports_tokens=True, reports_cost=True)

    async def execute(self, execution: Execution) -> ExecutionResult:
        request, desk = execution.request, Desk(execution.workplace.memory_dir)
        answer = desk.read(Answer)
        result = _taken(answer, request) if answer else _asked(desk, request)
        return replace(result, usage=NOTHING_SPENT)


def _asked(desk: Desk, request: ExecutionRequest) -> ExecutionResult:
    write_atomically(desk.brief, request.prompt.encode())
    question = Question(_to_review(request) if is_review(request) else _to_do(request))
    desk.write(question)
    return ExecutionResult(status=ResultStatus.BLOCKED, question=question.text)


def _to_do(request: ExecutionRequest) -> str:
    goals = "; ".join(one_line(task.goal, _LONGEST_GOAL) for task in request.tasks)
    feedback = request.context_projection.feedback
    return f"A person is to do this: {goals}" + (f"\nIt came back. {feedback}" if feedback else "")


def _to_review(request: ExecutionRequest) -> str:
    seen = request.context_projection
    is_whole = not request.tasks or request.task.id == ROOT
    goal = one_line(seen.goal if is_whole else request.task.goal, _LONGEST_GOAL)
    return f"A person is to review, as the {request.role}, the work on this: {goal}"


def _taken(answer: Answer, request: ExecutionRequest) -> ExecutionResult:
    try:
        result = parse_review(answer.result, request.role) if is_review(request) else _claim(answer)
    except UsageError as error:
        failure = ExecutionResult(status=ResultStatus.FAILED, summary=f"the answer is malformed: {error}")
        return no_verdict(error) if is_review(request) else failure
    return replace(result, transcript=result.summary)


def _claim(answer: Answer) -> ExecutionResult:
    """Words alone are no LCC."""
    result = parse_result(answer.result)
    return replace(result, lcc=None) if answer.result.keys() <= {"summary"} else result
