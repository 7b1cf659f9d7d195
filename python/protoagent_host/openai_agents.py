"""Puts tools of the OpenAI Agents SDK behind `execute_code`. Start at `code_tools`."""

from __future__ import annotations

import asyncio
import threading
import uuid
import weakref
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Callable, NoReturn, cast, get_args, get_origin

from agents import AgentBase, FunctionTool, Handoff, RunContextWrapper, Tool, function_tool
from agents.tool import ToolOriginType, get_function_tool_origin
from agents.tool_context import ToolContext

from ._code_tools import CodeTools, HostKeywords, Step
from ._openai_agents_calls import ScriptCalls, to_output
from ._openai_agents_tools import BridgedTool
from ._tool_list import CodeToolList
from ._types import Call, HostError

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["CodeToolList", "code_tools"]

# How many sets of enabled tools get an `execute_code` that describes them all.
_MAX_VARIANTS = 16
_SEARCH_TOOLS = ("search_tools", "describe_tools")
_SEARCH_HINT = "\n\nThere are more functions than these: find them with search_tools."


def code_tools(
    tools: Iterable[Tool | Callable[..., Any]],
    /,
    *,
    session_id: str | Callable[[RunContextWrapper[Any]], str | None] | None = None,
    **keywords: Unpack[HostKeywords],
) -> CodeToolList:
    """Tools for an `Agent`: `execute_code`, whose scripts call `tools`.

    Args:
        tools: The SDK's tools, or plain functions. Those that no script can call are returned
            as they are.
        session_id: Who a run is for: text, or a function of the `RunContextWrapper`. By default,
            the `group_id` of its `RunConfig`, or else that agent run alone.
        keywords: Those of `Host`.
    """
    if not isinstance(tools, Iterable):
        raise HostError("`code_tools` takes a list of tools: write `code_tools([tool])`", "tools")
    shared = CodeTools(session_id=session_id, **keywords)
    given = [_to_sdk_tool(tool) for tool in tools]
    bridged = []
    direct = []
    for tool in given:
        if isinstance(tool, FunctionTool) and shared.can_bridge(tool.name) and _is_plain(tool):
            bridged.append(BridgedTool(tool))
        elif shared.keep_direct([tool.name]):
            direct.append(tool)

    own_tools = _Bridge(shared, bridged, {tool.name for tool in given}).tools
    if clashes := {tool.name for tool in direct} & {tool.name for tool in own_tools}:
        raise HostError(f"the agent has its own tool `{min(clashes)}`: rename it", "tools")
    return CodeToolList([*own_tools, *direct], shared)


class _Bridge:
    """The SDK's tools are shared by all runs of an agent, and a run can only turn each on or off.

    So there are several `execute_code`, and each keeps to the first set of enabled tools that it
    described. A run is given the one for its own set.
    """

    def __init__(self, shared: CodeTools, bridged: list[BridgedTool], names: set[str]) -> None:
        self._shared = shared
        self._bridged = bridged
        self._names = names
        conditional = sum(callable(each.tool.is_enabled) for each in bridged)
        count = min(2**conditional, _MAX_VARIANTS)
        self._unused = [self._new_tool("execute_code") for _ in range(count)]
        self._variants: dict[tuple[BridgedTool, ...], FunctionTool] = {}
        # For the sets that come too late for one of their own.
        self._spare = self._new_tool("execute_code")
        self._search = [self._new_tool(name) for name in _SEARCH_TOOLS]
        spares = [self._spare] if count < 2**conditional else []
        self.tools = [*self._unused, *spares, *self._search]
        self._lock = threading.Lock()
        self._planning: dict[tuple[int, int], asyncio.Task[list[FunctionTool]]] = {}
        self._run_ids: dict[int, str] = {}

    def _new_tool(self, name: str) -> FunctionTool:
        """A tool whose description and schema are filled in before a model sees it."""

        async def invoke(context: ToolContext[Any], arguments: str) -> Any:
            return await self._answer(name, context, arguments)

        async def is_enabled(context: RunContextWrapper[Any], agent: AgentBase[Any]) -> bool:
            return any(each is tool for each in await self._plan_once(context, agent))

        schema = {"type": "object", "properties": {}}
        tool = FunctionTool(name, "", schema, invoke, False, is_enabled)
        return tool

    def _plan_once(
        self, context: RunContextWrapper[Any], agent: AgentBase[Any]
    ) -> asyncio.Task[list[FunctionTool]]:
        """The SDK asks all of an agent's tools at once, so they can share one answer."""
        key = id(context), id(agent)
        task = self._planning.get(key)
        if task is None:
            task = self._planning[key] = asyncio.create_task(self._plan(context, agent))
            task.add_done_callback(lambda _: self._planning.pop(key))
        return task

    async def _plan(
        self, context: RunContextWrapper[Any], agent: AgentBase[Any]
    ) -> list[FunctionTool]:
        """The tools that this run gets at this turn."""
        self._refuse_output_tools(agent)
        enabled = await self._enabled(context, agent)
        with self._lock:
            if enabled not in self._variants and self._unused:
                self._variants[enabled] = self._unused.pop(0)
        execute_code = self._variants.get(enabled, self._spare)
        if execute_code is self._spare:
            enabled = tuple(each for each in enabled if each.tool.is_enabled is True)

        offer = await self._shared.aoffer(self._step(enabled, None, self._run_id(context)))
        definitions = {each["name"]: each for each in offer.definitions}
        if execute_code is self._spare:
            definitions["execute_code"]["description"] += _SEARCH_HINT
            definitions.update(await self._shared.search_tools())
        offered = [tool for tool in (execute_code, *self._search) if tool.name in definitions]
        for tool in offered:
            tool.description = definitions[tool.name]["description"]
            tool.params_json_schema = definitions[tool.name]["inputSchema"]
        return offered

    async def _answer(self, name: str, context: ToolContext[Any], arguments: str) -> Any:
        enabled = await self._enabled(context, context.agent)
        conversation = context.run_config.group_id if context.run_config else None
        session_id = self._shared.session_id(context, conversation, self._run_id(context))
        step = self._step(enabled, ScriptCalls(context, self._run_id(context)), session_id)
        return to_output(await self._shared.ahandle(step, name, arguments or "{}"))

    async def _enabled(
        self, context: RunContextWrapper[Any], agent: Any
    ) -> tuple[BridgedTool, ...]:
        answers = await asyncio.gather(*(each.is_enabled(context, agent) for each in self._bridged))
        return tuple(each for each, is_enabled in zip(self._bridged, answers) if is_enabled)

    def _step(
        self, enabled: tuple[BridgedTool, ...], calls: ScriptCalls | None, session_id: str
    ) -> Step:
        tools = [each.for_host(calls.handler(each) if calls else _not_now) for each in enabled]
        return Step(tools, session_id, self._names.difference(each.tool.name for each in enabled))

    def _run_id(self, context: RunContextWrapper[Any]) -> str:
        """The SDK has no id for an agent run, but all the contexts of one share its `usage`."""
        key = id(context.usage)
        if key not in self._run_ids:
            self._run_ids[key] = f"run_{uuid.uuid4().hex}"
            weakref.finalize(context.usage, self._run_ids.pop, key, None)
        return self._run_ids[key]

    def _refuse_output_tools(self, agent: AgentBase[Any]) -> None:
        behavior = getattr(agent, "tool_use_behavior", None)
        names = behavior.get("stop_at_tool_names", ()) if isinstance(behavior, dict) else ()
        for each in self._bridged:
            if each.tool.name in names:
                raise HostError(
                    f"`{each.tool.name}` ends the agent's run, which a script's call can't do: "
                    "list it beside `code_tools(...)`, not in it",
                    "tools",
                )


async def _not_now(call: Call) -> NoReturn:
    """The handler of a step that is only described."""
    raise HostError(f"`{call.tool}` was called with no agent run behind it")


def _to_sdk_tool(tool: Any) -> Tool:
    kinds = tuple(get_origin(kind) or kind for kind in get_args(Tool))
    if isinstance(tool, kinds):
        return cast("Tool", tool)
    if isinstance(tool, (AgentBase, Handoff)):
        name = tool.name if isinstance(tool, AgentBase) else tool.tool_name
        raise HostError(f"`{name}` isn't a tool: it belongs in the agent's `handoffs`", "tools")
    if not callable(tool):
        raise HostError(f"expected one of the SDK's tools or a function, not {tool!r}", "tools")
    return function_tool(tool, strict_mode=False)


def _is_plain(tool: FunctionTool) -> bool:
    """Whether a tool needs nothing of the runner that a script's call lacks."""
    origin = get_function_tool_origin(tool)
    callers = {"direct", "programmatic"}
    return (
        # An agent can pause for a person, and an MCP server's errors come as results.
        (origin is None or origin.type is ToolOriginType.FUNCTION)
        and not tool.defer_loading
        and tool.qualified_name == tool.name
        and callers.issubset(tool.allowed_callers or callers)
    )
