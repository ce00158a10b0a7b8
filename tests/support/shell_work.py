"""What the scriptable ACP and MCP peers do as their work: a shell script, written as for a command agent.

The script gets the brief on standard input, and the `FCAO_*` variables. It returns a result in
`$FCAO_RESULT`, and fails with an exit code. What it prints is streamed as progress.
"""

import asyncio
import os
import signal
from contextlib import suppress

STALL = "sleep 600"
DROP = "kill -9 $$"
"""When a signal kills the script, the peer drops the connection without an answer."""


async def run_script(script, brief, cwd, variables, on_line):
    """Its exit code. A cancellation ends it, with its children."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *("sh", "-c", script),
        cwd=cwd,
        env=os.environ | variables,
        stdin=pipe,
        stdout=pipe,
        stderr=asyncio.subprocess.STDOUT,
        process_group=0,
    )
    try:
        process.stdin.write(brief.encode())
        process.stdin.close()
        async for line in process.stdout:
            await on_line(line.decode(errors="replace"))
        return await process.wait()
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        raise
