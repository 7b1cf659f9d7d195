"""Runs the caller's functions: plain ones on threads, async ones on a loop."""

from __future__ import annotations

import asyncio
import functools
import inspect
import os
import queue
import threading
from collections.abc import Awaitable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import Context, copy_context
from typing import Any, Callable

IDLE_SECONDS = 60


class Workers:
    """Threads, as many as there are jobs, and a loop for callers that have none.

    All are daemons: an executor's threads would let one stuck tool keep the process from ending.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._work: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None

    def submit(self, work: Callable[[], None]) -> None:
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="protoagent-tool", daemon=True).start()
        self._work.put(work)

    def _serve(self) -> None:
        while True:
            try:
                work = self._work.get(timeout=IDLE_SECONDS)
            except queue.Empty:
                if self._idle.acquire(blocking=False):
                    return
            else:
                work()
                del work  # An idle thread shouldn't keep a call's values alive.
                self._idle.release()

    def loop(self) -> asyncio.AbstractEventLoop:
        """One loop for the process, since a tool's client may be bound to the first that it met."""
        with self._lock:
            if self._loop is None:
                loop = asyncio.new_event_loop()
                threading.Thread(target=loop.run_forever, name="protoagent", daemon=True).start()
                self._loop = loop
            return self._loop

    def is_on_loop(self) -> bool:
        try:
            return asyncio.get_running_loop() is self._loop
        except RuntimeError:
            return False


WORKERS = Workers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=WORKERS.reset)


def is_async(function: Callable[..., Any]) -> bool:
    """Whether this is an async function, or an object with an async `__call__`."""
    if inspect.iscoroutinefunction(function):
        return True
    return inspect.iscoroutinefunction(type(function).__call__)


class Job:
    """One call of a function, in a copy of the caller's context."""

    def __init__(self, loop: asyncio.AbstractEventLoop | None, caller_blocks_loop: bool) -> None:
        self.finished: Future[Any] = Future()
        self.is_on_loop = False
        self._loop = loop
        self._caller_blocks_loop = caller_blocks_loop
        self._task: asyncio.Task[None] | None = None
        self._is_cancelled = False

    def start(self, function: Callable[[Any], Any], argument: object, context: Context) -> None:
        call = functools.partial(function, argument)
        try:
            if is_async(function):
                self._move_to_loop(call, context.copy())
            else:
                WORKERS.submit(functools.partial(context.copy().run, self._run, call))
        except RuntimeError as error:  # No more threads, or a closed loop.
            self.finished.set_exception(error)

    def cancel(self) -> None:
        """Cancels a coroutine. A thread can't be stopped, so its result is dropped."""
        if self._is_cancelled:
            return
        self._is_cancelled = True
        if self._task is not None:
            with suppress(RuntimeError):  # The loop has closed.
                self._task.get_loop().call_soon_threadsafe(self._task.cancel)

    def note_cancelled(self) -> None:
        """Records that its loop has cancelled it. A second time would cut its clean-up short."""
        self._is_cancelled = True

    def _run(self, call: Callable[[], Any]) -> None:
        try:
            result = call()
            # As from a lambda, or a plain decorator, around an async function.
            if inspect.isawaitable(result):
                self._move_to_loop(lambda: result, copy_context())
                return
        except BaseException as error:  # noqa: BLE001
            self.finished.set_exception(error)
        else:
            self.finished.set_result(result)

    def _move_to_loop(self, call: Callable[[], Awaitable[Any]], context: Context) -> None:
        if self._caller_blocks_loop:
            raise RuntimeError(
                "an async tool must use `arun` or `acall`, which leave the loop free"
            )

        def begin() -> None:
            self._task = asyncio.ensure_future(self._await(call))
            self._task.add_done_callback(self._finish_unstarted)

        (self._loop or WORKERS.loop()).call_soon_threadsafe(begin, context=context)
        self.is_on_loop = True

    async def _await(self, call: Callable[[], Awaitable[Any]]) -> None:
        if self._is_cancelled:
            return
        try:
            result = await call()
        except BaseException as error:
            # A tool's `sys.exit()` stops here, short of the loop. Ctrl-C is meant for the program.
            self.finished.set_exception(error)
            on_main_thread = threading.current_thread() is threading.main_thread()
            if isinstance(error, KeyboardInterrupt) and on_main_thread:
                raise
        else:
            self.finished.set_result(result)

    def _finish_unstarted(self, _task: object) -> None:
        if not self.finished.done():
            self.finished.set_exception(asyncio.CancelledError())
