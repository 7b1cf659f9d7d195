"""An engine for the `execute_code` plugin of protoAgent, an open-source LangGraph agent.

It takes the place of `plugins/execute_code/engine.py` there. protoAgent checks a model's own calls
in middleware, which a script's calls don't pass through, so the same rules are applied here.
"""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Collection, Mapping, Sequence
from typing import Any, Callable, Protocol

from langchain_core.tools import BaseTool
from protoagent_host import AuditRow, Call, Host, HostError, RateLimit

log = logging.getLogger(__name__)

# What protoAgent lets scripts call if its plugin's `tools` setting is empty.
DEFAULT_TOOLS = [
    "current_time",
    "fetch_url",
    "find_files",
    "knowledge_search",
    "list_dir",
    "memory_list",
    "memory_search",
    "read_file",
    "search_files",
    "web_search",
]


class GraphConfig(Protocol):
    """The part of protoAgent's config that limits calls."""

    enforcement_enabled: bool
    enforcement_disallowed_tools: list[str]
    enforcement_rate_limits: dict[str, Any]


class Limiter(Protocol):
    """protoAgent's `RateLimiter`."""

    def check(self, tool: str, /) -> tuple[bool, str | None]:
        """Counts a call if there is room for it, or else gives the reason."""


def build_execute_code_tool(
    all_tools: Sequence[BaseTool],
    *,
    tools: Collection[str] | None = None,
    timeout: float = 30.0,
    truncate: int = 6000,
    graph_config: GraphConfig | None = None,
    session_state: bool = False,
    limiter: Limiter | None = None,
    on_audit: Callable[[AuditRow], object] | None = None,
) -> BaseTool:
    """Makes `execute_code` from the agent's other tools.

    Args:
        all_tools: Every tool of the agent.
        tools: The names of those that scripts may call. A name that no tool has is passed over.
        timeout: The seconds that a script gets.
        truncate: The characters of its output that the model gets.
        graph_config: Has the deny list and the rate limits.
        session_state: Whether the model can keep variables from script to script.
        limiter: The one that counts the model's own calls, so that both kinds share a budget.
            Without it, scripts have a budget of their own, of the same size.
        on_audit: Gets a row for each call that a script makes.
    """
    denied: Collection[str] = ()
    limits: Mapping[str, Any] = {}
    if graph_config is not None and graph_config.enforcement_enabled:
        denied = graph_config.enforcement_disallowed_tools or ()
        limits = graph_config.enforcement_rate_limits or {}

    # protoAgent's settings may name a tool whose plugin is off. A host takes that for a typo.
    wanted = tools or DEFAULT_TOOLS
    present = {tool.name: tool for tool in all_tools if tool.name in wanted}
    usable = {name: tool for name, tool in present.items() if can_register(tool)}
    host = Host(
        tools=list(usable),
        deny=[name for name in denied if name in usable],
        rate_limits=rate_limits_of(usable, limits) if limiter is None else None,
        policy=None if limiter is None else counting_in(limiter),
        on_audit=on_audit,
        timeout=timeout,
        output_truncate=truncate,
    )
    for tool in usable.values():
        host.register(tool)
    return host.execute_code_tool(
        fence=lambda state: fence_of(state, usable), sessions=session_state
    )


def fence_of(state: Mapping[str, Any], known: Collection[str]) -> list[str] | None:
    """The tools that this turn may use, or None if it isn't fenced.

    To protoAgent an empty fence is no fence, while to a host it allows nothing. protoAgent says
    "nothing" with a marker that is no tool's name, and so is dropped here like any unknown name.
    """
    fence = state.get("subagent_fence")
    if not fence:
        return None
    if not isinstance(fence, (list, tuple)):
        return []
    return [name for name in fence if name in known]


def rate_limits_of(known: Collection[str], limits: Mapping[str, Any]) -> dict[str, RateLimit]:
    """The limits of the known tools. Their numbers may be text, as YAML has them."""
    return {
        name: RateLimit(max=int(limit["max"]), window_seconds=float(limit["window_seconds"]))
        for name, limit in limits.items()
        if name in known and limit is not None
    }


def counting_in(limiter: Limiter) -> Callable[[Call], Awaitable[str | bool]]:
    # The limiter has no lock. An async hook runs on the agent's loop, as its middleware does.
    async def policy(call: Call) -> str | bool:
        has_room, reason = limiter.check(call.tool)
        return has_room or reason or False

    return policy


def can_register(tool: BaseTool) -> bool:
    """Tries a tool on a host that is never used, so that a bad one costs only itself."""
    try:
        with Host() as trial:
            trial.register(tool)
    except HostError as error:
        log.warning("scripts can't call `%s`: %s", tool.name, error)
        return False
    return True
