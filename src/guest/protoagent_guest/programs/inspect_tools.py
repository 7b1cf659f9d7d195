"""Checks that each main.py parses and defines its function, without running any of it.

Reads [{"source": ..., "function": ...}], each byte of source as one character, and prints for
each its fault or null.
"""

from __future__ import annotations

import ast
import json
import sys
from collections.abc import Iterator
from typing import Any


def fault(line: int | None, message: str, advice: str = "") -> dict[str, Any]:
    return {"line": line or 1, "message": message, "help": advice}


def bindings(node: ast.AST, name: str) -> Iterator[ast.AST]:
    """What gives `name` a value at the top level, inside `if` and `try` too."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            if child.name == name:
                yield child
        elif isinstance(child, ast.alias):
            if (child.asname or child.name) == name:
                yield child
        elif isinstance(child, ast.Name):
            if child.id == name and isinstance(child.ctx, ast.Store):
                yield child
        else:
            yield from bindings(child, name)


def find_fault(source: str, function: str) -> dict[str, Any] | None:
    try:
        tree = ast.parse(source.encode("latin-1"), "main.py")
        compile(tree, "main.py", "exec", dont_inherit=True)  # Finds a stray `return` or `await`.
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cause = getattr(error, "msg", None) or str(error) or "it is nested too deeply"
        return fault(getattr(error, "lineno", 1), f"main.py doesn't parse: {cause}")
    advice = f"define it as `def {function}(input):`"
    found = list(bindings(tree, function))
    if not found:
        return fault(1, f"main.py has no top-level function `{function}`", advice)
    node = found[-1]
    if isinstance(node, ast.AsyncFunctionDef):
        advice += ", and call `asyncio.run(...)` inside it"
        return fault(node.lineno, f"`{function}` is async, but must be synchronous", advice)
    # What a decorator, an import or an assignment gives can't be known without running it.
    if not isinstance(node, ast.FunctionDef) or node.decorator_list:
        return None
    if not takes_one_argument(node.args):
        message = f"`{function}` must take one argument, the dict of the call's arguments"
        return fault(node.lineno, message, advice)
    return None


def takes_one_argument(parameters: ast.arguments) -> bool:
    positional = len(parameters.posonlyargs) + len(parameters.args)
    required = positional - len(parameters.defaults)
    has_required_keyword = None in parameters.kw_defaults
    if required > 1 or has_required_keyword:
        return False
    return positional > 0 or parameters.vararg is not None


def main() -> None:
    faults = [find_fault(**tool) for tool in json.load(sys.stdin.buffer)]
    # On a line of its own, after whatever a `sitecustomize` printed.
    print("\n" + json.dumps(faults))


if __name__ == "__main__":
    main()
