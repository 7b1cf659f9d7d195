"""Works out which names a script binds itself, one scope at a time."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import Any

from ..names import Names
from ..source import STUB

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


def body_of(node: Any) -> list[ast.AST]:
    return node.body if isinstance(node.body, list) else [node.body]


def heading_of(node: Any) -> list[ast.AST]:
    """The parts of a function or a class that the scope around it evaluates."""
    parts = [*getattr(node, "decorator_list", ()), *getattr(node, "type_params", ())]
    if isinstance(node, ast.ClassDef):
        return [*parts, *node.bases, *node.keywords]
    return [*parts, *node.args.defaults, *filter(None, node.args.kw_defaults)]


def parameters_of(node: ast.AST) -> list[ast.arg]:
    parts = ast.iter_child_nodes(node.args) if hasattr(node, "args") else ()
    return [part for part in parts if isinstance(part, ast.arg)]


def nodes_in_scope(body: Sequence[ast.AST]) -> Iterator[ast.AST]:
    """A comprehension counts as part of the scope around it."""
    pending = list(body)
    while pending:
        node = pending.pop()
        yield node
        pending += heading_of(node) if isinstance(node, SCOPES) else ast.iter_child_nodes(node)


class Scope(Names):
    """What names stand for in one function, class or module."""

    def __init__(self, body: Sequence[ast.AST], outer: Scope | None) -> None:
        super().__init__(ast.Pass(), {})
        self.variables: set[str] = set()
        """The names that are assigned to, which may still hold a tool."""
        self.imported: set[str] = set()
        """The names that are imported from the stub, as the script calls them."""
        if outer:
            self.own |= outer.own
            self.modules |= outer.modules
            self.aliases.update(outer.aliases)
            self.variables |= outer.variables
            self.imported |= outer.imported
        for node in nodes_in_scope(body):
            self.record(node)

    def record(self, node: ast.AST) -> None:
        super().record(node)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            self.variables.add(node.id)
        elif isinstance(node, ast.ImportFrom) and node.module == STUB:
            self.imported.update(alias.asname or alias.name for alias in node.names)
        elif isinstance(rest := getattr(node, "rest", None), str):  # `case {**rest}`
            self.own.add(rest)
