"""Sees to it that nothing outlives the stream. It takes two processes, since either may be killed.

The first is the one that the launcher waits for, and may be killed with it. The second serves, in a
session of its own, and a script may kill or stop it. Whichever is left cleans up. In a container the
first is process 1, which no script can signal to death.
"""

from __future__ import annotations

import os
import signal
import sys
import tempfile

from .family import adopt_orphans, keep_private, kill_all, signal_each
from .removal import remove
from .server import Server

ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


def main() -> None:
    keep_private()
    adopt_orphans()
    for ending in ENDING_SIGNALS:
        signal.signal(ending, lambda number, _frame: sys.exit(128 + number))
    try:
        folder = tempfile.mkdtemp(prefix="protoagent_relay_")
    except OSError as fault:
        sys.exit(f"scripts need a folder that they can write in, such as /tmp: {fault}")
    try:
        if server := os.fork():
            wait_for(server)
        else:
            os.setsid()
            adopt_orphans()
            Server(os.path.realpath(folder)).serve()
    finally:
        for ending in ENDING_SIGNALS:
            signal.signal(ending, signal.SIG_IGN)
        kill_all()
        remove(folder)


def wait_for(server: int) -> None:
    # SIGKILL may follow such a signal, so cleaning up is left to the one that is out of its reach.
    for ending in ENDING_SIGNALS:
        signal.signal(ending, lambda number, _frame: signal_each([server], number))
    _, status = os.waitpid(server, os.WUNTRACED)
    if os.WIFEXITED(status):
        sys.exit(os.WEXITSTATUS(status))
    if os.WIFSTOPPED(status):
        os.kill(server, signal.SIGKILL)
    sys.exit("the process that relays to the host was stopped or killed")
