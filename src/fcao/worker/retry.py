"""Retries the recording or sending of a finished job until the fault that prevents it has ended."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from fcao.adapters.cluster.messages import Beat
from fcao.adapters.cluster.post import generate_retry_delays, is_transfer_error
from fcao.errors import FcaoError
from fcao.sandbox import Secrets
from fcao.text import shortened

_Result = TypeVar("_Result")
_MAX_CAUSE_LENGTH = 500


async def retry_transfer(
    operation: Callable[[], Awaitable[_Result]], beat: Beat, secrets: Secrets
) -> _Result:
    """Repeat `operation` while the git remote is unavailable or the disk is full.

    `beat.send_error` has the cause meanwhile, and keeps it after a cancellation.
    """
    delays = generate_retry_delays()
    while True:
        try:
            result = await operation()
        except (FcaoError, OSError) as error:
            if not is_transfer_error(error):
                raise
            beat.send_error = shortened(secrets.redact(str(error)), _MAX_CAUSE_LENGTH)
            await asyncio.sleep(next(delays))
        else:
            beat.send_error = None
            return result
