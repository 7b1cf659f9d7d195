"""Hints for mistakes in calling a tool: its arguments, and `await`."""

from __future__ import annotations

import ast

from ..source import STUB
from .context import FailureContext
from .wording import did_you_mean, nearest

MAX_SIGNATURE_CHARS = 1500
TOOLS_OBJECT_ERRORS = (
    r"^\S*(<lambda>|__call__)\(\) takes|^'_Tools' object|^'function' object has no"
)


def misused_tools_object(failure: FailureContext) -> str | None:
    if not failure.match((TypeError, AttributeError), TOOLS_OBJECT_ERRORS):
        return None
    for node in failure.line_nodes:
        if isinstance(node, ast.Name) and failure.value_of(node) is failure.stub.tools:
            return (
                'write `tools.NAME(key=value)` or `tools("NAME", key=value)`, with keywords only.'
            )
    return None


def bad_arguments(failure: FailureContext) -> str | None:
    """The arguments don't fit the signature of the tool's function."""
    found = failure.match(TypeError, rf"^(?:{STUB}\.)?(\w+)\(\) (got|missing|takes)")
    if not found:
        return None
    tool, complaint = found.groups()
    if tool not in failure.tools:
        return None
    function = getattr(failure.stub, tool)
    if failure.scope.get(tool, function) is not function:
        return None  # The script has a function of its own with this name.

    advice = "check the arguments."
    if complaint == "takes":
        advice = "pass optional arguments by keyword."
    elif keyword := failure.match(TypeError, "unexpected keyword argument '(.+?)'"):
        code = function.__code__
        parameters = list(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
        if near := nearest(keyword[1], parameters):
            advice = did_you_mean(sorted(near))
    signature = failure.tool_facts(tool)["signature"]
    return f"{advice}\nSignature: {signature[:MAX_SIGNATURE_CHARS]}"


def needless_await(failure: FailureContext) -> str | None:
    """A tool's result was awaited or given to asyncio, or an event loop was started in another."""
    if failure.match(RuntimeError, "cannot be called from a running event loop"):
        return "this code is already in an event loop: use `await` instead of `asyncio.run`."

    if "asyncio" in failure.innermost_file:
        pattern = "awaitable is required|coroutine was expected|unhashable"
        nodes = failure.script_nodes  # What asyncio was given may come from any line.
    else:
        pattern = "await"
        nodes = [*failure.line_nodes]
    if not failure.match((TypeError, ValueError), pattern):
        return None
    names_a_result_type = failure.match(TypeError, r"\b(Text|dict|list)\b")
    if names_a_result_type or any(failure.is_tool_call(node) for node in nodes):
        return (
            "tools and `.json()` are synchronous, so use their results without `await`. To "
            "overlap calls, use `asyncio.to_thread(tool, ...)` or threads."
        )
    return None
