"""Makes writes to standard output and error safe when the disk is full or the descriptor is closed."""

import io
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from fcao.cli.output import say

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_STDOUT, _STDERR = 1, 2


class GuardedOutput(io.FileIO):
    """Reports the first write error instead of raising it, and discards all later output.

    The command therefore finishes its work, and Python has nothing left to flush at exit.
    """

    def __init__(self, descriptor: int, on_error: Callable[[OSError], None] | None = None) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self.has_failed = False
        self._on_error = on_error

    def write(self, data: "ReadableBuffer", /) -> int:
        if not self.has_failed:
            try:
                return super().write(data)
            except OSError as error:
                self.has_failed = True
                if self._on_error:
                    self._on_error(error)
        return memoryview(data).nbytes


def guard_standard_streams() -> GuardedOutput | None:
    """Replace the process's standard output and error with guarded streams, and return the former.

    Return None if the caller has redirected `sys.stdout` to an object of its own.
    """
    if sys.stdout is not sys.__stdout__:
        return None
    _reserve_closed_descriptors()
    output = GuardedOutput(_STDOUT, _report_output_error)
    sys.stdout = _wrap_as_text(output, sys.__stdout__, is_line_buffered=output.isatty())
    if sys.stderr is sys.__stderr__:
        errors = GuardedOutput(_STDERR)
        sys.stderr = _wrap_as_text(errors, sys.__stderr__, is_line_buffered=True)
    return output


def _report_output_error(error: OSError) -> None:
    # A reader that has read enough, such as `head`, closes the pipe on purpose.
    if not isinstance(error, BrokenPipeError):
        say(f"fcao: cannot write to standard output: {error.strerror}. Only the output is lost.")


def _reserve_closed_descriptors() -> None:
    """Occupy each closed standard descriptor, or the next file that is opened would receive its writes."""
    # Read-only, so that a write still fails with EBADF.
    while (descriptor := os.open(os.devnull, os.O_RDONLY)) <= _STDERR:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _wrap_as_text(
    raw: GuardedOutput, original: io.TextIOWrapper | None, *, is_line_buffered: bool
) -> io.TextIOWrapper:
    encoding = original.encoding if original else "utf-8"
    return io.TextIOWrapper(
        io.BufferedWriter(raw), encoding, errors="backslashreplace", line_buffering=is_line_buffered
    )
