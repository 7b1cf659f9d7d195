"""Lists each place where a script names something that only the stub could give it."""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Container
from typing import Any

from ..restate import literal_json
from ..source import STUB
from .guards import Guards, last_name, text_of
from .scopes import Scope, body_of, heading_of, parameters_of

# With those that `site` adds, since this program runs without it.
BUILTINS = {*dir(builtins), "copyright", "credits", "exit", "help", "license", "quit"}
BUILTINS.add("WindowsError")
# These call their first argument with the rest.
FORWARDERS = {"to_thread", "submit"}
STUBS_FORWARDER = "with_response"
# These look at what they are given, and don't call it.
INSPECTORS = {"callable", "dir", "hasattr", "help", "print", "repr"}

# How a name is reached, and the name. The route is one of:
#   bare    `NAME`
#   import  `from protoagent_tools import NAME`, and then `NAME`
#   member  `protoagent_tools.NAME`
#   tools   `tools.NAME` or `tools("NAME", ...)`
Target = tuple[str, str]
MODULE = ("module", STUB)


def evaluates_annotations(tree: ast.Module) -> bool:
    for node in tree.body:
        is_future = isinstance(node, ast.ImportFrom) and node.module == "__future__"
        if is_future and any(alias.name == "annotations" for alias in getattr(node, "names", ())):
            return False
    return sys.version_info < (3, 14)


def is_tools(target: Target | None) -> bool:
    """Whether it is the object `tools` itself."""
    return target is not None and target[0] != "tools" and target[1] == "tools"


class UseFinder(ast.NodeVisitor):
    def __init__(self, tree: ast.Module, guards: Guards, exports: Container[str], hole: str):
        self.guards = guards
        self.exports = exports
        self.hole = hole
        self.evaluates_annotations = evaluates_annotations(tree)
        self.scope = Scope(tree.body, None)
        self.enclosing = self.scope
        """What a function that is defined here sees, which is nothing of a class."""
        self.uses: dict[ast.AST, dict[str, Any]] = {}
        self.gaps: list[tuple[ast.AST, str]] = []
        """Where tools may be used in a way that can't be followed, and why."""
        self.other_definer: str | None = None
        """What may define names that the script doesn't spell."""
        self.forwarders = set(FORWARDERS)
        for node in ast.walk(tree):
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                self.forwarders.discard(node.name)
            elif isinstance(node, ast.Global):
                self.scope.own.update(node.names)
                self.scope.variables.update(node.names)
            elif isinstance(node, ast.ImportFrom) and node.module != STUB:
                if node.names[0].name == "*":
                    self.other_definer = f"from {node.module or '.'} import *"
            elif isinstance(node, ast.Name) and node.id in ("exec", "globals"):
                self.other_definer = node.id

    def target(self, node: ast.expr) -> Target | None:
        if isinstance(node, ast.Name):
            return self.target_of_name(node.id)
        owner, name = None, None
        if isinstance(node, ast.Attribute):
            owner, name = self.target(node.value), node.attr
        elif isinstance(node, ast.Call) and last_name(node.func) == "getattr" and node.args[1:]:
            has_default = len(node.args) > 2
            if not has_default:
                owner, name = self.target(node.args[0]), text_of(node.args[1])
        if name is None:
            return None
        if owner == MODULE:
            return ("member", name)
        return ("tools", name) if is_tools(owner) else None

    def target_of_name(self, name: str) -> Target | None:
        if name in self.scope.own:
            return None
        if name in self.scope.modules:
            return MODULE
        if name in self.scope.imported:
            return ("import", self.scope.aliases.get(name, name))
        # No tool or type is spelt as a private name or a constant is.
        is_other = name in BUILTINS or name.startswith("_") or name.isupper()
        return None if is_other and name not in self.exports else ("bare", name)

    def add_use(self, node: ast.AST, target: Target, **more: Any) -> None:
        route, name = target
        is_private = name.startswith("_") or name == "TYPE_CHECKING"
        is_pythons_own = name.startswith("__") and name.endswith("__")
        if is_pythons_own or (is_private and route in ("import", "member")):
            return
        self.uses[node] = {
            "route": route,
            "name": name,
            "caught": sorted(self.guards.caught[node]),
            "is_looked_for": self.guards.looks_for_tool(name),
            "other_definer": self.other_definer if route == "bare" else None,
            **more,
        }

    def visit_value(self, node: ast.expr, is_passed_on: bool = True) -> None:
        """Visits an expression that isn't being called."""
        target = self.target(node)
        if target == MODULE or is_tools(target):
            if is_passed_on:
                reason = f"`{ast.unparse(node)}` is passed on, so calls through it aren't seen"
                self.gaps.append((node, reason))
        elif target:
            self.add_use(node, target, is_passed_on=is_passed_on)
        elif isinstance(node, ast.Attribute):
            self.visit_value(node.value, is_passed_on=False)
        elif not isinstance(node, ast.Name):
            self.visit(node)

    def visit_Name(self, node: ast.Name) -> None:
        self.visit_value(node)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if isinstance(node.ctx, ast.Load):
            self.visit_value(node)
        else:
            self.visit_value(node.value, is_passed_on=False)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        for alias in node.names if node.module == STUB else ():
            if not hasattr(alias, "lineno"):  # Python 3.9 doesn't say where it is.
                vars(alias).update({name: getattr(node, name) for name in node._attributes})
            if alias.name != "*":
                self.add_use(alias, ("import", alias.name), is_import=True)

    def visit_Call(self, node: ast.Call) -> None:
        if self.target(node):  # `getattr(tools, "NAME")`
            self.visit_value(node)
            return
        function, positional = node.func, node.args
        forwards = last_name(function) in self.forwarders and not self.names_a_function(function)
        forwards |= last_name(function) == STUBS_FORWARDER
        if forwards and positional and self.target(positional[0]):
            self.visit_value(function, is_passed_on=False)
            function, *positional = positional

        target = self.target(function)
        if is_tools(target):
            name = text_of(positional[0]) if positional else None
            if name is None:
                self.gaps.append((node, "the tool's name is computed"))
            else:
                call = self.arguments(positional[1:], node.keywords)
                self.add_use(node, ("tools", name), call=call)
        elif target and target != MODULE:
            self.add_use(node, target, call=self.arguments(positional, node.keywords))
        else:
            self.note_hidden_tools(node)
            self.visit(function)

        is_inspected = isinstance(function, ast.Name) and function.id in INSPECTORS
        for argument in [*positional, *(keyword.value for keyword in node.keywords)]:
            self.visit_value(argument, is_passed_on=not is_inspected)

    def names_a_function(self, node: ast.expr) -> bool:
        target = self.target(node)
        return target is not None and (target[0] == "tools" or target[1] in self.exports)

    def note_hidden_tools(self, node: ast.Call) -> None:
        """Notes a call that is not of a tool, as far as can be seen, but may lead to one."""
        name = node.func.id if isinstance(node.func, ast.Name) else None
        if name in ("eval", "exec", "globals") and name not in self.scope.own:
            self.gaps.append((node, f"tools that are reached through `{name}` aren't seen"))
        elif node.args and text_of(node.args[0]) == STUB:
            self.gaps.append((node, "calls through a module that is imported so aren't seen"))
        elif name in self.scope.variables and (name in self.exports or name in self.scope.imported):
            self.gaps.append((node, f"the script also assigns to `{name}`"))
        elif isinstance(node.func, ast.Attribute) and isinstance(node.func.value, ast.Name):
            owner = node.func.value.id
            is_module = owner in self.scope.modules
            is_tool = owner == "tools" and node.func.attr in self.exports
            if owner in self.scope.variables and (is_module or is_tool):
                self.gaps.append((node, f"the script also assigns to `{owner}`"))

    def arguments(self, positional: list[ast.expr], keywords: list[ast.keyword]) -> dict[str, Any]:
        """The arguments whose parameter is known, and whether `*` or `**` adds others."""
        values, named, unpacks = [], [], False
        for given in positional:
            if isinstance(given, ast.Starred):
                unpacks = True
                break
            values.append(literal_json(given, self.hole))
        for keyword in keywords:
            value = literal_json(keyword.value, self.hole)
            if keyword.arg:
                named.append((keyword.arg, value))
            elif isinstance(value, dict):
                named += value.items()
            else:
                unpacks = True
        return {"positional": values, "keywords": named, "unpacks": unpacks}

    def computes_an_argument(self) -> bool:
        """Whether any call has an argument whose type only a type checker could tell."""
        for call in filter(None, (use.get("call") for use in self.uses.values())):
            if self.hole in [*call["positional"], *(value for _, value in call["keywords"])]:
                return True
        return False

    def visit_If(self, node: ast.If) -> None:
        never_runs = last_name(node.test) == "TYPE_CHECKING"
        for part in node.orelse if never_runs else ast.iter_child_nodes(node):
            self.visit(part)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        # Inside a function, the annotation is never evaluated.
        for part in filter(None, [node.target, node.value]):
            self.visit(part)

    def visit_scope(self, node: ast.AST) -> None:
        parameters = parameters_of(node)
        annotations = [getattr(node, "returns", None), *(one.annotation for one in parameters)]
        for part in heading_of(node):
            self.visit(part)
        for annotation in filter(None, annotations) if self.evaluates_annotations else ():
            self.visit(annotation)

        outside = self.scope, self.enclosing
        type_parameters = getattr(node, "type_params", ())
        self.scope = Scope([*type_parameters, *parameters, *body_of(node)], self.enclosing)
        if isinstance(node, ast.ClassDef):
            self.enclosing = Scope(type_parameters, self.enclosing)
        else:
            self.enclosing = self.scope
        for part in body_of(node):
            self.visit(part)
        self.scope, self.enclosing = outside

    visit_FunctionDef = visit_AsyncFunctionDef = visit_Lambda = visit_ClassDef = visit_scope
