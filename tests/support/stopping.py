"""Stops a process for a while, as a debugger or a frozen machine would."""

import os
import signal
from contextlib import contextmanager
from pathlib import Path

from support.server import wait_until


@contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        threads = Path(f"/proc/{pid}/task")
        wait_until(lambda: all(") T " in each.read_text() for each in threads.glob("*/stat")))
        yield
    finally:
        os.kill(pid, signal.SIGCONT)
