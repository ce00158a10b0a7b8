"""What an agent says and does as it streams by: kept in bounded memory, without secrets, and shown live."""

from fcao.adapters.local import Execution
from fcao.sandbox import Excerpt
from fcao.text import one_line

_KEPT_BYTES = 1 << 20
_RECENT_BYTES = 400


class Transcript:
    def __init__(self, execution: Execution) -> None:
        self._workplace = execution.workplace
        self._secrets = execution.workplace.sandbox.secrets
        self._kept = Excerpt(_KEPT_BYTES)
        self._speaker: str | None = None
        self._undecided: dict[str, bytes] = {}
        """By speaker, what may be the start of a secret that its next piece ends."""
        self._recent = b""

    def stream(self, speaker: str, piece: str | bytes, *, live: bool = True) -> None:
        """Goes on from that speaker's last piece."""
        data = piece.encode(errors="replace") if isinstance(piece, str) else piece
        safe, self._undecided[speaker] = self._secrets.redact_so_far(self._undecided.get(speaker, b"") + data)
        self._keep(speaker, safe)
        if live:
            last_line = self._recent.decode(errors="ignore").strip().rpartition("\n")[2]
            self._workplace.report_activity(one_line(last_line))

    def note(self, speaker: str, text: str, *, live: bool = True) -> None:
        """An entry of its own."""
        self._speaker = None
        self._keep(speaker, self._secrets.redact_bytes(text.encode(errors="replace")))
        if live:
            self._workplace.report_activity(one_line(self._secrets.redact(text)))
        self._speaker = None

    def text(self) -> str:
        while self._undecided:
            speaker, rest = self._undecided.popitem()
            self._keep(speaker, self._secrets.redact_bytes(rest))
        return self._kept.text().strip()

    def _keep(self, speaker: str, safe: bytes) -> None:
        if safe and speaker != self._speaker:
            self._speaker, self._recent = speaker, b""
            self._kept.add(f"\n[{speaker}] ".encode())
        self._kept.add(safe)
        self._recent = (self._recent + safe[-_RECENT_BYTES:])[-_RECENT_BYTES:]
