"""Keys that this version reads and cannot honour. It refuses where going on would break a promise."""

from fcao.config.layers import Layers


def refuse_unsupported(layers: Layers) -> None:
    if layers.get("state", "event_sourcing") is False:
        cause = "this version cannot run without events; remove the key"
        raise layers.error(("state", "event_sourcing"), cause)
    if (layers.get("state", "backend") or "sqlite").lower() not in ("sqlite", "pluggable"):
        cause = "this version cannot store a world anywhere but in SQLite; write sqlite or pluggable"
        raise layers.error(("state", "backend"), cause)
