"""One request to the host: waits for its messages, and runs the callbacks that they ask for."""

# Whatever a listener raises becomes a warning.
# ruff: noqa: BLE001

from __future__ import annotations

import asyncio
import concurrent.futures
import functools
import inspect
import json
import math
import os
import socket
import time
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import Any, Callable

from . import _langgraph, _native, _tracing
from ._callbacks import Callback, Callbacks, NeedsApproval, describe_error, log
from ._jobs import WORKERS, Job
from ._types import AuditRow, Event, HostError, Outcome, ToolError, read_outcome, read_record

# On Windows, or when another thread takes the signal, Ctrl-C doesn't end a wait.
SIGNAL_CHECK_SECONDS = 0.2
# How long cancelled coroutines get to clean up before their caller goes on.
CLEANUP_SECONDS = 1.0
# How long an interrupted caller waits for the host to end the work.
ABORT_SECONDS = 3.0

# How many operations the current code is a callback of. Their turns are not for it to wait for.
DEPTH: ContextVar[int] = ContextVar("protoagent_depth", default=0)


class Operation:
    """One request. The host writes to a socket whenever it has messages for `take_messages`."""

    def __init__(
        self,
        start: Callable[[int], _native.Operation],
        callbacks: Callbacks,
        spans: _tracing.Spans | None = None,
    ) -> None:
        self.warnings: list[str] = []
        self._start = start
        self._callbacks = callbacks
        self._spans = spans
        self._context = copy_context()
        self._context.run(DEPTH.set, DEPTH.get() + 1)
        self._answers_are_withheld = self._context.run(_langgraph.withhold_answers)
        self._process = os.getpid()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._blocks_loop = False
        self._is_cancelled = False
        self._jobs: dict[int, Job] = {}
        self._listening: list[Future[Any]] = []
        self._last_in_turn: list[Future[Any]] = []
        self._cause: BaseException | None = None
        self._ending: dict[str, Any] | None = None

    def wait(self) -> Any:
        """Blocks until the answer, without the GIL."""
        self._blocks_loop = WORKERS.is_on_loop()
        with self._begin():
            try:
                self._block_until_end()
            except BaseException:
                self._abort()
                raise
        self._block_for_callbacks()
        return self._result()

    async def wait_async(self) -> Any:
        """The same on the running loop, which is also where async callbacks run."""
        loop = asyncio.get_running_loop()
        self._loop = loop
        self._begin().setblocking(False)
        # A task of its own, so that a cancelled caller can't cut the clean-up short.
        serving = loop.create_task(self._serve_until_end(loop))
        serving.add_done_callback(lambda _: self._socket.close())
        try:
            await asyncio.wait([serving])
        except asyncio.CancelledError:
            self._cancel()
            await asyncio.wait([serving])
            # A Ctrl-C that struck in the task has reached the program. Unread, asyncio logs it too.
            if not serving.cancelled() and (error := serving.exception()):
                log.debug("a cancelled operation failed", exc_info=error)
            raise
        serving.result()
        return self._result()

    def _begin(self) -> socket.socket:
        self._socket, theirs = socket.socketpair()
        theirs.setblocking(False)
        try:
            self._native = self._start(theirs.detach())
        except BaseException:
            self._socket.close()
            raise
        return self._socket

    def _block_until_end(self, timeout: float = math.inf) -> None:
        self._socket.settimeout(SIGNAL_CHECK_SECONDS)
        deadline = time.monotonic() + timeout
        while self._ending is None and time.monotonic() < deadline:
            with suppress(socket.timeout):
                self._socket.recv(1024)
            self._handle_messages()

    def _block_for_callbacks(self) -> None:
        if self._listening:
            concurrent.futures.wait(self._listening)
        if cleaning_up := self._cancel_jobs():
            concurrent.futures.wait(cleaning_up, CLEANUP_SECONDS)

    async def _serve_until_end(self, loop: asyncio.AbstractEventLoop) -> None:
        try:
            while self._ending is None:
                await loop.sock_recv(self._socket, 1024)
                self._handle_messages()
        except BaseException as error:
            if isinstance(error, asyncio.CancelledError):  # The loop itself is shutting down.
                for job in self._jobs.copy().values():
                    job.note_cancelled()
            self._abort()
            raise
        cleaning_up = self._cancel_jobs()
        await _wait_for_all(self._listening, timeout=None)
        await _wait_for_all(cleaning_up, timeout=CLEANUP_SECONDS)

    def _cancel(self) -> None:
        self._is_cancelled = True
        self._native.cancel()

    def _abort(self) -> None:
        """Ends the work, and waits until its processes are gone and its last rows delivered."""
        if self._process != os.getpid():
            return
        self._cancel()
        # Bounded, since an interrupt may have struck with the last message in hand.
        self._block_until_end(timeout=ABORT_SECONDS)
        cleaning_up = self._cancel_jobs()
        if self._loop is None:
            concurrent.futures.wait(cleaning_up + self._listening, CLEANUP_SECONDS)

    def _handle_messages(self) -> None:
        for message in json.loads(self._native.take_messages()):
            kind = message["message"]
            if kind == "job" and not self._is_cancelled:
                self._start_job(message)
            elif kind == "abandon" and (job := self._jobs.get(message["id"])):
                job.cancel()
            elif kind == "audit":
                assert self._callbacks.on_audit is not None
                row = read_record(AuditRow, message["row"])
                self._tell(self._callbacks.on_audit, row, "the audit callback")
            elif kind == "event":
                self._tell_of_event(read_record(Event, message["event"]))
            elif kind == "end":
                self._ending = message["ending"]
                for warning in message["warnings"]:
                    self._warn(warning)

    def _start_job(self, message: Mapping[str, Any]) -> None:
        callback = Callback(message, self._callbacks, self._native)
        if not self._answers_are_withheld and self._context.copy().run(_langgraph.can_interrupt):
            callback.fail(_langgraph.refusal(callback.name_for_caller), "blocked")
            return
        context = self._context.copy()
        if self._spans is not None:
            self._spans.make_current(callback.call.call_number, context)
        job = Job(self._loop, self._blocks_loop)
        self._jobs[message["id"]] = job
        job.finished.add_done_callback(functools.partial(self._finish_job, message["id"], callback))
        job.start(callback.function, callback.call, context)

    def _finish_job(self, id: int, callback: Callback, finished: Future[Any]) -> None:
        # Before the answer, which may end the operation.
        error = finished.exception()
        self._cause = None if isinstance(error, NeedsApproval) else error
        try:
            callback.answer(finished)
        finally:
            del self._jobs[id]

    def _tell_of_event(self, event: Event) -> None:
        if self._spans is not None:
            self._tell(self._spans.record, event, "OpenTelemetry")
        for listener in self._callbacks.on_event:
            self._tell(listener, event, "`on_event`", in_turn=True)

    def _tell(
        self, listener: Callable[[Any], Any], news: object, name: str, in_turn: bool = False
    ) -> None:
        """Calls back in the caller's own thread, which keeps rows and events in order.

        With `in_turn`, a coroutine starts only when the one for the last such news has ended.
        """

        def warn(error: Exception) -> None:
            self._warn(f"{name} raised, so it may have missed calls: {describe_error(error)}")

        try:
            result = self._context.copy().run(listener, news)
        except Exception as error:
            warn(error)
            return
        if not inspect.isawaitable(result):
            return
        earlier = self._last_in_turn if in_turn else []

        async def finish(_: None) -> None:
            await _wait_for_all(earlier, timeout=None)
            try:
                await result
            except Exception as error:
                warn(error)

        job = Job(self._loop, self._blocks_loop)
        self._listening.append(job.finished)
        if in_turn:
            self._last_in_turn = [job.finished]
        job.start(finish, None, self._context)

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
            log.warning("%s", warning)

    def _cancel_jobs(self) -> list[Future[Any]]:
        """Cancels what is left, and returns the coroutines among it."""
        jobs = list(self._jobs.copy().values())
        for job in jobs:
            job.cancel()
        return [job.finished for job in jobs if job.is_on_loop]

    def _result(self) -> Any:
        assert self._ending is not None
        if failure := self._ending.get("tool_error"):
            raise ToolError(failure["error"], failure["kind"]) from self._cause
        if failure := self._ending.get("host_error"):
            raise HostError(failure["error"], failure["kind"])
        return self._ending["value"]


def outcome_of(answer: Mapping[str, Any], operation: Operation) -> Outcome:
    for warning in answer["outcome"]["warnings"]:
        log.warning("%s", warning)
    return read_outcome(answer, operation.warnings)


async def _wait_for_all(futures: list[Future[Any]], timeout: float | None) -> None:
    if futures:
        await asyncio.wait([_completion(future) for future in futures], timeout=timeout)


def _completion(future: Future[Any]) -> asyncio.Future[None]:
    """Like `asyncio.wrap_future`, less the result, which has been dealt with."""
    ended: Future[None] = Future()
    ended.set_running_or_notify_cancel()
    future.add_done_callback(lambda _: ended.set_result(None))
    return asyncio.wrap_future(ended)
