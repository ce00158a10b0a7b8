"""Named moments at which a test can have FCAO killed. They do nothing unless `FCAO_KILL_AT` names one."""

import os
import signal

VARIABLE = "FCAO_KILL_AT"
ARMED = os.environ.get(VARIABLE)


def reach(point: str) -> None:
    if point == ARMED:
        os.kill(os.getpid(), signal.SIGKILL)
