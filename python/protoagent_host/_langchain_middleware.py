"""Puts a script's calls through an agent's middleware, as the model's own calls go.

Middleware that wraps tool calls is run. LangChain's approval and its call limits act earlier, on
the model's message, so they are consulted here instead.
"""

from __future__ import annotations

import asyncio
import copy
import functools
import json
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any, Callable

from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    ToolCallLimitMiddleware,
)
from langchain.agents.middleware.tool_call_limit import ToolCallLimitExceededError
from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langgraph.prebuilt.tool_node import ToolCallRequest

from . import _injection, _langgraph
from ._callbacks import NeedsApproval, Rejection
from ._code_tools import end_agent_run
from ._jobs import WORKERS
from ._langchain import Adapter, Attempt, Rewritten
from ._langchain_offer import EXECUTE_CODE, ModelCall
from ._types import Call, HostError, ToolError


class Middleware:
    """An agent's middleware, sorted by what it does to a tool call."""

    def __init__(self, middleware: Sequence[AgentMiddleware[Any, Any]]) -> None:
        for each in middleware:
            if not isinstance(each, AgentMiddleware):
                raise HostError(
                    f"`middleware` takes LangChain's middleware, not {each!r}", "settings"
                )
        self.reviews = [each for each in middleware if isinstance(each, HumanInTheLoopMiddleware)]
        self.limits = [each for each in middleware if isinstance(each, ToolCallLimitMiddleware)]
        self.wrappers = [each for each in middleware if _wraps_calls(each)]

    def guard(self, model_call: ModelCall, is_async: bool) -> Guard:
        return Guard(self, model_call, is_async)


def _wraps_calls(middleware: AgentMiddleware[Any, Any]) -> bool:
    # The approval middleware's own wrapper would interrupt the graph. The host asks in its place.
    for hook in "wrap_tool_call", "awrap_tool_call":
        inherited = getattr(AgentMiddleware, hook), getattr(HumanInTheLoopMiddleware, hook)
        if getattr(type(middleware), hook) not in inherited:
            return True
    return False


class Guard:
    """The middleware, for the calls of one script."""

    def __init__(self, middleware: Middleware, model_call: ModelCall, is_async: bool) -> None:
        self._middleware = middleware
        self._is_async = is_async
        self._runtime = model_call.runtime
        self._state = {} if self._runtime is None else self._runtime.state
        self._counts = model_call.state_update
        self._lock = threading.Lock()

    async def call(self, adapter: Adapter, call: Call) -> Any:
        """Runs the hooks where the agent does: async ones on its loop, plain ones on a thread."""
        tool_call = adapter.tool_call(call)
        runtime = _injection.for_call(self._runtime, tool_call["id"])
        request = ToolCallRequest(tool_call, adapter.tool, self._state, runtime)
        wrapped = _WrappedCall(adapter, call)
        with wrapped.ending_the_run_on_error():
            self._admit(call, request)
            try:
                if self._is_async:
                    message = await self._chain("awrap_tool_call", wrapped.arun)(request)
                else:
                    message = await _on_thread(self._chain("wrap_tool_call", wrapped.run), request)
            finally:
                wrapped.end()
        return wrapped.result(message)

    def _chain(self, hook: str, handler: Callable[..., Any]) -> Callable[[ToolCallRequest], Any]:
        for middleware in reversed(self._middleware.wrappers):
            handler = functools.partial(_wrap, getattr(middleware, hook), handler)
        return handler

    def _admit(self, call: Call, request: ToolCallRequest) -> None:
        """Counts the call, unless it is refused or has yet to be asked about."""
        must_ask = self._needs_approval(request) and not call.approved
        with self._lock:
            # First, so that nobody is asked about a call that is over a limit.
            counts = self._counts_with(request.tool_call)
            if must_ask:
                raise NeedsApproval
            self._counts.update(counts)

    def _needs_approval(self, request: ToolCallRequest) -> bool:
        name = request.tool_call["name"]
        needs_approval = False
        for review in self._middleware.reviews:
            rule = review.interrupt_on.get(name)
            if rule is None:
                continue
            when = rule.get("when")
            if when is not None and not when(request):
                continue
            if "approve" not in rule["allowed_decisions"]:
                raise _blocked(f"`{name}` needs a person, who isn't allowed to just approve it")
            needs_approval = True
        return needs_approval

    def _counts_with(self, tool_call: ToolCall) -> dict[str, Any]:
        """The limits' entries of the state, as if the model had made this call too."""
        name = tool_call["name"]
        counts = dict(self._counts)
        for limit in self._middleware.limits:
            if limit.tool_name not in (None, name):
                continue
            if not self._may_write_counts:
                raise _blocked(
                    f"calls of `{name}` are counted, so of the scripts that are sent together, "
                    "only the first may make them. Send this one by itself"
                )
            state: Any = {
                **self._state,
                **counts,
                "messages": [AIMessage("", tool_calls=[tool_call])],
            }
            try:
                update = limit.after_model(state, self._runtime) or {}
                # It answers a call that it blocks.
                is_over = "messages" in update
            except ToolCallLimitExceededError:
                is_over = True
            if is_over:
                raise _blocked(f"`{name}` is over the agent's limit on tool calls")
            counts.update(update)
        return counts

    @functools.cached_property
    def _may_write_counts(self) -> bool:
        """Whether this is the first script of its step. A graph fails if two write one entry."""
        answered = set()
        for message in reversed(self._state.get("messages", ())):
            if isinstance(message, ToolMessage):
                answered.add(message.tool_call_id)
            elif isinstance(message, AIMessage):
                for sibling in message.tool_calls:
                    if sibling["name"] == EXECUTE_CODE and sibling["id"] not in answered:
                        return bool(sibling["id"] == self._runtime.tool_call_id)
                break
        return True


def _wrap(hook: Callable[..., Any], handler: Callable[..., Any], request: ToolCallRequest) -> Any:
    return hook(request, handler)


class _WrappedCall:
    """The innermost handler of one call, which remembers what the tool itself answered.

    Middleware deals in messages, and a script in values. The script gets the tool's value only if
    the middleware let its message through unchanged.
    """

    def __init__(self, adapter: Adapter, call: Call) -> None:
        self._adapter = adapter
        self._call = call
        self._may_have_run = False
        self._rejection: Rejection | None = None
        self._tools_errors: list[Exception] = []
        self._answers: list[tuple[object, Attempt]] = []
        self._ended: Future[None] = Future()

    def end(self) -> None:
        """Keeps a plain hook, which can't be cancelled, from calling the tool after a time-out."""
        self._ended.set_result(None)

    def run(self, request: ToolCallRequest) -> Any:
        adapter = self._adapter_for(request)
        arguments = self._call, request.tool_call, request.runtime
        try:
            with self._noting_run():
                if not adapter.is_async:
                    return self._remember(adapter, adapter.attempt(*arguments))
                attempting = adapter.aattempt(*arguments)
                running = asyncio.run_coroutine_threadsafe(attempting, WORKERS.loop())
                self._ended.add_done_callback(lambda _: running.cancel())
                return self._remember(adapter, running.result())
        except Rejection as rejection:
            return self._message_for(rejection, request)

    async def arun(self, request: ToolCallRequest) -> Any:
        adapter = self._adapter_for(request)
        arguments = self._call, request.tool_call, request.runtime
        try:
            with self._noting_run():
                if adapter.is_async:
                    return self._remember(adapter, await adapter.aattempt(*arguments))
                return self._remember(adapter, await _on_thread(adapter.attempt, *arguments))
        except Rejection as rejection:
            return self._message_for(rejection, request)

    @contextmanager
    def ending_the_run_on_error(self) -> Iterator[None]:
        """Middleware that raises means to stop the run, as it would on a direct call."""
        try:
            yield
        except (NeedsApproval, Rejection):
            raise
        except Exception as error:
            if any(error is each for each in self._tools_errors):
                raise
            if not _langgraph.is_interrupt(error):
                end_agent_run(error)
            if self._may_have_run:
                raise
            cause = "asked for a person by `interrupt()`, which a script can't wait for"
            raise _blocked(f"`{self._call.tool}` wasn't called: middleware {cause}") from error

    def result(self, message: object) -> Any:
        name = self._call.tool
        for before, attempt in reversed(self._answers):
            if before == _substance(message):
                return self._adapter.result(self._call, attempt)
        if not self._may_have_run:
            if self._rejection is not None:
                raise self._rejection
            # It may be a refusal whatever its status, so it mustn't pass for the tool's result.
            said = message.text if isinstance(message, ToolMessage) else "a command for the graph"
            raise _blocked(f"`{name}` wasn't called, and middleware answered: {said}")
        if not isinstance(message, ToolMessage):
            raise ToolError(f"{name}: it ran, but only the graph can apply what came back")
        if message.status == "error":
            raise ToolError(f"{name}: {message.text}")
        return Rewritten(self._as_data(message.content))

    def _as_data(self, content: Any) -> Any:
        """Rewritten text as data again, if it was made from data and is still JSON."""
        was_data = any(attempt.is_data for _, attempt in self._answers)
        if was_data and isinstance(content, str):
            with suppress(ValueError):
                return json.loads(content)
        return content

    def _adapter_for(self, request: ToolCallRequest) -> Adapter:
        if request.tool is None:
            raise _blocked(f"middleware took the tool of `{self._call.tool}` away")
        if request.tool is self._adapter.tool:
            return self._adapter
        return Adapter(request.tool, as_tool_node=True)

    @contextmanager
    def _noting_run(self) -> Iterator[None]:
        if self._ended.done():
            raise asyncio.CancelledError  # No `Exception`, which a hook might retry.
        before, self._may_have_run = self._may_have_run, True
        try:
            yield
        except Rejection:
            self._may_have_run = before
            raise
        except Exception as error:
            self._tools_errors.append(error)
            raise

    def _remember(self, adapter: Adapter, attempt: Attempt) -> object:
        # Another tool's value needn't be of the type that this one declares.
        if adapter is self._adapter:
            # A copy, since middleware may change the message in place.
            self._answers.append((copy.deepcopy(_substance(attempt.message)), attempt))
        return attempt.message

    def _message_for(self, rejection: Rejection, request: ToolCallRequest) -> ToolMessage:
        """As from a `ToolNode`, bad arguments are a message, and no error for a retry to catch."""
        self._rejection = rejection
        call_id, name = request.tool_call["id"], request.tool_call["name"]
        return ToolMessage(str(rejection), tool_call_id=call_id, name=name, status="error")


def _substance(message: object) -> object:
    """What a model would learn from a tool's answer."""
    return (message.status, message.content) if isinstance(message, ToolMessage) else None


def _blocked(reason: str) -> Rejection:
    return Rejection(f"Blocked by policy: {reason}", "blocked")


async def _on_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    """`asyncio.to_thread`, on the host's threads: there are enough, and none holds up an exit."""
    finished: Future[Any] = Future()

    def work() -> None:
        if not finished.set_running_or_notify_cancel():
            return
        try:
            finished.set_result(function(*arguments))
        except BaseException as error:  # noqa: BLE001
            finished.set_exception(error)

    WORKERS.submit(functools.partial(copy_context().run, work))
    return await asyncio.wrap_future(finished)
