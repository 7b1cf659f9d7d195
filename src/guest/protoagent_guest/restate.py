"""Restates a script for the type checker, and lists its tool calls. Nothing of the script runs.

The restated script is what a run would execute, less whatever could make the checker sure of a
type that the value won't have: annotations, and what it infers of things that can change.
"""

from __future__ import annotations

import ast
import json
import math
from typing import Any, BinaryIO

from .names import Names, strip_tool_awaits
from .source import STUB, parse, runnable

PRELUDE = f"""
import typing as _typing, {STUB} as _stub
from {STUB} import *
def _unknown(value: object) -> _typing.Any: return value
_T = _typing.TypeVar("_T")
@_typing.overload
def _kept(value: dict[_typing.Any, _typing.Any]) -> dict[_typing.Any, _typing.Any]: ...
@_typing.overload
def _kept(value: list[_typing.Any]) -> list[_typing.Any]: ...
@_typing.overload
def _kept(value: _T) -> _T: ...
def _kept(value): return value
"""
# A script that names one of these expects a call to be wrong, and has a plan for that.
EXPECTED = {
    "AttributeError",
    "ImportError",
    "NameError",
    "ToolArgumentError",
    "ToolBlockedError",
    "TypeError",
}


def expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


class Restater(ast.NodeTransformer):
    def __init__(self, tree: ast.AST, names: Names, tools: list[dict[str, Any]]) -> None:
        self.names = names
        self.tools = {tool[key]: tool for key in ("function", "name") for tool in tools}
        self.functions = {tool["function"] for tool in tools}
        scopes = (node for node in ast.walk(tree) if isinstance(node, (ast.Global, ast.Nonlocal)))
        self.shared = {name for node in scopes for name in node.names}
        self.is_expected = False
        self.sites: dict[ast.AST, dict[str, Any]] = {}

    def note(self, node: ast.expr | ast.stmt, name: str, form: str) -> None:
        if not self.is_expected:
            self.sites[node] = {"line": node.lineno, "name": name, "form": form}

    def visit_Try(self, node: ast.Try) -> ast.Try:
        caught = (part for h in node.handlers if h.type for part in ast.walk(h.type))
        names = {getattr(part, "id", None) or getattr(part, "attr", None) for part in caught}
        body, node.body = ast.Module(node.body, []), []
        self.generic_visit(node)
        outside = self.is_expected
        self.is_expected = outside or not EXPECTED.isdisjoint(names)
        self.generic_visit(body)
        node.body, self.is_expected = body.body, outside
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.ImportFrom]:
        if node.module != STUB:
            return [node]
        each = [ast.copy_location(ast.ImportFrom(STUB, [alias], 0), node) for alias in node.names]
        for single in each:
            self.note(single, single.names[0].name, "member")
        return each

    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        name, first = self.names.in_stub(node.func), next(iter(node.args), None)
        if isinstance(node.func, ast.Attribute) and self.names.in_stub(node.func.value) == "tools":
            self.restate_as_function(node, node.func.attr, node.args)
        elif name == "tools" and isinstance(first, ast.Constant) and isinstance(first.value, str):
            self.restate_as_function(node, first.value, node.args[1:])
        elif name:
            self.note(node, name, "bare" if isinstance(node.func, ast.Name) else "member")
        return node

    def restate_as_function(self, node: ast.Call, name: str, positional: list[ast.expr]) -> None:
        """The checker knows nothing of `tools.NAME(...)`, so it is shown the tool's function."""
        tool = self.tools.get(name)
        if name.startswith("__") or any(isinstance(given, ast.Starred) for given in positional):
            return
        if tool is None or positional:
            node.func = expression("_stub._no_such_function")
            self.note(node, tool["function"] if tool else name, "positional" if tool else "unknown")
            return
        spellings = dict(tool["parameters"])
        node.func, node.args = expression(f"_stub.{tool['function']}"), []
        for keyword in node.keywords:
            keyword.arg = spellings.get(keyword.arg, keyword.arg)
        self.note(node, tool["function"], "member")

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg, None)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.bases.append(expression("_typing.Any"))
        self.generic_visit(node)
        for statement in node.body:
            if isinstance(statement, ast.Assign):
                statement.value = ast.Call(expression("_unknown"), [statement.value], [])
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        if node.value is None:
            return ast.Pass()
        return self.visit_Assign(ast.Assign([node.target], node.value, lineno=node.lineno))

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        is_result = self.sites.get(node.value, {}).get("name") in self.functions
        if not all(isinstance(t, ast.Name) and t.id not in self.shared for t in node.targets):
            node.value = ast.Call(expression("_unknown"), [node.value], [])
        elif not is_result and not isinstance(node.value, ast.Constant):
            node.value = ast.Call(expression("_kept"), [node.value], [])
        return node


def written(node: ast.expr, hole: str) -> Any:
    """The JSON that an argument spells out, with `hole` for each part that is computed."""
    if isinstance(node, (ast.List, ast.Tuple)):
        is_whole = not any(isinstance(item, ast.Starred) for item in node.elts)
        return [written(item, hole) for item in node.elts] if is_whole else hole
    if isinstance(node, ast.Dict):
        keys = [key.value if isinstance(key, ast.Constant) else None for key in node.keys]
        is_whole = all(isinstance(key, str) for key in keys)
        return {k: written(v, hole) for k, v in zip(keys, node.values)} if is_whole else hole
    try:
        value = ast.literal_eval(node)
    except (ValueError, TypeError):
        return hole
    is_number = isinstance(value, (int, float)) and math.fabs(value) < 2**53
    return value if is_number or value is None or isinstance(value, str) else hole


def locate(tree: ast.AST, text: str, sites: dict[ast.AST, dict[str, Any]], hole: str) -> None:
    """Adds each site's place in `text`, counted in characters from 1 as the checker counts."""
    lines = [line.encode() for line in text.split("\n")]

    def span(node: Any) -> list[tuple[int, int]]:
        ends = [(node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)]
        return [(n, len(lines[n - 1][:at].decode(errors="ignore")) + 1) for n, at in ends]

    def candidates(root: ast.AST) -> list[ast.AST]:
        return [node for node in ast.walk(root) if isinstance(node, (ast.Call, ast.ImportFrom))]

    for before, node in zip(candidates(tree), candidates(ast.parse(text))):
        if before not in sites:
            continue
        arguments: list[dict[str, Any]] = []
        sites[before].update(span=span(node), arguments=arguments, unpacks=False)
        if not isinstance(node, ast.Call):
            continue
        for given in node.args:
            if isinstance(given, ast.Starred):
                break
            arguments.append({"span": span(given), "value": written(given, hole)})
        for keyword in (keyword for keyword in node.keywords if keyword.arg):
            value = written(keyword.value, hole)
            arguments.append({"span": span(keyword), "keyword": keyword.arg, "value": value})
        sites[before]["unpacks"] = len(arguments) < len(node.args) + len(node.keywords)


def main(stream: BinaryIO, folder: str) -> None:
    """Reads a request as one line of `stream`, and prints the answer. `folder` isn't needed."""
    request = json.loads(stream.readline())
    tree = parse(runnable(request["script"]))
    strip_tool_awaits(tree, {"tools", *(tool["function"] for tool in request["tools"])})
    restater = Restater(tree, Names(tree), request["tools"])
    restater.visit(tree)
    tree.body[:0] = ast.parse(PRELUDE).body
    text = ast.unparse(ast.fix_missing_locations(tree))
    locate(tree, text, restater.sites, request["hole"])
    print(json.dumps({"text": text, "sites": list(restater.sites.values())}))
