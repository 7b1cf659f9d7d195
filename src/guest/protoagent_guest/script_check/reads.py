"""Lists the keys that a script reads from tools' results, where it is plain which result that is."""

from __future__ import annotations

import ast
import builtins
from typing import Any

from ..names import Names
from .guards import Guards, last_name, text_of

# The call that a value came from, by its number among the uses, and the steps from its result to
# the value. A step is a key, or `None` for an item of a list.
Trail = tuple[int, "tuple[str | None, ...]"]

# These give the items of the list that they are given.
REORDERERS = {"list", "reversed", "sorted", "tuple"}
CHANGERS = {"append", "extend", "insert", "setdefault", "update"}


def step_into(trail: Trail | None, step: str | None) -> Trail | None:
    return trail and (trail[0], (*trail[1], step))


def is_index(node: ast.expr) -> bool:
    if isinstance(node, ast.UnaryOp):
        node = node.operand
    return isinstance(node, ast.Constant) and isinstance(node.value, int)


class ReadFinder(ast.NodeVisitor):
    """Follows a script in order. A name that may have been bound in two ways is forgotten."""

    def __init__(self, guards: Guards, uses: list[ast.AST], names: Names) -> None:
        self.guards = guards
        self.numbers = {node: number for number, node in enumerate(uses)}
        self.builtins = set(dir(builtins)) - names.own
        self.known: dict[str, Trail] = {}
        self.shared: set[str] = set()
        """The names that another scope may bind at any time."""
        self.reads: list[tuple[ast.AST, Trail, str]] = []
        self.written: set[str | None] = set()
        """The keys that the script sets in anything. `None` stands for a computed one."""
        self.changed: set[int] = set()
        """The calls whose results the script adds to."""
        self.lent: set[int] = set()
        """The calls whose results go where they can't be followed."""

    def find(self, tree: ast.AST) -> list[tuple[ast.AST, dict[str, Any]]]:
        for node in ast.walk(tree):
            if isinstance(node, (ast.Global, ast.Nonlocal)):
                self.shared.update(node.names)
        self.visit(tree)
        in_doubt = self.changed | self.lent if None in self.written else self.changed
        return [
            (node, {"use": use, "steps": steps, "key": key})
            for node, (use, steps), key in self.reads
            if use not in in_doubt
            and key not in self.written
            and not self.guards.looks_for_key(node, key)
        ]

    def trail(self, node: ast.expr) -> Trail | None:
        if isinstance(node, ast.Name):
            return self.known.get(node.id)
        if isinstance(node, ast.Await):
            return self.trail(node.value)
        if isinstance(node, ast.Subscript):
            owner, key = self.trail(node.value), text_of(node.slice)
            if isinstance(node.slice, ast.Slice):
                return owner
            return step_into(owner, key) if key is not None or is_index(node.slice) else None
        if not isinstance(node, ast.Call):
            return None
        if node in self.numbers:
            # `submit` gives a future, and not the result.
            return None if last_name(node.func) == "submit" else (self.numbers[node], ())
        if self.builtin_called(node) in REORDERERS and node.args:
            return self.trail(node.args[0])
        return None

    def builtin_called(self, node: ast.Call) -> str | None:
        is_builtin = isinstance(node.func, ast.Name) and node.func.id in self.builtins
        return last_name(node.func) if is_builtin else None

    def bind(self, target: ast.expr, trail: Trail | None) -> None:
        self.visit(target)
        if isinstance(target, ast.Name) and trail and target.id not in self.shared:
            self.known[target.id] = trail
        elif trail:
            self.lent.add(trail[0])

    def item_binding(self, target: ast.expr, items: ast.expr) -> tuple[ast.expr, Trail | None]:
        """The part of a loop's target that gets each item, and where the items come from."""
        if isinstance(target, ast.Tuple) and isinstance(items, ast.Call):
            is_counted = self.builtin_called(items) == "enumerate" and len(target.elts) == 2
            if is_counted and items.args:
                target, items = target.elts[1], items.args[0]
        return target, step_into(self.trail(items), None)

    def forget_names_bound_in(self, *nodes: ast.AST) -> None:
        for node in nodes if self.known else ():
            for name in Names(node, {}).own:
                self.known.pop(name, None)

    def visit_all(self, nodes: list[Any]) -> None:
        for node in nodes:
            self.visit(node)

    def visit_apart(self, nodes: list[Any], known: dict[str, Trail]) -> None:
        """Visits code that may or may not run, and keeps nothing of what it binds."""
        outside, self.known = self.known, dict(known)
        self.visit_all(nodes)
        self.known = outside

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Load):
            self.known.pop(node.id, None)

    def visit_Subscript(self, node: ast.Subscript) -> None:
        owner, key = self.trail(node.value), text_of(node.slice)
        if isinstance(node.ctx, ast.Store):
            self.note_write(owner, key)
        elif owner and key is not None:
            self.reads.append((node, owner, key))
        self.generic_visit(node)

    def note_write(self, owner: Trail | None, key: str | None) -> None:
        self.written.add(key)
        if owner and key is None:
            self.changed.add(owner[0])

    def visit_Call(self, node: ast.Call) -> None:
        if isinstance(node.func, ast.Attribute) and node.func.attr in CHANGERS:
            owner = self.trail(node.func.value)
            if owner or node.func.attr in ("setdefault", "update"):
                self.note_write(owner, None)
        if node not in self.numbers and not self.builtin_called(node):
            trails = map(self.trail, [*node.args, *(given.value for given in node.keywords)])
            self.lent.update(trail[0] for trail in trails if trail)
        self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        if node.value is None:
            return
        trail = self.trail(node.value)
        self.visit(node.value)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            self.bind(target, trail)

    visit_AnnAssign = visit_Assign

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        owner = self.trail(node.target)
        if owner or isinstance(node.op, ast.BitOr):
            self.note_write(owner, None)
        self.visit_all([node.value, node.target])

    def visit_If(self, node: ast.If) -> None:
        self.visit(node.test)
        self.visit_apart(node.body, self.known)
        self.visit_apart(node.orelse, self.known)
        self.forget_names_bound_in(node)

    def visit_For(self, node: ast.For) -> None:
        self.visit(node.iter)
        target, trail = self.item_binding(node.target, node.iter)
        self.forget_names_bound_in(node)
        outside = dict(self.known)
        self.visit(node.target)
        self.bind(target, trail)
        self.visit_all(node.body)
        self.known = outside
        self.visit_apart(node.orelse, outside)

    def visit_Try(self, node: Any) -> None:
        self.visit_all([*node.body, *node.orelse])
        for handler in node.handlers:
            self.visit_apart([handler], {})
        self.visit_apart(node.finalbody, {})
        self.forget_names_bound_in(*node.handlers, *node.finalbody)

    visit_TryStar = visit_Try

    def visit_blocks(self, node: ast.AST) -> None:
        """Visits any other statement that binds names, or whose parts run in no fixed order."""
        self.forget_names_bound_in(node)
        for part in ast.iter_child_nodes(node):
            if not isinstance(part, ast.stmt):
                self.visit_apart([part], self.known)
        for block in ("body", "orelse"):
            self.visit_apart(getattr(node, block, []), self.known)

    visit_While = visit_AsyncFor = visit_Match = visit_Import = visit_ImportFrom = visit_blocks

    def visit_scope(self, node: ast.AST) -> None:
        """A function runs later, when the names around it may be bound to anything."""
        self.visit_apart(list(ast.iter_child_nodes(node)), {})
        self.known.pop(getattr(node, "name", ""), None)

    visit_FunctionDef = visit_AsyncFunctionDef = visit_Lambda = visit_ClassDef = visit_scope

    def visit_comprehension_scope(self, node: Any) -> None:
        walruses = [part for part in ast.walk(node) if isinstance(part, ast.NamedExpr)]
        self.forget_names_bound_in(*walruses)
        outside = dict(self.known)
        for generator in node.generators:
            self.visit(generator.iter)
            binding = self.item_binding(generator.target, generator.iter)
            self.visit(generator.target)
            self.bind(*binding)
            self.visit_all(generator.ifs)
        self.visit_all([part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)])
        self.known = outside

    visit_ListComp = visit_SetComp = visit_DictComp = visit_comprehension_scope
    visit_GeneratorExp = visit_comprehension_scope
