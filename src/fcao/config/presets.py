"""Known agent programs, and how to run each with nobody at the terminal.

Each is told to ask no questions and to use no sandbox of its own, since FCAO's confinement holds it.
"""

import os
from collections.abc import Mapping

import platformdirs
from msgspec import Struct, field
from msgspec.structs import replace

from fcao.config.profile import AdapterKind, AgentConfig

SCRATCH = "{fcao_tmp}"
"""In an argument or a setting, the private folder of one execution."""
TRAJECTORY = "trajectory.json"


class Preset(Struct, frozen=True, kw_only=True):
    program: str
    package: str
    """What to install, for the message when the program is missing."""
    arguments: tuple[str, ...]
    """With no placeholder for it, the brief comes on standard input."""
    env: tuple[str, ...]
    """Names of the user's variables that it gets."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """Variables that FCAO sets for it."""
    folders: tuple[str, ...]
    """Where it keeps its login and state, with its session logs in the first.

    A name in braces stands for one of the user's base directories.
    """
    folder_variable: str | None = None
    """The variable with which a user moves the first of them."""
    files: tuple[str, ...] = ()
    """Granted only where they exist, since the program would take an empty one for damaged."""
    cost_limit_options: tuple[str, ...] = ()
    """The spellings of its option for a limit in US dollars. FCAO passes the first."""


_ANTHROPIC = ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL")
_PROVIDERS = (
    *_ANTHROPIC, "OPENAI_API_KEY", "OPENAI_BASE_URL", "GEMINI_API_KEY", "OPENROUTER_API_KEY",
    "DEEPSEEK_API_KEY",
)  # fmt: skip
_LITELLM = (*_PROVIDERS, "OPENAI_API_BASE", "OLLAMA_API_BASE", "LITELLM_LOCAL_MODEL_COST_MAP")

PRESETS: Mapping[str, Preset] = {
    "claude": Preset(
        program="claude",
        package="the npm package @anthropic-ai/claude-code",
        # Tools are allowed by name, since it refuses to skip its permission checks as root.
        arguments=(
            "--print", "--verbose", "--output-format=stream-json", "--permission-mode=acceptEdits",
            "--allowedTools=Bash,Read,Edit,Write,WebFetch,WebSearch",
        ),
        env=(*_ANTHROPIC, "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_MODEL", "CLAUDE_CODE_OAUTH_TOKEN"),
        settings={"CLAUDE_CODE_TMPDIR": SCRATCH, "DISABLE_AUTOUPDATER": "1"},
        folders=("~/.claude",),
        folder_variable="CLAUDE_CONFIG_DIR",
        files=("~/.claude.json",),
        cost_limit_options=("--max-budget-usd",),
    ),
    "codex": Preset(
        program="codex",
        package="the npm package @openai/codex",
        arguments=("exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"),
        # It ignores OPENAI_API_KEY and OPENAI_BASE_URL.
        env=("CODEX_API_KEY",),
        folders=("~/.codex",),
        folder_variable="CODEX_HOME",
    ),
    "gemini": Preset(
        program="gemini",
        package="the npm package @google/gemini-cli",
        arguments=("--output-format=stream-json", "--approval-mode=yolo"),
        env=(
            "GEMINI_API_KEY", "GEMINI_MODEL", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT",
            "GOOGLE_CLOUD_LOCATION", "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GEMINI_BASE_URL",
            "GEMINI_CLI_HOME",
        ),
        settings={"GEMINI_CLI_TRUST_WORKSPACE": "true"},
        folders=("{gemini_home}/.gemini",),
    ),
    "opencode": Preset(
        program="opencode",
        package="the npm package opencode-ai",
        # With no title, it has a model write one, and leaves that call out of its usage.
        arguments=("run", "--format=json", "--auto", "--title=FCAO"),
        env=(*_PROVIDERS, "OPENCODE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
        settings={"OPENCODE_DISABLE_AUTOUPDATE": "1"},
        folders=("{data}/opencode", "{config}/opencode", "~/.local/state/opencode"),
    ),
    "aider": Preset(
        program="aider",
        package="the Python package aider-chat",
        # Its histories, its map's cache and its edit of .gitignore would otherwise end up in the result.
        # When it streams, it guesses its usage.
        arguments=(
            "--message-file={prompt_file}", "--yes-always", "--no-auto-commits", "--no-dirty-commits",
            "--no-gitignore", "--map-tokens=0", f"--chat-history-file={SCRATCH}/chat.md",
            f"--input-history-file={SCRATCH}/input.txt", "--no-pretty", "--no-fancy-input",
            "--no-detect-urls", "--no-check-update", "--no-analytics", "--no-show-release-notes",
            "--no-show-model-warnings", "--no-stream",
        ),
        env=(*_LITELLM, "AIDER_MODEL"),
        # So that its usage lines are not wrapped.
        settings={"COLUMNS": "1000"},
        folders=("~/.aider",),
        files=("~/.aider.conf.yml",),
    ),
    "mini-swe-agent": Preset(
        program="mini",
        package="the Python package mini-swe-agent",
        arguments=("--yolo", "--exit-immediately", f"--output={SCRATCH}/{TRAJECTORY}", "--task={prompt}"),
        env=(*_LITELLM, "MSWEA_MODEL_NAME", "LITELLM_MODEL_REGISTRY_PATH"),
        # It would otherwise begin with an interview, and crash on a call that it cannot price.
        settings={"MSWEA_CONFIGURED": "1", "MSWEA_COST_TRACKING": "ignore_errors"},
        folders=("{native_config}/mini-swe-agent",),
        folder_variable="MSWEA_GLOBAL_CONFIG_DIR",
        cost_limit_options=("--cost-limit", "-l"),
    ),
}  # fmt: skip


def expand(config: AgentConfig) -> AgentConfig:
    """Fills in what its preset gives. Its own `command` stands for the program; `env` and `writable` add."""
    if config.preset is None:
        return config
    preset = PRESETS[config.preset]
    model = (f"--model={config.model}",) if config.model else ()
    moved_by = (preset.folder_variable,) if preset.folder_variable else ()
    return replace(
        config,
        adapter=AdapterKind.COMMAND,
        command=(*(config.command or (preset.program,)), *preset.arguments, *model),
        env=(*preset.env, *moved_by, *config.env),
        writable=(*_own_paths(preset), *config.writable),
    )


def _own_paths(preset: Preset) -> list[str]:
    bases = {
        "config": os.environ.get("XDG_CONFIG_HOME") or "~/.config",
        "data": os.environ.get("XDG_DATA_HOME") or "~/.local/share",
        "gemini_home": os.environ.get("GEMINI_CLI_HOME") or "~",
        "native_config": platformdirs.user_config_dir(),
    }
    folders = [folder.format_map(bases) for folder in preset.folders]
    if preset.folder_variable and (moved := os.environ.get(preset.folder_variable)):
        folders[0] = moved
    return [*folders, *(file for file in preset.files if os.path.exists(os.path.expanduser(file)))]
