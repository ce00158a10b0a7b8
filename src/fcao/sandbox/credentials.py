"""Where people's credentials usually are."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_IN_HOME = (
    ".ssh", ".gnupg", ".netrc", ".git-credentials", ".password-store", ".pgpass", ".my.cnf", ".vault-token",
    ".aws", ".azure", ".kube", ".docker", ".oci", ".s3cfg", ".terraform.d/credentials.tfrc.json",
    ".npmrc", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials",
    ".cache/huggingface/token", ".cache/huggingface/stored_tokens",
    ".git-credential-cache", ".cache/git/credential",
    ".bash_history", ".zsh_history", ".mozilla", "snap/firefox", "snap/chromium",
    ".openharness", ".claude", ".claude.json", ".codex", ".gemini", ".qwen", ".copilot", ".aider",
    ".aider.conf.yml",
)  # fmt: skip
_IN_CONFIG = (
    "gh", "hub", "glab-cli", "gcloud", "doctl", "op", "rclone", "sops", "git/credentials",
    "containers/auth.json", "google-chrome", "chromium", "github-copilot",
    "BraveSoftware", "microsoft-edge", "vivaldi", "opera", "mozilla",
    "opencode", "goose", "mini-swe-agent",
)  # fmt: skip
_IN_DATA = ("keyrings", "opencode", "uv/credentials")
_ON_MACOS = (
    "Library/Keychains", "Library/Cookies", "Library/Application Support/Google/Chrome",
    "Library/Application Support/Firefox", "Library/Application Support/mini-swe-agent",
    "Library/Safari", "Library/Application Support/BraveSoftware",
    "Library/Application Support/Microsoft Edge",
)  # fmt: skip
HIDE_VARIABLE = "FCAO_HIDE"
"""Names further paths to hide, parted as in PATH."""
_MOVED_BY = (
    "GNUPGHOME", "NETRC", "AWS_SHARED_CREDENTIALS_FILE", "AZURE_CONFIG_DIR", "KUBECONFIG", "DOCKER_CONFIG",
    "CLOUDSDK_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS", "GH_CONFIG_DIR",
    "OPENHARNESS_CONFIG_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "MSWEA_GLOBAL_CONFIG_DIR",
)  # fmt: skip


def credential_paths() -> Iterator[Path]:
    """Whether or not they exist, since one may be made while an agent runs."""
    home = Path.home()
    yield from (home / name for name in (*_IN_HOME, *_ON_MACOS))
    if not os.path.isdir(home / ".env"):  # As a folder, it is a virtual environment.
        yield home / ".env"
    for folder in (home / ".config", *_paths_in("XDG_CONFIG_HOME")):
        yield from (folder / name for name in _IN_CONFIG)
    for folder in (home / ".local/share", *_paths_in("XDG_DATA_HOME")):
        yield from (folder / name for name in _IN_DATA)
    yield from (folder / ".gemini" for folder in _paths_in("GEMINI_CLI_HOME"))
    for name in (*_MOVED_BY, HIDE_VARIABLE):
        yield from _paths_in(name)


def linked_files(folder: Path) -> list[Path]:
    """Dotfile managers keep a folder's files elsewhere, and link to them."""
    with suppress(OSError):
        return [entry for entry in folder.iterdir() if entry.is_symlink() and entry.is_file()]
    return []


def _paths_in(variable: str) -> list[Path]:
    return [Path(path) for path in os.environ.get(variable, "").split(os.pathsep) if os.path.isabs(path)]
