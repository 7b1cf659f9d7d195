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


def inspect(source: str, function: str) -> dict[str, Any] | None:
    try:
        tree = ast.parse(source.encode("latin-1"), "main.py")
        compile(tree, "main.py", "exec", dont_inherit=True)  # Finds a stray `return` or `await`.
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cause = getattr(error, "msg", None) or str(error) or "it is nested too deeply"
        return fault(getattr(error, "lineno", 1), f"main.py doesn't parse: {cause}")
    form = f"define it as `def {function}(input):`"
    node = [None, *bindings(tree, function)][-1]
    if node is None:
        return fault(1, f"main.py has no top-level function `{function}`", form)
    if isinstance(node, ast.AsyncFunctionDef):
        advice = f"{form}, and call `asyncio.run(...)` inside it"
        return fault(node.lineno, f"`{function}` is async, but must be synchronous", advice)
    if isinstance(node, ast.FunctionDef) and not node.decorator_list:
        given = node.args
        count = len(given.posonlyargs + given.args)
        needs_more = count - len(given.defaults) > 1 or None in given.kw_defaults
        if needs_more or not (count or given.vararg):
            message = f"`{function}` must take one argument, the dict of the call's arguments"
            return fault(node.lineno, message, form)
    return None


def main() -> None:
    faults = [inspect(**tool) for tool in json.load(sys.stdin.buffer)]
    # On a line of its own, after whatever a `sitecustomize` printed.
    print("\n" + json.dumps(faults))


if __name__ == "__main__":
    main()
