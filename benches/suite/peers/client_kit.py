"""mcp-client-kit: the function that its `codegen` command calls once it has a server's tools."""

from __future__ import annotations

import ast
import json
from importlib import import_module

from . import answer, tool_list


def wrappers(source: str) -> int:
    return sum(isinstance(node, ast.AsyncFunctionDef) for node in ast.parse(source).body)


if __name__ == "__main__":
    codegen, tools = import_module("mcpgen.codegen"), tool_list()
    answer(lambda _case, _calls: codegen.render_module("bench", json.loads(tools)), wrappers)
