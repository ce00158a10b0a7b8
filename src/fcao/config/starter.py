"""The first profile of a repository, which `fcao init` writes."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import yaml

from fcao.config.sources import PROFILE_NAME
from fcao.config.trust import record_trust
from fcao.core.verification import Check, Expectation
from fcao.errors import UsageError

_STARTER = """\
# FCAO's settings for this repository. Every key is optional; `fcao schema profile` lists them all.

# Commands that must pass on the final tree.
{checks}
# Files that no task may change, unless it is allowed to amend them.
# protect: [golden/**]

# What one run may spend.
# budget: {{usd: 5, deadline: 30m}}

# Who does the work. Without this, OpenHarness does, with the provider that you set up for it.
# agents:
#   default: {{adapter: openharness, model: NAME}}
#   worker: {{command: [my-agent, --prompt, "{{prompt}}"], env: [MY_KEY]}}
"""
_NO_CHECKS = "# None were found in the project, so name yours:\n# checks:\n#   tests: make test\n"


def write_starter(root: Path, checks: Sequence[Check], force: bool) -> Path:
    path = root / PROFILE_NAME
    text = _STARTER.format(checks=_checks_text(checks))
    try:
        # Removed, not written over: the old file may be a link to one outside the repository.
        if force and os.path.lexists(path):
            path.unlink()
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise UsageError(
            f"{path}: the file exists; edit it, or replace it with `fcao init --force`"
        ) from None
    except OSError as error:
        raise UsageError(f"{path}: cannot write the file: {error.strerror}") from None
    record_trust(root, text)
    return path


def _checks_text(checks: Sequence[Check]) -> str:
    if not checks:
        return _NO_CHECKS
    commands = {check.name: _format_check(check) for check in checks}
    return yaml.safe_dump({"checks": commands}, allow_unicode=True, sort_keys=False, width=sys.maxsize)


def _format_check(check: Check) -> str | dict[str, str]:
    """Return the check's value in a profile: its command alone, if its other keys have their defaults."""
    keys = {"report": check.report} if check.report else {}
    keys |= {"expect": check.expect.value} if check.expect is not Expectation.PASS else {}
    return {"run": check.command} | keys if keys else check.command
