"""Knows frameworks' contexts, injected arguments and tools when it sees them.

A class is known by its name and its top-level package. So no framework is imported, and one that
moves a class between its modules is still known.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from inspect import Parameter

from . import _annotations
from ._types import Call, HostError

BIND = "bind it with `functools.partial`"


@dataclass(frozen=True)
class Framework:
    name: str
    packages: str
    injected: str
    """The classes of what it fills in, and of the markers and defaults that ask for that."""
    adapter: str | None = None
    tools: str = ""
    """The classes of its tools, which only the adapter can call."""


FRAMEWORKS = [
    Framework(
        "the OpenAI Agents SDK",
        "agents",
        "RunContextWrapper ToolContext",
        adapter="`protoagent_host.openai_agents`",
        tools="FunctionTool",
    ),
    Framework(
        "pydantic-ai",
        "pydantic_ai pydantic_graph",
        "RunContext GraphRunContext StepContext",
        adapter="`protoagent_host.pydantic_ai.CodeToolset`",
        tools="Tool AbstractToolset",
    ),
    Framework(
        "LangChain",
        "langchain langchain_core langgraph",
        "InjectedToolArg InjectedToolCallId InjectedState InjectedStore ToolRuntime Runtime "
        "_DirectlyInjectedToolArg RunnableConfig BaseStore "
        "BaseRunManager BaseCallbackManager BaseCallbackHandler",
        adapter="`protoagent_host.langchain`",
    ),
    Framework(
        "an MCP server",
        "mcp fastmcp",
        "Context BaseContext RequestContext ServerRequestContext ServerSession Resolve",
    ),
    Framework("FastMCP", "uncalled_for docket", "Dependency"),
    Framework("FastAPI", "fastapi starlette", "Depends HTTPConnection BackgroundTasks"),
    Framework("FastDepends", "fast_depends", "Depends Dependant"),
    Framework("Dependency Injector", "dependency_injector", "_Marker"),
    Framework("Dishka", "dishka", "_FromComponent"),
]
# Many libraries have one of their own, and all mean the same by it.
ANY_DEPENDS = Framework("dependency injection", "", "Depends")


def refuse_tool_object(tool: object) -> None:
    """Raises for a framework's tool or toolset, which needs its agent's context to be called."""
    for framework in FRAMEWORKS:
        if _is_one_of(tool, framework.packages, framework.tools):
            raise HostError(
                f"`register` can't take a `{type(tool).__name__}` of {framework.name}, which "
                f"only its agent can call: use {framework.adapter}, or register a plain function",
                "tools",
            )


def why_injected(annotation: object, default: object) -> str | None:
    """Why no script may set a parameter, and what to do. None for an ordinary parameter."""
    found = [*_annotations.parts(annotation), ("", default)]
    for path, part in found:
        if part is Parameter.empty:
            continue
        subject = f"its field `{path[1:]}`" if path else "it"
        if isinstance(part, type) and Call in part.__mro__:
            return (
                f"{subject} holds a `Call`, which no script may set. "
                "The host fills in only a parameter that is annotated `Call` itself"
            )
        if framework := _framework_that_fills(part):
            kind = part if isinstance(part, type) else type(part)
            return (
                f"{subject} is filled in by {framework.name} (`{kind.__name__}`), "
                f"and no script may set it. {_advice(framework, is_field=bool(path))}"
            )
    return None


def advice_for_unresolved(source: str) -> str:
    """What to do about an annotation of which only the text is known."""
    words = set(re.findall(r"\w+", source))
    for framework in FRAMEWORKS:
        if framework.adapter and words.intersection(framework.injected.split()):
            return _advice(framework, is_field=False)
    return f"Make its names available at the top of the module, at run time, or {BIND}"


def _advice(framework: Framework, is_field: bool) -> str:
    remedy = f"make it a parameter of its own and {BIND}" if is_field else BIND
    if framework.adapter:
        return f"Give the tool to {framework.adapter}, or {remedy}"
    return remedy[0].upper() + remedy[1:]


def _framework_that_fills(part: object) -> Framework | None:
    for framework in (*FRAMEWORKS, ANY_DEPENDS):
        if _is_one_of(part, framework.packages, framework.injected):
            # A program's own class of that name may be plain data. A marker is an instance.
            if framework is ANY_DEPENDS and isinstance(part, type):
                return None
            return framework
    return None


def _is_one_of(part: object, packages: str, names: str) -> bool:
    """Whether this is such a class, a subclass or an instance. No packages means any."""
    kind = part if isinstance(part, type) else type(part)
    for base in kind.__mro__:
        package = str(base.__module__).partition(".")[0]
        if base.__name__ in names.split() and (not packages or package in packages.split()):
            return True
    return False
