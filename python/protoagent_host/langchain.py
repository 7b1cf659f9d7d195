"""Puts a LangChain agent's tools behind `execute_code`. Start at `code_tools`."""

from __future__ import annotations

import copy
import functools
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Callable, Union, overload

from langchain_core.messages import HumanMessage
from langchain_core.tools import BaseTool
from langchain_core.tools import tool as make_tool

from ._code_tools import CodeTools, HostKeywords, Step
from ._langchain import Adapter, returns_command
from ._langchain_fence import CallFence, Fence
from ._langchain_offer import ModelCall, offered_tool, thread_id
from ._tool import Tool
from ._tool_list import CodeToolList
from ._types import Call, HostError, Reply

if TYPE_CHECKING:
    from langchain.agents.middleware import AgentMiddleware
    from typing_extensions import Unpack

    from ._langchain_middleware import Guard, Middleware

__all__ = ["CodeToolList", "code_tools"]

_AgentTool = Union[BaseTool, Callable[..., Any], dict[str, Any]]

# The middleware of the script whose call is being made.
_GUARD: ContextVar[Guard] = ContextVar("guard")
# The attribute of a `ToolRuntime` that holds the error which its script ended in.
_ENDED_IN = "_protoagent_ended_in"


@overload
def code_tools(
    tools: Iterable[_AgentTool],
    /,
    *,
    middleware: Sequence[AgentMiddleware[Any, Any]] = (),
    session_id: str | Callable[[Any], str | None] | None = None,
    **keywords: Unpack[HostKeywords],
) -> CodeToolList: ...
# The type of a host's keywords has `fence` as a list, and can't be widened.
@overload
def code_tools(
    tools: Iterable[_AgentTool],
    /,
    *,
    fence: Callable[[Any], Iterable[str] | None],
    **keywords: Any,
) -> CodeToolList: ...
def code_tools(
    tools: Iterable[_AgentTool],
    /,
    *,
    middleware: Sequence[AgentMiddleware[Any, Any]] = (),
    fence: Fence = None,
    session_id: str | Callable[[Any], str | None] | None = None,
    **keywords: Any,
) -> CodeToolList:
    """Tools for `create_agent` or a `ToolNode`: `execute_code`, whose scripts call `tools`.

    Args:
        tools: LangChain's tools, or plain functions. Those that no script can call are returned
            as they are.
        middleware: The agent's own. Without it, a script's calls get none of its checks.
        fence: The names of the tools that scripts may call, or a function that takes the graph's
            state and returns them, or None for all. If it fails, no tool is allowed.
        session_id: Who a run is for: text, or a function of the `ToolRuntime`. By default, the
            graph's `thread_id`, or else that agent run alone.
        keywords: Those of `Host`.
    """
    # A `BaseTool` is iterable, as is any pydantic model.
    if isinstance(tools, (BaseTool, dict)) or not isinstance(tools, Iterable):
        raise HostError("`code_tools` takes a list of tools: write `code_tools([tool])`", "tools")
    if not isinstance(middleware, Iterable):
        raise HostError("`middleware` takes a list: write `middleware=[...]`", "settings")
    fences = CallFence(fence)
    # As the host's own, a list of names is checked for typos.
    shared = _FencedCodeTools(session_id=session_id, fence=fences.fixed, **keywords)
    bridged: list[BaseTool] = []
    direct: list[Any] = []
    names = []
    for given in tools:
        tool = given if isinstance(given, (BaseTool, dict)) else make_tool(given)
        name = _name_of(tool)
        names.append(name)
        if isinstance(tool, BaseTool) and shared.can_bridge(name) and not _steers_graph(tool):
            if any(name == other.name for other in bridged):
                raise HostError(f"two tools are named `{name}`", "tools")
            bridged.append(tool)
        elif shared.keep_direct([name]):
            direct.append(tool)

    bridge = _Bridge(shared, bridged, names, _middleware_of(middleware))
    offered = [offered_tool(each, fences, bridge) for each in bridge.definitions()]
    if clashes := {_name_of(tool) for tool in direct} & {tool.name for tool in offered}:
        raise HostError(f"the agent has its own tool `{min(clashes)}`: rename it", "tools")
    return CodeToolList([*offered, *direct], shared)


def _name_of(tool: BaseTool | dict[str, Any]) -> str:
    if isinstance(tool, BaseTool):
        return tool.name
    # A tool that the model's provider runs.
    return str(tool.get("function", tool).get("name") or tool.get("type"))


def _steers_graph(tool: BaseTool) -> bool:
    return tool.return_direct or returns_command(tool)


def _middleware_of(middleware: Iterable[AgentMiddleware[Any, Any]]) -> Middleware | None:
    if not (given := list(middleware)):
        return None
    # Only this needs the `langchain` package.
    from ._langchain_middleware import Middleware

    return Middleware(given)


class _FencedStep(Step):
    fence: list[str] | None = None


class _FencedCodeTools(CodeTools):
    """Narrows a call to its fence, which may name the host's own tools too."""

    def _options(self, step: Step, *arguments: Any) -> dict[str, Any]:
        options = super()._options(step, *arguments)
        # Every step has all the tools, so there is nothing to intersect with.
        if isinstance(step, _FencedStep) and step.fence is not None:
            options["fence"] = step.fence
        return options


class _Bridge:
    """Answers the model's calls of what the host offers."""

    def __init__(
        self,
        shared: CodeTools,
        tools: list[BaseTool],
        names: list[str],
        middleware: Middleware | None,
    ) -> None:
        self._shared = shared
        self._middleware = middleware
        self._outside_a_graph = uuid.uuid4().hex
        self._step = _FencedStep(map(self._to_tool, tools), self._outside_a_graph, hidden=names)

    def definitions(self) -> list[dict[str, Any]]:
        return self._shared.offer(self._step).definitions

    def answer(self, call: ModelCall) -> Reply:
        with self._guarding(call, is_async=False):
            return self._shared.handle(self._step_for(call), call.name, call.arguments)

    async def aanswer(self, call: ModelCall) -> Reply:
        with self._guarding(call, is_async=True):
            return await self._shared.ahandle(self._step_for(call), call.name, call.arguments)

    def _to_tool(self, tool: BaseTool) -> Tool:
        adapter = Adapter(tool, as_tool_node=True)
        adapter.refuse_unusable()
        if self._middleware is None:
            return adapter.to_tool()
        return replace(adapter.to_tool(), handler=functools.partial(_guarded_call, adapter))

    def _step_for(self, call: ModelCall) -> Step:
        step = copy.copy(self._step)
        run_id = _agent_run_id(call.runtime) or self._outside_a_graph
        step.session_id = self._shared.session_id(call.runtime, thread_id(), run_id)
        step.fence = call.fence
        return step

    @contextmanager
    def _guarding(self, call: ModelCall, is_async: bool) -> Iterator[None]:
        if self._middleware is None:
            yield
            return
        # A hook that retries `execute_code` mustn't repeat the calls that the script has made.
        if (earlier := getattr(call.runtime, _ENDED_IN, None)) is not None:
            raise earlier
        token = _GUARD.set(self._middleware.guard(call, is_async))
        try:
            yield
        except Exception as error:
            if call.runtime is not None:
                setattr(call.runtime, _ENDED_IN, error)
            raise
        finally:
            _GUARD.reset(token)


async def _guarded_call(adapter: Adapter, call: Call) -> Any:
    return await _GUARD.get().call(adapter, call)


def _agent_run_id(runtime: Any) -> str | None:
    """The id of the message that the agent is answering, since a run has no id of its own."""
    state = getattr(runtime, "state", ())
    if isinstance(state, Mapping):
        messages = state.get("messages", ())
    else:
        messages = state if isinstance(state, list) else getattr(state, "messages", ())
    for message in reversed(messages):
        if isinstance(message, HumanMessage):
            return message.id
    return None
