"""Turns a script's exception into a short traceback and one hint that says how to fix it."""

from __future__ import annotations

import ast
import difflib
import errno
import importlib.util
import re
import traceback
from collections.abc import Iterable, Iterator
from types import FrameType, FunctionType, ModuleType
from typing import Any

SCRIPT = "script.py"
MAX_FRAMES = 6
MAX_NAMES = 30
USE_A_TOOL = "Use a tool instead."
UNKNOWN = object()


def explain(error: BaseException, source: str, stub: ModuleType) -> str:
    lines = source.split("\n")
    chain = list(causes(error))
    parts = [describe(link, lines) for link in reversed(chain[:2])]
    text = "While handling that:\n".join(parts)
    try:
        advice = Failure(error, source, stub).hint()
    except Exception:
        advice = None  # The traceback matters more than a hint.
    return f"{text}Hint: {advice}\n" if advice else text


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error and those behind it that the script had a part in, latest first."""
    seen: list[BaseException] = []
    while error is not None and error not in seen:
        if not seen or script_frames(error):
            yield error
        seen.append(error)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def script_frames(error: BaseException) -> list[tuple[FrameType, int]]:
    frames = traceback.walk_tb(error.__traceback__)
    return [(frame, line) for frame, line in frames if frame.f_code.co_filename == SCRIPT]


def describe(error: BaseException, lines: list[str]) -> str:
    frames = script_frames(error)
    text = "Traceback (most recent call last):\n" if frames else ""
    for index, (frame, number) in enumerate(frames):
        if index == 1 and len(frames) > MAX_FRAMES:
            text += f"  ... {len(frames) - MAX_FRAMES} more frames\n"
        if index == 0 or index > len(frames) - MAX_FRAMES:
            text += f'  File "{SCRIPT}", line {number}, in {frame.f_code.co_name}\n'
            text += "".join(f"    {line.strip()[:200]}\n" for line in lines[number - 1 : number])
    summary = "".join(traceback.format_exception_only(type(error), error))
    for member in getattr(error, "exceptions", ())[:3]:
        summary += describe(member, lines)
    return text + re.sub(r"^protoagent_tools\.| \(\S*protoagent_tools\.py\)", "", summary)


def listing(names: Iterable[object]) -> str:
    shown = [str(name)[:60] for name in names]
    rest = f" and {len(shown) - MAX_NAMES} more" if len(shown) > MAX_NAMES else ""
    return (", ".join(shown[:MAX_NAMES]) or "none") + rest


def nearest(word: str, names: Iterable[str]) -> str | None:
    def plain(name: str) -> str:
        return re.sub(r"[\W_]", "", name).lower()

    by_plain = {plain(name): name for name in names}
    close = difflib.get_close_matches(plain(word), by_plain, 1, 0.75)
    # Models often leave a server's prefix off.
    close += [name for name in by_plain if len(word) > 3 and name.endswith(plain(word))]
    return by_plain[close[0]] if close else None


def shape(value: object) -> str:
    if isinstance(value, dict):
        return f"a dict with the keys {listing(map(repr, value))}"
    if isinstance(value, list):
        first = f", the first of them {shape(value[0])}" if value else ""
        return f"a list of {len(value)} items{first}"
    return "None" if value is None else f"of type {type(value).__name__}"


class Failure:
    def __init__(self, error: BaseException, source: str, stub: ModuleType) -> None:
        self.error, self.message, self.source, self.stub = error, str(error), source, stub
        self.tools = [name for name in stub.__all__ if type(getattr(stub, name)) is FunctionType]

    def match(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self.message)

    def hint(self) -> str | None:
        rules = (self.names, self.arguments, self.text, self.values, self.awaiting, self.sandbox)
        return next(filter(None, (rule() for rule in rules)), None)

    def unknown_tool(self, name: str) -> str:
        near = nearest(name, self.tools)
        if near:
            return f"there is no tool `{name}`. Did you mean `{near}`?"
        return f"there is no tool `{name}`. The tools are: {listing(self.tools)}."

    def names(self) -> str | None:
        module = self.stub.__name__
        if found := self.match(f"cannot import name '(\\w+)' from '{module}'"):
            return self.unknown_tool(found[1])
        if found := self.match(f"module '{module}' has no attribute '(\\w+)'"):
            return self.unknown_tool(found[1])
        if isinstance(self.error, ModuleNotFoundError):
            missing = (self.error.name or "").split(".")[0]
            if re.search("tool|mcp|server|function", missing) or any(
                tool.startswith(missing + "_") for tool in self.tools
            ):
                return f"tools are plain functions of one module: `from {module} import NAME`."
            return f"`{missing}` isn't installed. Use the standard library, or a tool."
        if isinstance(self.error, NameError) and (found := self.match("name '(\\w+)'")):
            name = found[1]
            if spelling := {"true": "True", "false": "False", "null": "None"}.get(name):
                return f"Python spells it `{spelling}`."
            if importlib.util.find_spec(name):
                return f"add `import {name}`."
            if nearest(name, self.tools) or re.search(rf"\b{name}\(", self.source):
                return self.unknown_tool(name)
            return "each script starts afresh: nothing is kept from an earlier one."
        if isinstance(self.error, SyntaxError) and self.match("'return' outside function"):
            return "a script has no return value: `print` the answer."
        return None

    def arguments(self) -> str | None:
        found = self.match(r"^(\w+)\(\) (got|missing|takes)")
        if not isinstance(self.error, TypeError) or not found or found[1] not in self.tools:
            return None
        with open(self.stub.__file__ or "", encoding="utf-8") as file:
            body = ast.parse(file.read()).body
        function = next(f for f in body if isinstance(f, ast.FunctionDef) and f.name == found[1])
        parameters = re.sub(r"=_\w+", "=...", ast.unparse(function.args))
        signature = f"signature is {function.name}({parameters})"
        names = [parameter.arg for parameter in function.args.args + function.args.kwonlyargs]
        keyword = self.match("unexpected keyword argument '(.+?)'")
        if keyword and (near := nearest(keyword[1], names)):
            return f"did you mean `{near}`? The {signature}"
        return (
            f"pass arguments by keyword. The {signature}"
            if found[2] == "takes"
            else f"the {signature}"
        )

    def text(self) -> str | None:
        if type(self.error).__name__ == "JSONDecodeError":
            start = getattr(self.error, "doc", "")[:120]
            return f"this text isn't JSON, so use it as a string. It starts: {start!r}"
        if self.match("JSON object must be str|'(dict|list)' object has no attribute 'json'"):
            return "this result is already parsed: use it as it is."
        as_dict = "'(Text|str)' object has no attribute '(get|items|keys|values|content|text|data)'"
        if self.match(f"string indices must be integers|{as_dict}"):
            owners = [owner for owner, _ in self.accesses() if isinstance(owner, str)]
            if owners and not any(isinstance(owner, self.stub.Text) for owner in owners):
                return (
                    f"that value is the string {owners[0][:60]!r}. A loop over a dict gives its "
                    "keys, and one over a text result its characters: call `.json()` on text first."
                )
            return "this result is text (a str). If it holds JSON, call `.json()` on it first."
        return None

    def values(self) -> str | None:
        found = self.match(r"'(dict|list)' object has no attribute '(\w+)'")
        for owner, key in self.accesses():
            is_missing = isinstance(self.error, KeyError) and self.error.args[:1] == (key,)
            if is_missing and isinstance(owner, dict) and key not in owner:
                near = nearest(str(key), map(str, owner))
                return (
                    f"did you mean {near!r}? It is {shape(owner)}."
                    if near
                    else f"it is {shape(owner)}."
                )
            if found and key == found[2] and type(owner).__name__ == found[1]:
                if isinstance(owner, dict) and key in owner:
                    return f"results are plain dicts: write `[{key!r}]`, not `.{key}`."
                return f"that value is {shape(owner)}."
            is_indexed_by_name = self.match("list indices must be") and isinstance(key, str)
            if is_indexed_by_name and isinstance(owner, list):
                return f"that value is {shape(owner)}."
        if found or self.match("list indices must be") or type(self.error) is KeyError:
            return (
                "results are plain dicts and lists. Print one to see its shape before you index it."
            )
        return None

    def awaiting(self) -> str | None:
        pattern = "be used in 'await'|can't be awaited|awaitable is required|coroutine was expected"
        if self.match(pattern) or (self.match("unhashable") and "gather(" in self.source):
            return (
                "tools are plain functions, so call them without `await`. To overlap calls, use "
                "threads or `asyncio.to_thread(tool, ...)`."
            )
        if self.match("cannot be called from a running event loop"):
            return "a script with a top-level `await` is already in a loop: `await` this too."
        return None

    def sandbox(self) -> str | None:
        error: BaseException | None = self.error
        for _ in range(8):
            code = getattr(error, "errno", None)
            if type(error).__name__ == "gaierror" or code == errno.EPERM:
                return f"the sandbox gives a script no network and no other process. {USE_A_TOOL}"
            if code == errno.EACCES:
                return f"the sandbox keeps a script to its own scratch folder. {USE_A_TOOL}"
            if code == errno.ENOENT:
                return f"a script starts in an empty scratch folder, not a workspace. {USE_A_TOOL}"
            if code in (errno.EFBIG, errno.EAGAIN) or isinstance(error, MemoryError):
                return "the sandbox limits memory, file size and processes. Work in smaller parts."
            error = error and (error.__cause__ or error.__context__)
        if isinstance(self.error, EOFError) and "input(" in self.source:
            return "nobody can answer a script: put the values in its text."
        return None

    def accesses(self) -> Iterator[tuple[Any, Any]]:
        """Each `owner[key]` and `owner.key` on the failing line that can be read with no effect."""
        frames = script_frames(self.error)
        if not frames:
            return
        frame, number = frames[-1]
        scope = {**frame.f_globals, **frame.f_locals}
        on_line = [
            node
            for node in ast.walk(ast.parse(self.source))
            if isinstance(node, ast.expr) and node.lineno <= number <= (node.end_lineno or 0)
        ]
        # From Python 3.12 a comprehension's variables are gone by now; its first item stands in.
        for loop in (loop for node in on_line for loop in getattr(node, "generators", ())):
            items = self.read(loop.iter, scope)
            if isinstance(loop.target, ast.Name) and isinstance(items, (list, dict)) and items:
                scope.setdefault(loop.target.id, next(iter(items)))
        for node in on_line:
            if isinstance(node, (ast.Subscript, ast.Attribute)):
                owner = self.read(node.value, scope)
                key = node.attr if isinstance(node, ast.Attribute) else self.read(node.slice, scope)
                if owner is not UNKNOWN and key is not UNKNOWN:
                    yield owner, key

    def read(self, node: ast.expr, scope: dict[str, Any]) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name):
            return scope.get(node.id, UNKNOWN)
        try:
            if isinstance(node, ast.Subscript):
                owner = self.read(node.value, scope)
                return (
                    owner[self.read(node.slice, scope)] if type(owner) in (dict, list) else UNKNOWN
                )
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
                owner = self.read(node.func.value, scope)
                is_parsing = node.func.attr == "json" and isinstance(owner, self.stub.Text)
                return owner.json() if is_parsing else UNKNOWN
        except (LookupError, TypeError, ValueError):
            pass
        return UNKNOWN
