"""Files in which git's settings keep a login, as a CI job's checkout does. No sandbox may read them."""

import os
import re
from pathlib import Path

from msgspec import Struct

from fcao.workspace.checkout import Checkout
from fcao.workspace.git import Git, split_fields

# A token may stand for the password, or alone in the place of the user's name.
_LOGIN = re.compile(
    r"\.extraheader\n.*(authorization|token)|helper\n.*password=[^$]"
    r"|https?://([^/@:\s]*:[^/@\s]+|[^/@:\s]{20,})@",
    re.IGNORECASE,
)
_STORE = re.compile(r"credential\.(?:.*\.)?helper\nstore\s+--file[= ]\s*[\"']?([^\"']+)")
_WITHOUT = {"global": {"GIT_CONFIG_GLOBAL": os.devnull}, "system": {"GIT_CONFIG_NOSYSTEM": "1"}}


class GitLogins(Struct):
    files: list[Path] = []
    variables: dict[str, str] = {}
    """They have git do without those files, since it stops at settings that it cannot read."""


def git_logins(checkout: Checkout) -> GitLogins:
    listed = Git.of_user(checkout.root).attempt("config", "--list", "--show-scope", "--show-origin", "-z")
    fields, found = split_fields(listed.stdout), GitLogins()
    for scope, origin, entry in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        if origin.startswith("file:") and _LOGIN.search(entry):
            found.files.append(checkout.root / origin.removeprefix("file:"))
            found.variables |= _WITHOUT.get(scope, {})
        if store := _STORE.match(entry):
            found.files.append(checkout.root / os.path.expanduser(store[1]))
    return found
