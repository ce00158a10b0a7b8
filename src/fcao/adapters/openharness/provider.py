"""Which model to call, where, and with what key: the profile laid over the user's OpenHarness set-up.

OpenHarness's own resolution drops a base URL that only a variable gives, and offers one vendor's key to
another. So its settings, profiles and credentials are read here, and put together with more care.
"""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from urllib.parse import urlsplit

from openharness.config.settings import Settings, load_settings, resolve_model_setting

from fcao.config.profile import AgentConfig, ApiFormat
from fcao.errors import UsageError


class NoProviderError(UsageError):
    """Nothing is set up, as opposed to something that is set up wrongly."""


class Login(Enum):
    """OpenHarness's providers that take a subscription in place of a key."""

    CLAUDE = "anthropic_claude"
    CODEX = "openai_codex"
    COPILOT = "copilot"


_LOGINS = {login.value: login for login in Login}
_VENDOR_URLS = {
    ApiFormat.OPENAI: "https://api.openai.com/v1",
    ApiFormat.ANTHROPIC: "https://api.anthropic.com",
}
_VENDOR_PROFILES = {ApiFormat.OPENAI: "openai-compatible", ApiFormat.ANTHROPIC: "claude-api"}
_NO_PROVIDER = (
    "no model provider is set up. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or run `oh setup`, or give the "
    "agent `base_url`, `model` and `api_key_env` in fcao.yaml. `fcao demo` needs no provider"
)


@dataclass(frozen=True, kw_only=True)
class Provider:
    api_format: ApiFormat
    base_url: str
    model: str
    login: Login | None
    foreign: bool
    """The profile named a host that the user has not set up for OpenHarness."""
    key: str | None = field(repr=False)
    key_advice: str
    """What to do when the provider refuses the key."""
    settings: Settings = field(repr=False)

    @property
    def label(self) -> str:
        return f"the {self.login.name.title()} subscription" if self.login else self.base_url


def find_provider(config: AgentConfig) -> Provider:
    """Makes no request, and creates nothing in OpenHarness's folder."""
    settings = _choose_profile(_read_settings(), config)
    api_format = _format_of(settings)
    users_url = _users_url(settings)
    base_url = config.base_url or users_url
    foreign = _origin(base_url) != _origin(users_url)
    login = _LOGINS.get(settings.provider)
    key, key_advice = _key(settings, config, foreign)
    model = config.model or settings.model
    return Provider(
        api_format=api_format,
        base_url=base_url,
        model=model if foreign else resolve_model_setting(model, settings.provider),
        login=login,
        foreign=foreign,
        key=key,
        key_advice=key_advice,
        settings=settings,
    )


def _folder() -> Path:
    # OpenHarness's own function for this creates the folder.
    return Path(os.environ.get("OPENHARNESS_CONFIG_DIR") or Path.home() / ".openharness")


def _read_settings() -> Settings:
    """With `api_key` as the file has it, where OpenHarness would put any vendor's variable."""
    path = _folder() / "settings.json"
    try:
        settings = load_settings(path)
        saved = json.loads(path.read_bytes()) if path.exists() else {}
    except (OSError, ValueError) as error:
        # A validation error goes on to quote the file, which may hold a key.
        cause = " ".join(str(error).partition("[type=")[0].split())
        raise UsageError(f"cannot read {path} or an OPENHARNESS_ variable: {cause}") from None
    settings = settings.model_copy(update={"api_key": saved.get("api_key", "")})
    if settings.api_format != settings.resolve_profile()[1].api_format:
        return _vendors_profile(settings, _format_of(settings))
    chose_nothing = not saved and "OPENHARNESS_API_FORMAT" not in os.environ
    if chose_nothing and _variable(ApiFormat.OPENAI, "API_KEY") and not _stored_key(settings):
        return _vendors_profile(settings, ApiFormat.OPENAI)
    return settings


def _choose_profile(settings: Settings, config: AgentConfig) -> Settings:
    """The user's active profile, unless the agent's own keys ask for something that it cannot be."""
    elsewhere = config.base_url and _origin(config.base_url) != _origin(_users_url(settings))
    api_format = config.api_format or (ApiFormat.OPENAI if elsewhere else _format_of(settings))
    names_host_or_key = config.api_key_env or config.base_url or os.environ.get("OPENHARNESS_BASE_URL")
    if api_format is not _format_of(settings) or (settings.provider in _LOGINS and names_host_or_key):
        return _vendors_profile(settings, api_format)
    return settings


def _vendors_profile(settings: Settings, api_format: ApiFormat) -> Settings:
    name = _VENDOR_PROFILES[api_format]
    # Settings without profiles are filed under a vendor's name, whatever format they have.
    profiles = {name: saved} if (saved := settings.profiles[name]).api_format == api_format else {}
    changes = {"active_profile": name, "profiles": profiles, "api_key": ""}
    switched = settings.model_copy(update=changes).materialize_active_profile()
    # Switching forgets what the user's variables and limits said.
    kept = {
        "model": os.environ.get("OPENHARNESS_MODEL") or switched.model,
        "context_window_tokens": settings.context_window_tokens,
        "auto_compact_threshold_tokens": settings.auto_compact_threshold_tokens,
    }
    return switched.model_copy(update=kept)


def _format_of(settings: Settings) -> ApiFormat:
    return ApiFormat.ANTHROPIC if settings.api_format == "anthropic" else ApiFormat.OPENAI


def _variable(api_format: ApiFormat, suffix: str) -> str | None:
    return os.environ.get(f"{api_format.name}_{suffix}")


def _users_url(settings: Settings) -> str:
    api_format = _format_of(settings)
    return (
        os.environ.get("OPENHARNESS_BASE_URL")
        or settings.resolve_profile()[1].base_url
        or _variable(api_format, "BASE_URL")
        or _VENDOR_URLS[api_format]
    )


def _origin(url: str) -> tuple[str, str, int | None]:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            return parts.scheme, parts.hostname, parts.port
    raise UsageError(f"the base URL {url!r} must be like http://127.0.0.1:8080/v1")


def _key(settings: Settings, config: AgentConfig, foreign: bool) -> tuple[str | None, str]:
    if name := config.api_key_env:
        if not os.environ.get(name, "").strip():
            raise UsageError(f"`api_key_env` names {name}, which is not set. Set it to the provider's key")
        return os.environ[name].strip(), f"Check the key in {name}."
    if foreign:
        return None, "No key was sent: name the variable that holds one in the agent's `api_key_env`."
    if settings.provider in _LOGINS:
        return None, "Log in again with `oh auth`."
    if key := _stored_key(settings) or _key_for_gateway(settings):
        return key.strip(), "Check the key that OpenHarness uses (`oh auth status`)."
    raise NoProviderError(_NO_PROVIDER)


def _stored_key(settings: Settings) -> str | None:
    if not _folder().is_dir():
        return _variable(_format_of(settings), "API_KEY")
    with suppress(ValueError):
        return str(settings.resolve_auth().value)
    return None


def _key_for_gateway(settings: Settings) -> str | None:
    """OpenHarness's users keep the key of any host of their own in either vendor's variable."""
    if _origin(_users_url(settings)) in map(_origin, _VENDOR_URLS.values()):
        return None
    keys = (_variable(api_format, "API_KEY") for api_format in (_format_of(settings), *ApiFormat))
    return next(filter(None, keys), None)
