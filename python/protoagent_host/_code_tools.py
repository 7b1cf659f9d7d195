"""What the adapters of all frameworks share: a host that follows an agent's tools.

An adapter owns one `CodeTools`. At each step of an agent run it makes a `Step` of the tools that
the framework shows that run, gives the model what `offer` returns, and answers with `handle`.
"""

from __future__ import annotations

import asyncio
import json
import logging
import re
import threading
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Callable, NoReturn, TypeVar, Union, cast

from ._callbacks import Rejection
from ._host import Host, _reply
from ._jobs import is_async
from ._operation import Operation
from ._settings import Path, Settings
from ._tool import Tool
from ._turns import Turn, Turns
from ._types import AuditRow, Call, Event, HostError, Question, Reply, ToolError, WithBlocks

if TYPE_CHECKING:
    from opentelemetry.trace import TracerProvider

log = logging.getLogger("protoagent_host")

SessionId = Union[str, Callable[[Any], Union[str, None]], None]
"""An adapter's `session_id=`: text, or a function of the framework's context."""

Value = TypeVar("Value")
# Work that yields the host's operations and is sent their values, so that it suits sync and async.
Work = Generator[Operation, Any, Value]

# The names of tools that need a person or start an agent, which the host gives to no script.
NEVER_BRIDGED = {"ask_human", "request_user_input", "task", "task_batch", "execute_code"}

# How the host reports a name in its settings that no tool has. Only it knows that: a stand-in made
# in advance could take the place of a built-in tool, or of an MCP server's.
UNKNOWN_NAME = re.compile(
    r"^can't [a-z ]+ `(.+)`: (?:no tool has that name|the built-in tools need)", re.MULTILINE
)


class HostKeywords(Settings, total=False):
    """All that `Host` takes, for an adapter's caller to type-check against."""

    config: Path | None
    policy: Callable[[Call], Any] | None
    approve: Callable[[Question], Any] | None
    on_audit: Callable[[AuditRow], object] | None
    on_event: Callable[[Event], object] | None
    tracer_provider: TracerProvider | None


class Step:
    """The framework's tools as one agent run has them at one moment.

    Args:
        tools: Each has a name. Its handler may hold this run's context: no other run calls it.
        session_id: From `CodeTools.session_id`.
        hidden: The names of the tools that this run doesn't get, or None if the framework can't
            tell. If they are known, any other name in the settings that no tool has is an error.
    """

    def __init__(
        self, tools: Iterable[Tool], session_id: str, hidden: Collection[str] | None = None
    ) -> None:
        self.tools = {str(tool.name): tool for tool in tools}
        self.session_id = session_id
        self.hidden = hidden
        self.definitions = {name: _definition(tool) for name, tool in self.tools.items()}


@dataclass(frozen=True)
class Offer:
    """What to give the model at a step."""

    definitions: list[dict[str, Any]]
    """The host's tools in MCP's form, which `handle` answers."""
    direct: list[str]
    """The step's tools that no script can call, which the framework should go on offering."""


@dataclass(frozen=True)
class _Answering:
    """One call of the model, as the handlers of its script's calls see it."""

    step: Step
    fatal: Future[BaseException]


_ANSWERING: ContextVar[_Answering] = ContextVar("protoagent_answering")


def end_agent_run(error: BaseException) -> NoReturn:
    """For a handler: ends the script, whatever it catches, and has `handle` raise `error`."""
    with suppress(InvalidStateError):  # A parallel call came first.
        _ANSWERING.get().fatal.set_result(error)
    raise ToolError(f"the agent's run has ended: {error}", "blocked")


class CodeTools:
    """A host made from an adapter's keywords. Any number of agent runs can share it."""

    def __init__(self, *, session_id: SessionId = None, **keywords: Any) -> None:
        if not (session_id is None or isinstance(session_id, str) or callable(session_id)):
            raise HostError(
                f"`session_id` must be text or a function, not {session_id!r}", "settings"
            )
        self.host = Host(**keywords)
        self._session_id = session_id
        self._denied = _names(keywords.get("deny"))
        self._asked = _names(keywords.get("ask"))
        self._limited = _names(keywords.get("rate_limits"))
        self._limited |= _names(keywords.get("session_rate_limits"))
        self._selected: set[str] | None = None
        if keywords.get("tools") is not None:
            self._selected = _names(keywords["tools"]) | _names(keywords.get("allow"))
        # The host has one definition for each name, though two users may be given different ones.
        # So an operation holds a turn until it has read its own.
        self._turns = Turns()
        self._lock = threading.Lock()
        self._adopted: dict[str, object] = {}

    def session_id(self, context: Any, conversation_id: str | None, run_id: str) -> str:
        """Who a step is for: the user's choice, or else the conversation, or else this agent run.

        `run_id` must be the same at each step of an agent run, and unlike that of any other.
        """
        chosen = self._session_id(context) if callable(self._session_id) else self._session_id
        if chosen is not None and not isinstance(chosen, str):
            raise HostError(
                f"the `session_id` function must return text or None, not {chosen!r}", "settings"
            )
        return chosen or conversation_id or run_id

    def can_bridge(self, name: str) -> bool:
        """Whether the framework's tool of this name is for scripts. `tools=` narrows that."""
        return name not in NEVER_BRIDGED and (self._selected is None or name in self._selected)

    def keep_direct(self, names: Iterable[str]) -> list[str]:
        """Those of these tools that the model may call by itself, where the host has no say."""
        kept = [name for name in names if name not in self._denied]
        for name in self._asked.intersection(kept):
            raise HostError(
                f"can't ask about `{name}`: no script can call it, so the model does. "
                "Use the framework's own approval for it",
                "settings",
            )
        for name in self._limited.intersection(kept):
            raise HostError(
                f"can't limit `{name}`: no script can call it, so the model does. "
                "Use the framework's own limits for it",
                "settings",
            )
        return kept

    def offer(self, step: Step) -> Offer:
        with self._turns.take(step.definitions) as turn:
            turn.wait()
            return _finish(self._offer(step))

    async def aoffer(self, step: Step) -> Offer:
        with self._turns.take(step.definitions) as turn:
            await turn.wait_async()
            return await _finish_async(self._offer(step))

    async def search_tools(self) -> dict[str, dict[str, Any]]:
        """The definitions of `search_tools` and `describe_tools`, however small the catalog."""
        listed = await self.host._operation("model_tools", [], form="mcp").wait_async()
        return {each["name"]: each for each in listed if each["name"] != "execute_code"}

    def handle(self, step: Step, name: str, arguments: Mapping[str, Any] | str) -> Reply:
        """Answers the model's call. `end_agent_run` stops the script at once."""
        with self._turns.take(step.definitions) as turn, _answering(step) as fatal:
            turn.wait()
            fence, _ = _finish(self._follow(step))
            options: Any = self._options(step, fence, turn)
            session_id, fence = options.pop("session_id"), options.pop("fence")
            operation = self.host._handle_operation(name, arguments, session_id, fence, options)
            fatal.add_done_callback(lambda _: operation._cancel())
            try:
                reply = _reply(operation.wait(), operation)
            except HostError:
                if not fatal.done():
                    raise
            if fatal.done():
                raise fatal.result()
            return reply

    async def ahandle(self, step: Step, name: str, arguments: Mapping[str, Any] | str) -> Reply:
        """`handle`, with async tools on this loop."""
        with self._turns.take(step.definitions) as turn, _answering(step) as fatal:
            await turn.wait_async()
            fence, _ = await _finish_async(self._follow(step))
            options = self._options(step, fence, turn)
            replying = asyncio.ensure_future(self.host.ahandle(name, arguments, **options))
            loop = asyncio.get_running_loop()
            fatal.add_done_callback(lambda _: loop.call_soon_threadsafe(replying.cancel))
            try:
                reply = await replying
            except asyncio.CancelledError:
                if not fatal.done():
                    raise
            if fatal.done():
                raise fatal.result()
            return reply

    def close(self) -> None:
        self.host.close()

    async def aclose(self) -> None:
        await self.host.aclose()

    def _options(self, step: Step, fence: list[str], turn: Turn) -> dict[str, Any]:
        # A run has read its tools by its first event, and it keeps them.
        return {"session_id": step.session_id, "fence": fence, "on_event": lambda _: turn.end()}

    def _offer(self, step: Step) -> Work[Offer]:
        fence, direct = yield from self._follow(step)
        definitions = yield self.host._offer(fence, step.session_id, {})
        for definition in definitions:
            if definition["name"] in direct:
                raise HostError(
                    f"the agent has its own tool `{definition['name']}`: rename it", "tools"
                )
        return Offer(definitions, direct)

    def _follow(self, step: Step) -> Work[tuple[list[str], list[str]]]:
        """Gives the host the step's tools. Returns the step's fence, and its direct tools."""
        chosen = {name for name in step.tools if self.can_bridge(name)}
        for name in chosen:
            self._adopt(step.tools[name], step.definitions[name])
        try:
            listed = yield self.host._operation("tools")
        except HostError as error:
            self._stand_in_for_hidden_tools(step, error)
            listed = yield self.host._operation("tools")

        names = [tool["name"] for tool in listed]
        fence = [name for name in names if name in chosen or name not in self._adopted]
        return fence, self.keep_direct(name for name in step.tools if name not in chosen)

    def _adopt(self, tool: Tool, definition: object) -> None:
        name = str(tool.name)
        with self._lock:
            if self._adopted.get(name) == definition:
                return
            # Noted first, so that no other run takes it for a tool of the host's own.
            self._adopted[name] = None
            handler = _call_async if is_async(tool.handler) else _call
            self.host._adopt(replace(tool, handler=handler, dump=_dump))
            self._adopted[name] = definition

    def _stand_in_for_hidden_tools(self, step: Step, error: HostError) -> None:
        """Makes names in the settings mean something, though no run has had those tools yet."""
        for name in UNKNOWN_NAME.findall(str(error)):
            if step.hidden is not None and name not in step.hidden and name not in step.tools:
                continue
            with self._lock:
                if name in self._adopted:
                    continue
                self._adopted[name] = None
                self.host._adopt(Tool(name, "", {"type": "object"}, _call, dump=_dump))
            if step.hidden is None and name not in step.tools:
                log.warning("the settings name `%s`, but no run has had such a tool yet", name)


def _names(setting: Iterable[str] | None) -> set[str]:
    return {setting} if isinstance(setting, str) else set(setting or ())


def _definition(tool: Tool) -> str:
    """All that the host keeps of a tool, in a form that can be compared."""
    return json.dumps([tool.description, tool.parameters, tool.returns, is_async(tool.handler)])


@contextmanager
def _answering(step: Step) -> Iterator[Future[BaseException]]:
    answering = _Answering(step, Future())
    token = _ANSWERING.set(answering)
    try:
        yield answering.fatal
    finally:
        _ANSWERING.reset(token)


# The host's handlers hold nothing of any run. Each finds its tool in the caller's own step.


def _tool_for(call: Call) -> Tool:
    answering = _ANSWERING.get(None)
    if answering is None or call.tool not in answering.step.tools:
        raise Rejection(f"{call.tool}: the agent doesn't have this tool now", "blocked")
    if answering.fatal.done():
        end_agent_run(answering.fatal.result())
    return answering.step.tools[call.tool]


def _call(call: Call) -> tuple[Tool, Any]:
    tool = _tool_for(call)
    return tool, tool.handler(call)


async def _call_async(call: Call) -> tuple[Tool, Any]:
    tool = _tool_for(call)
    return tool, await tool.handler(call)


def _dump(returned: tuple[Tool, Any]) -> Any:
    tool, result = returned
    return result if isinstance(result, WithBlocks) else tool.dump(result)


def _finish(work: Work[Value]) -> Value:
    try:
        operation = next(work)
        while True:
            try:
                value = operation.wait()
            except HostError as error:
                operation = work.throw(error)
            else:
                operation = work.send(value)
    except StopIteration as end:
        return cast("Value", end.value)


async def _finish_async(work: Work[Value]) -> Value:
    try:
        operation = next(work)
        while True:
            try:
                value = await operation.wait_async()
            except HostError as error:
                operation = work.throw(error)
            else:
                operation = work.send(value)
    except StopIteration as end:
        return cast("Value", end.value)
