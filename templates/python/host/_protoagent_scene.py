"""Where a script failed, and the values that it had there."""

from __future__ import annotations

import ast
import contextlib
import itertools
import traceback
from collections.abc import Iterator
from types import FrameType, ModuleType
from typing import Any

SCRIPT = "script.py"
MAX_ITEMS = 200
UNKNOWN = object()


def causes(error: BaseException) -> Iterator[BaseException]:
    """The errors behind this one, latest first."""
    for _ in range(20):
        cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        if cause is None:
            return
        yield (error := cause)


def script_frames(error: BaseException) -> list[tuple[FrameType, int]]:
    frames = traceback.walk_tb(error.__traceback__)
    return [(frame, line) for frame, line in frames if frame.f_code.co_filename == SCRIPT and line]


class Scene:
    """The failing line, and those of its values that can be read again with no effect."""

    def __init__(self, error: BaseException, source: str, stub: ModuleType) -> None:
        self.stub = stub
        self.everything: list[ast.AST] = []
        self.nodes: list[ast.expr] = []
        self.scope: dict[str, Any] = {}
        self.number = 0
        for frame, self.number in script_frames(error)[-1:]:
            self.scope = {**frame.f_globals, **frame.f_locals}
            self.everything = list(ast.walk(ast.parse(source)))
            self.nodes = [n for n in self.everything if isinstance(n, ast.expr) and self.spans(n)]

    def spans(self, node: ast.expr | ast.stmt) -> bool:
        return node.lineno <= self.number <= (node.end_lineno or 0)

    def loops(self, kind: type = ast.AST) -> Iterator[tuple[str, ast.expr]]:
        """The variable and the source of each loop around the line."""
        loops: list[Any] = [n for n in self.everything if isinstance(n, ast.For) and self.spans(n)]
        loops += [loop for node in self.nodes for loop in getattr(node, "generators", ())]
        for loop in loops:
            if issubclass(type(loop), kind) and isinstance(loop.target, ast.Name):
                yield loop.target.id, loop.iter

    def scopes(self) -> Iterator[dict[str, Any]]:
        """Newer Pythons have dropped a comprehension's variable by now, so its items stand in."""
        loops = list(self.loops(ast.comprehension))
        scope = {**self.scope, **{name: UNKNOWN for name, _ in loops}}
        yield scope
        for name, source in loops:
            items = self.read(source, scope)
            if type(items) in (list, tuple, dict, self.stub.Text):
                yield from ({**scope, name: item} for item in itertools.islice(items, MAX_ITEMS))

    def accesses(self) -> Iterator[tuple[ast.expr, Any, Any, bool]]:
        """For each `owner[key]` and `owner.key`: the owner's node and value, the key, and a dot."""
        for scope in self.scopes():
            for node in self.nodes:
                if isinstance(node, ast.Attribute):
                    yield node.value, self.read(node.value, scope), node.attr, True
                elif isinstance(node, ast.Subscript):
                    key = self.read(node.slice, scope)
                    yield node.value, self.read(node.value, scope), key, False

    def read(self, node: ast.expr, scope: dict[str, Any]) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name):
            return scope.get(node.id, UNKNOWN)
        if isinstance(node, ast.Slice):
            return slice(None)
        with contextlib.suppress(LookupError, TypeError, ValueError):
            if isinstance(node, ast.Subscript) and type(self.read(node.value, scope)) in (
                dict,
                list,
            ):
                return self.read(node.value, scope)[self.read(node.slice, scope)]
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
                owner = self.read(node.func.value, scope)
                if node.func.attr == "json" and isinstance(owner, self.stub.Text):
                    return owner.json()
        return UNKNOWN
