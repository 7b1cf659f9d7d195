"""In a session, ties each thread to the run that started it, and so to that run's connection.

The host closes a run's connection when the run ends. This keeps a thread that was left behind from
going on over the next run's. It guards against accidents: a script can undo it, and gains only what
the run under way may do.
"""

from __future__ import annotations

import concurrent.futures
import contextlib
import functools
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from .source import SCRIPTS

OWNER = "_protoagent_run"
LEFT_BEHIND = "this thread belongs to a script that has ended, so it can't call tools"


class Run:
    def __init__(self, bridge: Any) -> None:
        self.bridge = bridge
        self.address = os.environ["PROTOAGENT_BRIDGE"]
        self.is_over = False
        self.threads: list[threading.Thread] = []
        """Those that Python would wait for before it exits."""
        self.tasks: set[concurrent.futures.Future[Any]] = set()

    def end(self) -> None:
        self.is_over = True
        for task in self.tasks.copy():
            task.cancel()
        kind, _, number = self.address.partition(":")
        with contextlib.suppress(OSError):  # The script may have closed it.
            if self.bridge.link is not None:
                self.bridge.link.close()
            if kind == "fd":
                os.close(int(number))


class Authority:
    """Stands in for the stub's connection."""

    current: Run

    def __init__(self, stub: Any) -> None:
        self.stub = stub
        stub._bridge = self
        self.follow_threads()
        self.follow_pools()

    def begin_run(self) -> None:
        self.current = Run(self.stub._Bridge())
        # At once, since later the environment may hold another run's token. If the run has been
        # stopped already, its calls will say so.
        with contextlib.suppress(OSError):
            self.current.bridge.connect()

    def wait_for_work(self) -> None:
        """Waits as Python does at the end of a script: for its threads, and for pools' tasks."""
        run = self.current
        while run.threads or run.tasks:
            while run.threads:
                run.threads.pop().join()
            concurrent.futures.wait(run.tasks.copy())

    def end_run(self) -> None:
        self.current.end()

    def owner(self) -> Run:
        """The run of the calling thread."""
        run: Run = getattr(threading.current_thread(), OWNER, self.current)
        return run

    def exchange(self, request: bytes) -> Any:
        run = self.owner()
        if run.is_over:
            raise self.stub.ToolBlockedError(LEFT_BEHIND)
        return run.bridge.exchange(request)

    def follow_threads(self) -> None:
        usual_start = threading.Thread.start

        @functools.wraps(usual_start)
        def start(thread: threading.Thread) -> None:
            run = self.owner()
            setattr(thread, OWNER, run)
            usual_start(thread)
            # A library's thread, such as a pool's, ends only when the interpreter does.
            is_the_scripts = sys._getframe(1).f_code.co_filename in SCRIPTS
            if is_the_scripts and not thread.daemon:
                run.threads.append(thread)

        threading.Thread.start = start  # type: ignore[method-assign, assignment]

    def follow_pools(self) -> None:
        """A pool can serve many runs, so its thread belongs to the run whose task it has."""
        usual_submit: Any = concurrent.futures.ThreadPoolExecutor.submit

        @functools.wraps(usual_submit)
        def submit(pool: Any, work: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
            run = self.owner()

            def work_for_run() -> Any:
                setattr(threading.current_thread(), OWNER, run)
                return work(*arguments, **keywords)

            task = usual_submit(pool, work_for_run)
            run.tasks.add(task)
            task.add_done_callback(run.tasks.discard)
            return task

        concurrent.futures.ThreadPoolExecutor.submit = submit  # type: ignore[method-assign]
