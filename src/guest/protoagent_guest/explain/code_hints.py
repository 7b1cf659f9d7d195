"""Hints for mistakes in a script's text: its syntax, its imports and its names."""

from __future__ import annotations

import ast
import contextlib
import re

from ..source import SCRIPTS, STUB, parse
from .context import FailureContext
from .wording import did_you_mean, listing, nearest

JSON_WORDS = {"true": "True", "false": "False", "null": "None"}
COMMON_MODULES = {
    STUB,
    "asyncio",
    "base64",
    "collections",
    "csv",
    "hashlib",
    "itertools",
    "json",
    "math",
    "os",
    "re",
    "sys",
    "threading",
    "time",
}
MODULE_OF = {
    "Counter": "collections",
    "defaultdict": "collections",
    "timedelta": "datetime",
    "Path": "pathlib",
    "ThreadPoolExecutor": "concurrent.futures",
}
JAVASCRIPT = r"\s*(const|let|var) \w+ *=|\s*import \{"
GUESSED_TOOLS_MODULE = r"^protoagent|(^|_)(tools?|servers?|functions)$"


def not_a_script(failure: FailureContext) -> str | None:
    """The text is a function's body, Markdown or JavaScript."""
    if failure.match(SyntaxError, "'return' outside function"):
        return "a script has no return value: `print` the answer."
    error = failure.error
    if not isinstance(error, SyntaxError) or error.filename not in SCRIPTS:
        return None
    line = error.text or ""
    if line.lstrip().startswith("```"):
        return "send one block of Python, with no Markdown around it."
    if line.lstrip().startswith(("%", "!")):
        return "this isn't a notebook: leave out lines with `%` or `!`. Nothing can be installed."
    if re.match(JAVASCRIPT, line):
        return "this looks like JavaScript. Scripts are Python."
    return None


def bad_import(failure: FailureContext) -> str | None:
    if found := failure.match(ImportError, rf"cannot import name '(\w+)' from '{STUB}'"):
        return unknown_tool(failure, found[1])
    if found := failure.match(AttributeError, rf"'{STUB}' has no attribute '(\w+)'"):
        return unknown_tool(failure, found[1])
    if found := failure.match(ModuleNotFoundError, r"named '(\w+)(\.)?"):
        module, is_submodule = found.groups()
        if is_server(failure, module) or re.search(GUESSED_TOOLS_MODULE, module):
            return f"tools are plain functions of one module: `from {STUB} import NAME`."
        if module == "IPython":
            return "`display` needs no import here."
        if not is_submodule:
            return f"`{module}` isn't installed. Use the standard library, or a tool."
    return None


def undefined_name(failure: FailureContext) -> str | None:
    found = failure.match(NameError, r"^name '(\w+)' is not defined")
    if not found or not failure.raised_in_script:
        return None
    name = found[1]
    if any(defines(node, name) for node in failure.script_nodes):
        return None
    if script := earlier_script_that_defines(name):
        return f"{script} didn't get as far as setting it, or it has been deleted since."
    if name in JSON_WORDS:
        return f"Python spells it `{JSON_WORDS[name]}`."
    if name in MODULE_OF:
        return f"add `from {MODULE_OF[name]} import {name}`."
    if name == "datetime":
        return "import it: `datetime` is a module, and a class inside that module."

    nodes = failure.line_nodes
    has_dot = any(isinstance(node, ast.Attribute) and is_name(node.value, name) for node in nodes)
    is_called = any(isinstance(node, ast.Call) and is_name(node.func, name) for node in nodes)
    if has_dot and name in COMMON_MODULES:
        return f"add `import {name}`."
    if near := nearest(name, failure.scope):
        return did_you_mean(near)
    if is_called:
        return f"nothing defines it, and {unknown_tool(failure, name)}"
    if has_dot and is_server(failure, name):
        return f"tools are plain functions: write `{name}_NAME(...)`, not `{name}.NAME(...)`."
    if any(script.in_session for script in SCRIPTS.values()):
        return "nothing in this session's interpreter has set it."
    return "this script never sets it, and outside a session nothing is kept from an earlier one."


def earlier_script_that_defines(name: str) -> str | None:
    """The latest of the session's scripts with a statement at its top level that sets `name`."""
    *earlier, _current = SCRIPTS.values()
    for script in reversed(earlier):
        if name not in script.source:
            continue
        with contextlib.suppress(SyntaxError):
            for statement in parse(script.source).body:
                if any(defines(node, name) for node in (statement, *targets(statement))):
                    return script.name
    return None


def targets(statement: ast.stmt) -> list[ast.AST]:
    if not isinstance(statement, ast.Assign):
        return []
    return [node for target in statement.targets for node in ast.walk(target)]


def unknown_tool(failure: FailureContext, name: str) -> str:
    if near := nearest(name, failure.tools):
        return f"there is no tool `{name}`: {did_you_mean(near)}"
    return f"there is no tool `{name}`. The tools are: {listing(failure.tools) or 'none'}."


def is_server(failure: FailureContext, name: str) -> bool:
    """Whether some tool has this name as its prefix."""
    return any(tool.startswith(f"{name}_") for tool in failure.tools)


def is_name(node: ast.expr, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def defines(node: ast.AST, name: str) -> bool:
    if isinstance(node, ast.Name):
        return node.id == name and isinstance(node.ctx, ast.Store)
    return getattr(node, "name", None) == name
