"""Makes a tool of whatever `Host.register` is given."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

from ._loaded import is_instance
from ._tool import Tool
from ._types import HostError


def to_tool(tool: Any, parameters: Mapping[str, Any] | None) -> Tool:
    try:
        return _by_its_kind(tool, parameters)
    except HostError as error:
        error.kind = "tools"
        raise


def _by_its_kind(tool: Any, parameters: Mapping[str, Any] | None) -> Tool:
    """Each kind's module is imported here, since it loads pydantic or LangChain."""
    if is_instance(tool, "langchain_core.tools", "BaseTool"):
        if parameters is not None:
            raise HostError("`parameters` goes with a handler: a LangChain tool has its own schema")
        from . import _langchain

        return _langchain.to_tool(tool)
    if not callable(tool):
        from . import _frameworks

        _frameworks.refuse_tool_object(tool)
        raise HostError(f"expected a function or a LangChain tool, not {tool!r}")
    if parameters is not None:
        description = inspect.getdoc(tool) if inspect.isroutine(tool) else None
        return Tool(getattr(tool, "__name__", None), description or "", dict(parameters), tool)
    from . import _functions

    return _functions.to_tool(tool)
