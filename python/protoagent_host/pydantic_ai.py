"""Puts a pydantic-ai toolset behind `execute_code`. Start at `CodeToolset`."""

from __future__ import annotations

import copy
import uuid
from collections.abc import Awaitable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Callable

from pydantic_ai import (
    AbstractToolset,
    ApprovalRequiredToolset,
    CombinedToolset,
    FilteredToolset,
    FunctionToolset,
    PrefixedToolset,
    PreparedToolset,
    RenamedToolset,
    RunContext,
    ToolDefinition,
    ToolsetTool,
    WrapperToolset,
)
from pydantic_ai.tools import AgentDepsT, ToolsPrepareFunc
from pydantic_core import SchemaValidator, core_schema

from ._code_tools import CodeTools, HostKeywords, Step
from ._pydantic_ai_calls import ScriptCalls
from ._types import HostError

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

__all__ = ["CodeToolset"]

# The host checks the arguments, and its messages are the better ones.
_ANY_OBJECT = SchemaValidator(core_schema.dict_schema(core_schema.str_schema()))
# pydantic-ai takes the name `search_tools` for itself once a tool has `defer_loading`.
_SEARCH, _SPARE_SEARCH = "search_tools", "search_functions"


@dataclass(kw_only=True)
class _HostTool(ToolsetTool[AgentDepsT]):
    """`execute_code` or one of its companions, with the tools that were behind it at its step."""

    name_in_host: str
    bridged: dict[str, ToolsetTool[AgentDepsT]]
    hidden: set[str] | None
    failed_calls: list[str]
    """The ids of the calls that this step's scripts made in vain."""


class CodeToolset(WrapperToolset[AgentDepsT]):
    """Offers a model `execute_code`, whose scripts call the tools of `toolset`.

    Args:
        toolset: Any toolset. Those of its tools that no script can call are offered as they are.
        session_id: Who a run is for: text, or a function of the `RunContext`. By default, the
            run's conversation.
        keywords: Those of `Host`.
    """

    def __init__(
        self,
        toolset: AbstractToolset[AgentDepsT],
        *,
        session_id: str | Callable[[RunContext[AgentDepsT]], str | None] | None = None,
        **keywords: Unpack[HostKeywords],
    ) -> None:
        if not isinstance(toolset, AbstractToolset):
            raise HostError(
                f"expected a toolset, such as `FunctionToolset([...])`: {toolset!r}", "tools"
            )
        super().__init__(toolset)
        self._code_tools = CodeTools(session_id=session_id, **keywords)

    async def get_tools(self, ctx: RunContext[AgentDepsT]) -> dict[str, ToolsetTool[AgentDepsT]]:
        """`execute_code`, search tools if the catalog is large, and the tools that stay direct."""
        listed = await self.wrapped.get_tools(ctx)
        prepared = await _prepare(listed, ctx)
        bridged = {name: tool for name, tool in prepared.items() if self._can_bridge(tool.tool_def)}
        direct = self._code_tools.keep_direct(name for name in prepared if name not in bridged)
        # As they were listed, since the agent is about to prepare these itself.
        tools = {name: listed[name] for name in direct}

        all_names = _fixed_names(self.wrapped)
        hidden = None if all_names is None else all_names.union(listed).difference(bridged)
        step = self._step(ScriptCalls(self.wrapped, bridged, ctx, []), ctx, hidden)
        offer = await self._code_tools.aoffer(step)

        search = _SEARCH
        if any(tool.tool_def.defer_loading for tool in tools.values()):
            search = _SPARE_SEARCH
        for definition in offer.definitions:
            name = search if definition["name"] == _SEARCH else definition["name"]
            if name in tools:
                raise HostError(f"the toolset has its own tool `{name}`: rename it", "tools")
            tool_def = ToolDefinition(
                name=name,
                description=definition["description"].replace(_SEARCH, search, 1),
                parameters_json_schema=definition["inputSchema"],
                sequential=_must_run_alone(bridged, ctx),
            )
            tools[name] = _HostTool(
                toolset=self,
                tool_def=tool_def,
                max_retries=ctx.max_retries,
                args_validator=_ANY_OBJECT,
                name_in_host=definition["name"],
                bridged=bridged,
                hidden=hidden,
                failed_calls=[],
            )
        return tools

    async def call_tool(
        self,
        name: str,
        tool_args: dict[str, Any],
        ctx: RunContext[AgentDepsT],
        tool: ToolsetTool[AgentDepsT],
    ) -> Any:
        """Answers the model's call of one of `get_tools`."""
        if not (isinstance(tool, _HostTool) and tool.toolset is self):
            return await self.wrapped.call_tool(name, tool_args, ctx, tool)
        calls = ScriptCalls(self.wrapped, tool.bridged, ctx, tool.failed_calls)
        step = self._step(calls, ctx, tool.hidden)
        return calls.answer(await self._code_tools.ahandle(step, tool.name_in_host, tool_args))

    def close(self) -> None:
        """Shuts the host down. Leaving `async with` doesn't, since each agent run does that."""
        self._code_tools.close()

    async def aclose(self) -> None:
        """`close`, without blocking the loop."""
        await self._code_tools.aclose()

    # The inherited guards would see only `execute_code`, and so guard nothing.

    def filtered(  # type: ignore[override]
        self,
        filter_func: Callable[[RunContext[AgentDepsT], ToolDefinition], bool | Awaitable[bool]],
    ) -> Self:
        """A toolset on the same host, with the tools inside filtered."""
        return self._around(self.wrapped.filtered(filter_func))

    def prepared(self, prepare_func: ToolsPrepareFunc[AgentDepsT]) -> Self:  # type: ignore[override]
        """A toolset on the same host, with the tools inside prepared."""
        return self._around(self.wrapped.prepared(prepare_func))

    def approval_required(  # type: ignore[override]
        self,
        approval_required_func: Callable[
            [RunContext[AgentDepsT], ToolDefinition, dict[str, Any]], bool
        ] = lambda ctx, tool_def, tool_args: True,
    ) -> Self:
        """A toolset on the same host, where calls of the tools inside need approval."""
        return self._around(self.wrapped.approval_required(approval_required_func))

    # The inherited three would call `__init__`, and so make a host for each run or step.

    async def for_run(self, ctx: RunContext[AgentDepsT]) -> Self:
        return self._around(await self.wrapped.for_run(ctx))

    async def for_run_step(self, ctx: RunContext[AgentDepsT]) -> Self:
        return self._around(await self.wrapped.for_run_step(ctx))

    def visit_and_replace(
        self, visitor: Callable[[AbstractToolset[AgentDepsT]], AbstractToolset[AgentDepsT]]
    ) -> Self:
        return self._around(self.wrapped.visit_and_replace(visitor))

    def _around(self, toolset: AbstractToolset[AgentDepsT]) -> Self:
        if toolset is self.wrapped:
            return self
        twin = copy.copy(self)
        twin.wrapped = toolset
        return twin

    def _step(
        self, calls: ScriptCalls, ctx: RunContext[AgentDepsT], hidden: set[str] | None
    ) -> Step:
        conversation = ctx.conversation_id
        if conversation and ctx.user_id:  # A client may choose the conversation's id.
            conversation = f"{ctx.user_id}/{conversation}"
        session_id = self._code_tools.session_id(ctx, conversation, ctx.run_id or uuid.uuid4().hex)
        return Step(calls.tools(), session_id, hidden)

    def _can_bridge(self, tool: ToolDefinition) -> bool:
        """Whether all that the definition asks of the framework still holds inside a script."""
        return (
            self._code_tools.can_bridge(tool.name)
            and tool.kind in ("function", "unapproved")
            and not (tool.defer_loading or tool.unless_native or tool.with_native)
            and not (tool.tool_kind or tool.unless_tool_kind)
            # Its text would join `execute_code`'s, which the model takes as the operator's.
            and tool.description_authority == "operator"
            # A script could print what the user's screen isn't to show.
            and tool.ui_visibility in (None, "public")
        )


async def _prepare(
    tools: dict[str, ToolsetTool[Any]], ctx: RunContext[Any]
) -> dict[str, ToolsetTool[Any]]:
    """Applies the agent's `prepare_tools`, which by itself would see only `execute_code`."""
    if ctx.root_capability is None:
        return tools
    copies = [replace(tool.tool_def) for tool in tools.values()]
    prepared = {each.name: each for each in await ctx.root_capability.prepare_tools(ctx, copies)}
    return {
        name: replace(tool, tool_def=prepared[name])
        for name, tool in tools.items()
        if name in prepared
    }


def _must_run_alone(bridged: dict[str, ToolsetTool[Any]], ctx: RunContext[Any]) -> bool:
    """Whether a script must keep apart from the model's other calls."""
    # Calls that run beside it wouldn't be counted until they ended.
    if ctx.usage_limits is not None and ctx.usage_limits.tool_calls_limit is not None:
        return True
    return any(tool.tool_def.sequential for tool in bridged.values())


def _fixed_names(toolset: AbstractToolset[Any]) -> set[str] | None:
    """The names of all of a toolset's tools, hidden or not, if its kind lets them be known."""
    if type(toolset) is FunctionToolset:
        return set(toolset.tools)
    if isinstance(toolset, (ApprovalRequiredToolset, FilteredToolset, PreparedToolset)):
        return _fixed_names(toolset.wrapped)
    if isinstance(toolset, (PrefixedToolset, RenamedToolset)):
        if (originals := _fixed_names(toolset.wrapped)) is None:
            return None
        if isinstance(toolset, PrefixedToolset):
            return {f"{toolset.prefix}_{name}" for name in originals}
        new_names = {original: new for new, original in toolset.name_map.items()}
        return {new_names.get(name, name) for name in originals}
    if not isinstance(toolset, CombinedToolset):
        return None
    names: set[str] = set()
    for part in toolset.toolsets:
        if (of_part := _fixed_names(part)) is None:
            return None
        names |= of_part
    return names
