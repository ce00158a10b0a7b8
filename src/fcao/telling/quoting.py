"""What stands against one of the planner's candidates."""

from fcao.core.planner import Candidate
from fcao.core.planner.wording import NAME_OF


def candidate_notes(one: Candidate) -> str:
    return "; ".join(
        [*filter(None, [one.ruled_out]), *(f"over the {NAME_OF[limit]}" for limit in one.exceeds)]
    )
