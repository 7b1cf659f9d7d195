"""What the hints know of a failure: the error, its line, the values there, and the tools."""

from __future__ import annotations

import ast
import contextlib
import itertools
import json
import os
import re
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from ..source import SCRIPTS, STUB, parse
from .tracebacks import frame_files, script_frames

MAX_ITEMS = 200
UNKNOWN = object()
"""Stands for a value that can't be read without running some of the script again."""


class Loop(NamedTuple):
    """`for variable in iterable`, as a statement or in a comprehension."""

    variable: str
    iterable: ast.expr


class Access(NamedTuple):
    """`owner.key` or `owner[key]` on the failing line."""

    owner_node: ast.expr
    owner: Any
    key: Any
    is_attribute: bool


class FailureContext:
    """An error, the script's line where it arose, and the values that can be read there."""

    def __init__(self, error: BaseException, stub: ModuleType) -> None:
        self.error = error
        self.stub = stub
        self.tools = [name for name in stub.__all__ if type(getattr(stub, name)) is FunctionType]
        files = frame_files(error)
        self.innermost_file = files[-1] if files else ""

        # These stay empty if the script never started.
        self.line_number = 0
        self.scope: dict[str, Any] = {}
        self.script_nodes: list[ast.AST] = []
        self.line_nodes: list[ast.expr] = []
        if frames := script_frames(error):
            frame, self.line_number = frames[-1]
            self.scope = {**frame.f_globals, **frame.f_locals}
            source = SCRIPTS[frame.f_code.co_filename].source
            self.script_nodes = list(ast.walk(parse(source)))
            for node in self.script_nodes:
                if isinstance(node, ast.expr) and self.spans_line(node):
                    self.line_nodes.append(node)

    @property
    def raised_in_script(self) -> bool:
        """Whether the script's own line raised the error, and not a function that it called."""
        return self.innermost_file in SCRIPTS

    def match(self, kind: type | tuple[type, ...], pattern: str) -> re.Match[str] | None:
        """Searches the error's message, if the error is of this kind."""
        if not isinstance(self.error, kind):
            return None
        return re.search(pattern, str(self.error))

    def tool_facts(self, tool: str) -> dict[str, Any]:
        """The tool's `signature` and `result_fields`, which the host writes beside the stub."""
        folder = os.path.dirname(self.stub.__file__ or "")
        with open(os.path.join(folder, f"{STUB}.json"), encoding="utf-8") as file:
            facts: dict[str, Any] = json.load(file)[tool]
        return facts

    def is_tool_call(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Call):
            return False
        owner = node.func.value if isinstance(node.func, ast.Attribute) else node.func
        value = self.value_of(owner)
        if type(value) is FunctionType:
            return value.__module__ == self.stub.__name__
        return value is self.stub or value is self.stub.tools

    def spans_line(self, node: ast.expr | ast.stmt) -> bool:
        return node.lineno <= self.line_number <= (node.end_lineno or 0)

    def loops(self) -> Iterator[Loop]:
        """Each loop around the line that has a single variable."""
        for node in self.script_nodes:
            if not isinstance(node, ast.For) or not self.spans_line(node):
                continue
            if isinstance(node.target, ast.Name):
                yield Loop(node.target.id, node.iter)
        yield from self.comprehension_loops()

    def comprehension_loops(self) -> Iterator[Loop]:
        for node in self.line_nodes:
            for generator in getattr(node, "generators", ()):
                if isinstance(generator.target, ast.Name):
                    yield Loop(generator.target.id, generator.iter)

    def possible_scopes(self) -> Iterator[dict[str, Any]]:
        """The scope, and then the scope with each value that a comprehension's variable had.

        Newer Pythons have dropped that variable by now, so the failing item isn't known.
        """
        loops = list(self.comprehension_loops())
        scope = {**self.scope, **{loop.variable: UNKNOWN for loop in loops}}
        yield scope
        for loop in loops:
            items = self.read(loop.iterable, scope)
            if type(items) in (list, tuple, dict, self.stub.Text):
                for item in itertools.islice(items, MAX_ITEMS):
                    yield {**scope, loop.variable: item}

    def accesses(self) -> Iterator[Access]:
        for scope in self.possible_scopes():
            for node in self.line_nodes:
                if isinstance(node, ast.Attribute):
                    owner = self.read(node.value, scope)
                    yield Access(node.value, owner, node.attr, is_attribute=True)
                elif isinstance(node, ast.Subscript):
                    owner = self.read(node.value, scope)
                    key = self.read(node.slice, scope)
                    yield Access(node.value, owner, key, is_attribute=False)

    def value_of(self, node: ast.expr) -> Any:
        """The expression's value on the failing line, or `UNKNOWN`."""
        return self.read(node, self.scope)

    def read(self, node: ast.expr, scope: dict[str, Any]) -> Any:
        """Evaluates only what can have no effect: names, items of plain data, and `.json()`."""
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name):
            return scope.get(node.id, UNKNOWN)
        if isinstance(node, ast.Slice):
            return slice(None)
        with contextlib.suppress(LookupError, TypeError, ValueError):
            if isinstance(node, ast.Subscript):
                owner = self.read(node.value, scope)
                if type(owner) in (dict, list):
                    return owner[self.read(node.slice, scope)]
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
                owner = self.read(node.func.value, scope)
                if node.func.attr == "json" and isinstance(owner, self.stub.Text):
                    return owner.json()
        return UNKNOWN
