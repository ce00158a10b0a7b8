"""Says what a command is doing, once that has taken a while with nothing else said."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from fcao.cli.output import say, silence
from fcao.telling.figures import duration

SECONDS_OF_SILENCE_IN_A_LOG = 30.0
_SECONDS_OF_SILENCE_IN_A_TERMINAL = 2.0


@contextmanager
def waiting(doing: str) -> Iterator[None]:
    done = threading.Event()
    teller = threading.Thread(target=_tell_until, args=(done, doing), daemon=True)
    teller.start()
    try:
        yield
    finally:
        done.set()
        teller.join()


def _tell_until(done: threading.Event, doing: str) -> None:
    started = monotonic()
    patience = _SECONDS_OF_SILENCE_IN_A_TERMINAL if sys.stderr.isatty() else SECONDS_OF_SILENCE_IN_A_LOG
    while not done.wait(patience):
        if silence.seconds() >= patience:
            say(f"{doing}… {duration(int((monotonic() - started) * 1000))}")
            # Each line waits longer than the last, so that an hour's work does not fill the screen.
            patience = min(2 * patience, SECONDS_OF_SILENCE_IN_A_LOG)
