"""The checks that a branch requires of a pull request, through branch protection or rulesets."""

from collections.abc import Iterator

from fcao.forge.api import RefusedError
from fcao.forge.hub import Hub
from fcao.forge.shapes import Branch, Rule


def read_required_checks(hub: Hub, branch: str) -> list[str]:
    """Return the names of the required checks. Neither request needs administrator rights."""
    names: set[str] = set()
    for read_names in (_read_branch_protection, _read_rulesets):
        try:
            names.update(read_names(hub, branch))
        except RefusedError as error:
            # Older servers have no rulesets (404), and some plans have none for private repositories (403).
            if error.status not in (403, 404):
                raise
            if error.status == 403:
                hub.api.tell(f"Some required checks of {branch} may be unknown: {error}")
    return sorted(names)


def _read_branch_protection(hub: Hub, branch: str) -> tuple[str, ...]:
    protection = hub.api.get(hub.path("branches", branch), Branch).protection
    required = protection.required_status_checks if protection else None
    return required.contexts if required and required.enforcement_level != "off" else ()


def _read_rulesets(hub: Hub, branch: str) -> Iterator[str]:
    for page in hub.api.pages(hub.path("rules", "branches", branch), list[Rule]):
        for rule in page:
            if rule.parameters:
                yield from (check.context for check in rule.parameters.required_status_checks)
