"""This process's descendants. On Linux, that includes those that left their group or parent."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import time
from collections.abc import Iterable

PR_SET_DUMPABLE = 4
PR_SET_CHILD_SUBREAPER = 36
SECONDS_TO_DIE = 2


def adopt_orphans() -> None:
    prctl(PR_SET_CHILD_SUBREAPER, 1)


def keep_private() -> None:
    """Keeps a script from this process's streams, memory and environment, unless it is root."""
    prctl(PR_SET_DUMPABLE, 0)


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(ImportError):  # Some builds of Python lack ctypes.
            import ctypes

            ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def descendants() -> list[int]:
    children = children_by_parent()
    found = children.pop(os.getpid(), [])
    for process in found:
        found += children.pop(process, [])
    return found


def children_by_parent() -> dict[int, list[int]]:
    try:
        # The /proc of another namespace would give numbers that mean other processes here.
        is_ours = os.readlink("/proc/self") == str(os.getpid())
        names = os.listdir("/proc") if is_ours else []
    except OSError:
        names = []
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, names):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb", 0) as file:
            # The state and then the parent follow the name, which may hold anything.
            parent = file.read().rpartition(b")")[2].split()[1]
            children.setdefault(int(parent), []).append(int(name))
    return children


def signal_each(processes: Iterable[int], number: int) -> None:
    """A negative number stands for a group."""
    for process in processes:
        with contextlib.suppress(OSError):  # It has ended.
            os.kill(process, number)


def reap() -> dict[int, int]:
    """The exit codes of the children that have ended, negative for a signal."""
    ended = {}
    with contextlib.suppress(ChildProcessError):
        while (waited := os.waitpid(-1, os.WNOHANG))[0]:
            ended[waited[0]] = os.waitstatus_to_exitcode(waited[1])
    return ended


def kill_all() -> None:
    """Returns once there is no descendant, or those that are left seem not to die."""
    deadline = time.monotonic() + SECONDS_TO_DIE
    with contextlib.suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                signal_each(descendants(), signal.SIGKILL)
                time.sleep(0.001)
