"""Makes outside values fit to be stored and shown: no secrets, and valid Unicode."""

from typing import TypeVar

import msgspec

from fcao.sandbox import Secrets

_Value = TypeVar("_Value", bound=str | msgspec.Struct)


def scrub(secrets: Secrets, value: _Value) -> _Value:
    """Also checks each field's type, which Python does not do for a value that a user's code made."""
    plain = msgspec.to_builtins(value)
    return msgspec.convert(plain if _is_clean(secrets, plain) else secrets.redact_json(plain), type(value))


def _is_clean(secrets: Secrets, plain: object) -> bool:
    """One look at the whole is far quicker than one at each text, and nearly always enough."""
    try:
        return not secrets.found_in_json(msgspec.json.encode(plain))
    except (UnicodeEncodeError, TypeError, OverflowError):
        return False
