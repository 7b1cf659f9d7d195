"""Finds where a script expects that a tool, an argument or a key may be wrong or missing."""

from __future__ import annotations

import ast

# How a script learns which tools it has.
PROBES = {"dir", "globals", "hasattr", "vars", "__all__"}


def last_name(node: ast.AST) -> str | None:
    """The `b` of `b` or of `a.b`."""
    if isinstance(node, ast.Name):
        return node.id
    return node.attr if isinstance(node, ast.Attribute) else None


def text_of(node: ast.AST | None) -> str | None:
    """The value of a string literal, if it can be sent."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value.encode(errors="replace").decode()
    return None


def errors_caught_in_body(node: ast.AST) -> set[str]:
    """The errors that a `try` or a `with suppress(...)` names."""
    spelt = [handler.type for handler in getattr(node, "handlers", ()) if handler.type]
    for item in node.items if isinstance(node, ast.With) else ():
        manager = item.context_expr
        if isinstance(manager, ast.Call) and last_name(manager.func) == "suppress":
            spelt += manager.args
    return {name for error in spelt for part in ast.walk(error) if (name := last_name(part))}


class Guards:
    def __init__(self, tree: ast.AST) -> None:
        self.caught: dict[ast.AST, frozenset[str]] = {}
        """For each node, the errors that the script names around it."""
        self.tested: set[str | None] = set()
        """The strings that it looks for, with `in`, `hasattr` or `.get`."""
        self.probes_tools = False
        pending: list[tuple[ast.AST, frozenset[str]]] = [(tree, frozenset())]
        while pending:
            node, caught = pending.pop()
            self.caught[node] = caught
            self.record(node)
            # A function's body runs later, outside the `try` that defines it.
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                caught = frozenset()
            errors = errors_caught_in_body(node)
            guarded = set(getattr(node, "body", ())) if errors else set()
            for child in ast.iter_child_nodes(node):
                pending.append((child, caught | errors if child in guarded else caught))

    def record(self, node: ast.AST) -> None:
        if last_name(node) in PROBES:
            self.probes_tools = True
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.In, ast.NotIn)):
            self.tested.add(text_of(node.left))
        elif isinstance(node, ast.Call) and node.args:
            if last_name(node.func) == "hasattr":
                self.tested.add(text_of(node.args[-1]))
            elif last_name(node.func) == "get":
                self.tested.add(text_of(node.args[0]))

    def looks_for_tool(self, name: str) -> bool:
        return self.probes_tools and name in self.tested

    def looks_for_key(self, node: ast.AST, key: str) -> bool:
        return key in self.tested or not self.caught[node].isdisjoint({"KeyError", "LookupError"})
