"""Works out which of a script's names can only be the stub's."""

from __future__ import annotations

import ast
from collections.abc import Container
from types import FunctionType, ModuleType

from .source import STUB

# For each name that is defined before a script starts, and isn't the stub's member of that name:
# the member that it stands for, `STUB` for the module itself, or `None` for anything else.
EarlierNames = dict[str, "str | None"]


def names_in_scope(scope: dict[str, object], stub: ModuleType) -> EarlierNames:
    exported = {name: vars(stub).get(name) for name in stub.__all__}
    members = {id(value): name for name, value in exported.items() if type(value) is FunctionType}
    members[id(stub)] = STUB
    names: EarlierNames = {}
    for name, value in list(scope.items()):
        if not isinstance(name, str) or not name.isidentifier() or name.startswith("__"):
            continue
        if name in exported and exported[name] is value:
            continue
        names[name] = members.get(id(value))
    return names


class Names:
    """What a script's names stand for. One that it binds itself, anywhere, is never the stub's."""

    def __init__(self, tree: ast.AST, earlier: EarlierNames) -> None:
        self.own: set[str] = set()
        """The names that the script binds to something other than the stub or its members."""
        self.modules: set[str] = set()
        """The names under which it imports the stub."""
        self.aliases: dict[str, str] = {}
        """For each `from protoagent_tools import NAME as ALIAS`, the name by its alias."""
        for name, member in earlier.items():
            if member is None:
                self.own.add(name)
            elif member == STUB:
                self.modules.add(name)
            else:
                self.aliases[name] = member
        for node in ast.walk(tree):
            self.record(node)

    def record(self, node: ast.AST) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                bound = alias.asname or alias.name.partition(".")[0]
                if alias.name == STUB:
                    self.modules.add(bound)
                else:
                    self.own.add(bound)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                if node.module != STUB:
                    self.own.add(alias.asname or alias.name)
                elif alias.asname:
                    self.aliases[alias.asname] = alias.name
        elif isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                self.own.add(node.id)
        elif isinstance(node, ast.arg):
            self.own.add(node.arg)
        elif not isinstance(node, ast.alias):
            # A function, a class, an `except ... as`, or a capture in a pattern.
            name = getattr(node, "name", None)
            if isinstance(name, str):
                self.own.add(name)

    def in_stub(self, node: ast.expr) -> str | None:
        """The name that this expression would have in the stub, if nothing else can define it."""
        if isinstance(node, ast.Name) and node.id not in self.own:
            return self.aliases.get(node.id, node.id)
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            owner = node.value.id
            if owner in self.modules and owner not in self.own:
                return node.attr
        return None


def strip_tool_awaits(tree: ast.AST, names: Names, exported: Container[str]) -> None:
    """Makes `await tool(...)` mean `tool(...)`, where the name can only be a tool's.

    `exported` holds the stub's names. The tree is changed in place.
    """
    AwaitStripper(names, exported).visit(tree)


class AwaitStripper(ast.NodeTransformer):
    def __init__(self, names: Names, exported: Container[str]) -> None:
        self.names = names
        self.exported = exported

    def visit_Await(self, node: ast.Await) -> ast.expr:
        self.generic_visit(node)
        return node.value if self.calls_a_tool(node.value) else node

    def calls_a_tool(self, node: ast.expr) -> bool:
        """Whether this is `tool(...)` or `tools.NAME(...)`, with or without `.json()` after it."""
        if not isinstance(node, ast.Call):
            return False
        if isinstance(node.func, ast.Attribute):
            owner = node.func.value
            if self.names.in_stub(owner) == "tools":
                return True
            if node.func.attr == "json" and self.calls_a_tool(owner):
                return True
        name = self.names.in_stub(node.func)
        return name is not None and name in self.exported
