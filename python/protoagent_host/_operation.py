"""One request to the host: waits for its events, and runs the callbacks that they ask for."""

# Whatever a callback raises becomes an answer or a warning.
# ruff: noqa: BLE001

from __future__ import annotations

import asyncio
import concurrent.futures
import functools
import inspect
import json
import logging
import math
import os
import socket
import time
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any, Callable

from . import _langgraph, _native
from ._jobs import WORKERS, Job
from ._tool import Tool
from ._types import AuditRow, Call, HostError, Outcome, ToolError, read_outcome, read_record

log = logging.getLogger("protoagent_host")

# On Windows, or when another thread takes the signal, Ctrl-C doesn't end a wait.
SIGNAL_CHECK_SECONDS = 0.2
# How long cancelled coroutines get to clean up before their caller goes on.
CLEANUP_SECONDS = 1.0
# How long an interrupted caller waits for the host to end the work.
ABORT_SECONDS = 3.0

# How many operations the current code is a callback of. Their turns are not for it to wait for.
DEPTH: ContextVar[int] = ContextVar("protoagent_depth", default=0)


class Rejection(ToolError):
    """A handler refused a call before the tool's function was reached, so the call didn't run.

    The message starts with the tool's name, and has a line for each problem.
    """


@dataclass
class Callbacks:
    """The caller's functions that an operation may have to run."""

    tools: dict[str, Tool] = field(default_factory=dict)
    policy: Callable[[Call], Any] | None = None
    on_audit: Callable[[AuditRow], Any] | None = None


class Operation:
    """One request. The host writes to a socket whenever it has events for `take_events`."""

    def __init__(self, start: Callable[[int], _native.Operation], callbacks: Callbacks) -> None:
        self.warnings: list[str] = []
        self._start = start
        self._callbacks = callbacks
        self._context = copy_context()
        self._context.run(DEPTH.set, DEPTH.get() + 1)
        self._answers_are_withheld = self._context.run(_langgraph.withhold_answers)
        self._process = os.getpid()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._blocks_loop = False
        self._is_cancelled = False
        self._jobs: dict[int, Job] = {}
        self._audits: list[Future[Any]] = []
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
            self._handle_events()

    def _block_for_callbacks(self) -> None:
        if self._audits:
            concurrent.futures.wait(self._audits)
        if cleaning_up := self._cancel_jobs():
            concurrent.futures.wait(cleaning_up, CLEANUP_SECONDS)

    async def _serve_until_end(self, loop: asyncio.AbstractEventLoop) -> None:
        try:
            while self._ending is None:
                await loop.sock_recv(self._socket, 1024)
                self._handle_events()
        except BaseException as error:
            if isinstance(error, asyncio.CancelledError):  # The loop itself is shutting down.
                for job in self._jobs.copy().values():
                    job.note_cancelled()
            self._abort()
            raise
        cleaning_up = self._cancel_jobs()
        await _wait_for_all(self._audits, timeout=None)
        await _wait_for_all(cleaning_up, timeout=CLEANUP_SECONDS)

    def _cancel(self) -> None:
        self._is_cancelled = True
        self._native.cancel()

    def _abort(self) -> None:
        """Ends the work, and waits until its processes are gone and its last rows delivered."""
        if self._process != os.getpid():
            return
        self._cancel()
        # Bounded, since an interrupt may have struck with the last event in hand.
        self._block_until_end(timeout=ABORT_SECONDS)
        cleaning_up = self._cancel_jobs()
        if self._loop is None:
            concurrent.futures.wait(cleaning_up + self._audits, CLEANUP_SECONDS)

    def _handle_events(self) -> None:
        for event in json.loads(self._native.take_events()):
            kind = event["event"]
            if kind in ("tool", "policy") and not self._is_cancelled:
                self._start_job(kind, event["id"], event["call"])
            elif kind == "abandon" and (job := self._jobs.get(event["id"])):
                job.cancel()
            elif kind == "audit":
                self._audit(read_record(AuditRow, event["row"]))
            elif kind == "end":
                self._ending = event["ending"]
                for warning in event["warnings"]:
                    self._warn(warning)

    def _start_job(self, kind: str, id: int, fields: Mapping[str, Any]) -> None:
        call = read_record(Call, fields)
        name = fields["name_for_caller"]
        if not self._answers_are_withheld and self._context.copy().run(_langgraph.can_interrupt):
            self._fail(id, _langgraph.refusal(name), "blocked")
            return
        if kind == "tool":
            function = self._callbacks.tools[call.tool].handler
            answer = self._answer_tool
        else:
            assert self._callbacks.policy is not None
            function = self._callbacks.policy
            answer = self._answer_policy
        job = Job(self._loop, self._blocks_loop)
        self._jobs[id] = job
        job.finished.add_done_callback(functools.partial(answer, id, call, name))
        job.finished.add_done_callback(lambda _: self._jobs.pop(id))
        job.start(function, call, self._context)

    def _answer_tool(self, id: int, call: Call, name: str, finished: Future[Any]) -> None:
        error = finished.exception()
        if error is None:
            try:
                result = self._callbacks.tools[call.tool].dump(finished.result())
                self._native.succeed(id, json.dumps(result, allow_nan=False))
                return
            except Exception as cause:
                error = ToolError(f"{call.tool}: it ran, but its result isn't JSON data: {cause}")
        self._cause = error
        log.debug("the tool %s failed", call.tool, exc_info=error)
        if _langgraph.is_interrupt(error):
            error = ToolError(f"{name} asked for a person in mid-call, and none can answer")
        elif not isinstance(error, ToolError):
            error = ToolError(f"{call.tool}: {_describe(error)}")
        if isinstance(error, Rejection):
            self._native.reject(id, _error_json(str(error), error.kind))
        else:
            self._fail(id, str(error), error.kind)

    def _answer_policy(self, id: int, call: Call, name: str, finished: Future[Any]) -> None:
        if (error := finished.exception()) is not None:
            self._cause = error
            log.debug("the policy hook raised on %s", call.tool, exc_info=error)
            self._fail(id, _describe(error))
        elif (verdict := finished.result()) is None or verdict is True:
            self._native.succeed(id, "null")
        elif verdict is False or isinstance(verdict, str):
            self._fail(id, verdict or f"the policy hook refused `{name}`")
        else:
            answer = f"the policy hook's answer is of type {type(verdict).__name__}"
            self._fail(id, f"{answer}, not None, a bool or a reason")

    def _fail(self, id: int, message: str, kind: str = "tool") -> None:
        self._native.fail(id, _error_json(message, kind))

    def _audit(self, row: AuditRow) -> None:
        """Calls back in the caller's own thread, which keeps rows in order."""
        assert self._callbacks.on_audit is not None
        try:
            result = self._context.copy().run(self._callbacks.on_audit, row)
        except Exception as error:
            self._audit_failed(error)
            return
        if inspect.isawaitable(result):

            async def finish(_: None) -> None:
                try:
                    await result
                except Exception as error:
                    self._audit_failed(error)

            job = Job(self._loop, self._blocks_loop)
            self._audits.append(job.finished)
            job.start(finish, None, self._context)

    def _audit_failed(self, error: Exception) -> None:
        self._warn(f"the audit callback raised, so it may have missed calls: {_describe(error)}")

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
        if "host_error" in self._ending:
            raise HostError(self._ending["host_error"])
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


def _error_json(message: str, kind: str) -> str:
    message = message.encode(errors="backslashreplace").decode()
    return json.dumps({"error": message, "kind": str(kind)})


def _describe(error: BaseException) -> str:
    try:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:
        return type(error).__name__
