"""Agents and checks get no login for the forge, wherever it is kept."""

import os

import pytest
from support.forge import TOKEN
from support.project import FIX
from support.repos import git, write_files

from fcao.runtime.git_logins import git_logins
from fcao.workspace.checkout import Checkout


@pytest.mark.parametrize(
    "key, value, is_hidden",
    [
        ("remote.origin.url", f"https://x-access-token:{TOKEN}@forge.invalid/a/b", True),
        ("remote.origin.url", f"https://{TOKEN}@forge.invalid/a/b", True),
        (f"url.https://{TOKEN}@forge.invalid/.insteadOf", "https://forge.invalid/", True),
        ("credential.helper", f"!echo password={TOKEN}", True),
        ("credential.helper", "!gh auth git-credential", False),
        ("remote.origin.url", "https://name@forge.invalid/a/b", False),
        ("remote.origin.url", "ssh://git@forge.invalid:22/a/b", False),
    ],
)
def test_only_settings_with_a_login_are_hidden(project, key, value, is_hidden):
    git(project.root, "config", key, value)
    assert git_logins(Checkout.find(project.root)).files == [project.root / ".git/config"] * is_hidden


@pytest.mark.slow
def test_neither_an_agent_nor_a_check_can_read_the_token_and_git_still_works(project, home, monkeypatch):
    places = ["gh/hosts.yml", ".git-credentials", "my-store", ".gitconfig", "included"]
    header = f"[http]\n\textraheader = AUTHORIZATION: basic {TOKEN}\n"
    write_files(home, dict.fromkeys(places, header) | {"control": TOKEN})
    git(project.root, "config", "http.https://forge.invalid/.extraheader", f"AUTHORIZATION: basic {TOKEN}")
    git(project.root, "config", "credential.helper", "store --file ~/my-store")
    git(project.root, "config", "include.path", str(home / "included"))
    for name, value in {"GH_TOKEN": TOKEN, "GITHUB_TOKEN": TOKEN, "GH_CONFIG_DIR": home / "gh"}.items():
        monkeypatch.setenv(name, os.fspath(value))
    files = " ".join(map(str, [project.root / ".git/config", *(home / one for one in [*places, "control"])]))
    look = f"{{ env; cat {files}; git config --list; }} 2>/dev/null | grep -c {TOKEN[-8:]}"
    agent = f'{look} > "$NOTES/seen"; {FIX}; git commit -qam Mend && echo yes > "$NOTES/committed"'
    ran = project.run(agent, checks={"tests": f'sh check.sh && git status && [ "$({look})" = 1 ]'})
    assert (ran.code, project.note("seen")) == (0, "1\n"), ran.out
    assert (project.notes / "committed").exists()
