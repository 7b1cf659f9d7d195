"""The caller's functions that a host runs, and how what each gives is told to the host."""

# Whatever a callback raises becomes an answer.
# ruff: noqa: BLE001

from __future__ import annotations

import json
import logging
import reprlib
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Callable

from . import _langgraph, _native
from ._tool import Tool, dump_any
from ._types import (
    AuditRow,
    Call,
    Event,
    Question,
    ToolError,
    WithBlocks,
    read_record,
)

log = logging.getLogger("protoagent_host")

# What `approve` may return besides a bool, and the host's name for each.
DECISIONS = {"for_run": "yes_for_run", "all": "yes_to_all", "none": "no_to_all"}


class Rejection(ToolError):
    """A handler refused a call before the tool's function was reached, so the call didn't run.

    The message starts with the tool's name, and has a line for each problem.
    """


class NeedsApproval(Exception):
    """A handler wants a person's yes first. If it gets that, it is called again."""


@dataclass
class Callbacks:
    """The caller's functions that an operation may have to run."""

    tools: dict[str, Tool] = field(default_factory=dict)
    fakes: dict[str, Callable[[Call], Any]] = field(default_factory=dict)
    policy: Callable[[Call], Any] | None = None
    approve: Callable[[Question], Any] | None = None
    on_audit: Callable[[AuditRow], Any] | None = None
    on_event: tuple[Callable[[Event], Any], ...] = ()


class Callback:
    """One of those functions, to be run on a call, and the way to answer the host with its result."""

    def __init__(
        self, message: Mapping[str, Any], callbacks: Callbacks, native: _native.Operation
    ) -> None:
        self._id: int = message["id"]
        self._native = native
        self._dump: Callable[[Any], Any] = dump_any
        self.name_for_caller: str = message["call"]["name_for_caller"]
        self.call = read_record(Call, message["call"])
        self.function: Callable[[Any], Any]
        self.answer: Callable[[Future[Any]], None]
        """Tells the host how the function ended."""

        task = message["task"]
        if task["name"] == "tool":
            tool = callbacks.tools[self.call.tool]
            self.function, self._dump, self.answer = tool.handler, tool.dump, self._answer_tool
        elif task["name"] == "fake":
            self.function = callbacks.fakes.get(self.call.tool, _removed_fake)
            self.answer = self._answer_tool
        elif task["name"] == "policy":
            assert callbacks.policy is not None
            self.function, self.answer = callbacks.policy, self._answer_policy
        else:
            assert callbacks.approve is not None
            others = [read_record(Call, other) for other in task["also_waiting"]]
            self.call = read_record(Question, {**message["call"], **task}, also_waiting=others)
            self.function, self.answer = callbacks.approve, self._answer_question

    def fail(self, message: str, kind: str = "tool") -> None:
        self._native.fail(self._id, _error_json(message, kind))

    def _answer_tool(self, finished: Future[Any]) -> None:
        tool = self.call.tool
        cause = finished.exception()
        if isinstance(cause, NeedsApproval):
            self._native.ask_first(self._id)
            return
        if cause is None:
            try:
                self._succeed(finished.result())
                return
            except Exception as error:
                cause = ToolError(f"{tool}: it ran, but its result isn't JSON data: {error}")
        log.debug("the tool %s failed", tool, exc_info=cause)
        if _langgraph.is_interrupt(cause):
            self.fail(f"{self.name_for_caller} asked for a person in mid-call, and none can answer")
        elif isinstance(cause, Rejection):
            self._native.reject(self._id, _error_json(str(cause), cause.kind))
        elif isinstance(cause, ToolError):
            self.fail(str(cause), cause.kind)
        else:
            self.fail(f"{tool}: {describe_error(cause)}")

    def _succeed(self, result: Any) -> None:
        if not isinstance(result, WithBlocks):
            result = self._dump(result)
        if not isinstance(result, WithBlocks):
            result = WithBlocks(result, [])
        text = json.dumps(result.result, allow_nan=False)
        self._native.succeed(self._id, text, json.dumps(result.blocks))

    def _answer_policy(self, finished: Future[Any]) -> None:
        if (error := finished.exception()) is not None:
            log.debug("the policy hook raised on %s", self.call.tool, exc_info=error)
            self.fail(describe_error(error))
        elif (verdict := finished.result()) is None or verdict is True:
            self._native.succeed(self._id, "null")
        elif isinstance(verdict, str) and verdict == "ask":
            self._native.ask_first(self._id)
        elif verdict is False or isinstance(verdict, str):
            self.fail(verdict or f"the policy hook refused `{self.name_for_caller}`")
        else:
            answer = f"the policy hook's answer is of type {type(verdict).__name__}"
            self.fail(f"{answer}, not None, a bool or a reason")

    def _answer_question(self, finished: Future[Any]) -> None:
        if (error := finished.exception()) is not None:
            log.debug("`approve` raised on %s", self.call.tool, exc_info=error)
            self.fail(describe_error(error))
        elif isinstance(decision := finished.result(), bool):
            self._native.succeed(self._id, json.dumps("yes" if decision else "no"))
        elif isinstance(decision, str) and decision in DECISIONS:
            self._native.succeed(self._id, json.dumps(DECISIONS[decision]))
        else:
            # Not by its truth: what a person typed, such as "no", would count as a yes.
            given = reprlib.repr(decision)
            self.fail(f'`approve` gave {given}, which is not a bool, "for_run", "all" or "none"')


def _removed_fake(call: Call) -> None:
    raise Rejection(f"{call.tool}: its fake was removed while this run was using it")


def _error_json(message: str, kind: str) -> str:
    message = message.encode(errors="backslashreplace").decode()
    return json.dumps({"error": message, "kind": str(kind)})


def describe_error(error: BaseException) -> str:
    try:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:
        return type(error).__name__
