"""One hint that says how to fix a script that failed.

A wrong hint is worse than none, so each rule checks what it can against the script's real values.
"""

from __future__ import annotations

import ast
import difflib
import errno
import itertools
import os
import re
import traceback
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any

from _protoagent_scene import SCRIPT, Scene, causes, script_frames
from _protoagent_types import declared_fields, signature

MAX_NAMES = 30
JSON_WORDS = {"true": "True", "false": "False", "null": "None"}
MODULES = "asyncio|base64|collections|csv|hashlib|itertools|json|math|os|re|sys|threading|time"
HOMES = {
    "Counter": "collections",
    "defaultdict": "collections",
    "timedelta": "datetime",
    "Path": "pathlib",
    "ThreadPoolExecutor": "concurrent.futures",
}


def listing(names: Iterable[str]) -> str:
    shown = [name[:60] for name in names]
    rest = f" and {len(shown) - MAX_NAMES} more" if len(shown) > MAX_NAMES else ""
    return ", ".join(shown[:MAX_NAMES]) + rest


def nearest(word: str, names: Iterable[str]) -> list[str]:
    """The names that `word` may stand for: respelt, without a prefix, or with a small slip."""

    def plain(name: str) -> str:
        return re.sub(r"[\W_]", "", name).lower()

    wanted, known = plain(word), {name: plain(name) for name in names if name != word}
    found = [name for name, text in known.items() if sorted(text) == sorted(wanted)]
    found = found or [name for name in known if name.endswith(f"_{word}")]
    close = [] if found else difflib.get_close_matches(wanted, known.values(), 1, 0.85)
    return (found or [name for name, text in known.items() if text in close])[:3]


def did_you_mean(names: Iterable[str]) -> str:
    return f"did you mean {' or '.join(f'`{name}`' for name in names)}?"


def shape(value: object, depth: int = 2) -> str:
    if isinstance(value, dict):
        return f"a dict with the keys {listing(map(repr, value))}" if value else "an empty dict"
    if isinstance(value, list) and value and depth:
        return f"a list of {len(value)}, whose first item is {shape(value[0], depth - 1)}"
    if value is None or value == []:
        return repr(value)
    return f"of type {type(value).__name__}"


def is_refused(attempt: Any) -> bool:
    try:
        attempt()
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


class Failure:
    def __init__(self, error: BaseException, source: str, stub: ModuleType) -> None:
        self.error, self.source, self.stub = error, source, stub
        self.tools = [name for name in stub.__all__ if type(getattr(stub, name)) is FunctionType]
        self.scene = Scene(error, source, stub)
        self.files = [f.f_code.co_filename for f, _ in traceback.walk_tb(error.__traceback__)]

    def match(self, kind: type | tuple[type, ...], pattern: str) -> re.Match[str] | None:
        return re.search(pattern, str(self.error)) if isinstance(self.error, kind) else None

    def hint(self) -> str | None:
        if isinstance(self.error, self.stub.ToolError):
            return None  # The host has said what it knows.
        rules = [self.syntax, self.imports, self.names, self.arguments, self.awaiting, self.parsing]
        rules += [self.text, self.values] if self.files[-1:] == [SCRIPT] else []
        return next(filter(None, (rule() for rule in [*rules, self.surroundings])), None)

    def is_tool(self, node: ast.expr) -> bool:
        owner = node.value if isinstance(node, ast.Attribute) else node
        value = self.scene.read(owner, self.scene.scope)
        is_ours = type(value) is FunctionType and value.__module__ == self.stub.__name__
        return is_ours or value is self.stub or value is self.stub.tools

    def unknown_tool(self, name: str) -> str:
        if near := nearest(name, self.tools):
            return f"there is no tool `{name}`: {did_you_mean(near)}"
        return f"there is no tool `{name}`. The tools are: {listing(self.tools) or 'none'}."

    def syntax(self) -> str | None:
        if self.match(SyntaxError, "'return' outside function"):
            return "a script has no return value: `print` the answer."
        if isinstance(self.error, SyntaxError) and self.error.filename == SCRIPT:
            if (self.error.text or "").lstrip().startswith("```"):
                return "send one block of Python, with no Markdown around it."
            if re.match(r"\s*(const|let|var) \w+ *=|\s*import \{", self.error.text or ""):
                return "this looks like JavaScript. Scripts are Python."
        return None

    def imports(self) -> str | None:
        module = self.stub.__name__
        found = self.match(ImportError, f"cannot import name '(\\w+)' from '{module}'")
        if found := found or self.match(AttributeError, f"'{module}' has no attribute '(\\w+)'"):
            return self.unknown_tool(found[1])
        if found := self.match(ModuleNotFoundError, r"named '(\w+)([.'])"):
            is_server = any(tool.startswith(found[1] + "_") for tool in self.tools)
            if is_server or re.search(r"^protoagent|(^|_)(tools?|servers?|functions)$", found[1]):
                return f"tools are plain functions of one module: `from {module} import NAME`."
            if found[2] == "'":
                return f"`{found[1]}` isn't installed. Use the standard library, or a tool."
        return None

    def names(self) -> str | None:
        found = self.match(NameError, r"^name '(\w+)' is not defined")
        if not found or self.files[-1] != SCRIPT:
            return None
        name, everything = found[1], self.scene.everything
        stored = (n.id for n in everything if isinstance(n, ast.Name) and type(n.ctx) is ast.Store)
        defined = {*stored, *(getattr(node, "name", None) for node in everything)}
        if name in defined:
            return None
        if name in JSON_WORDS:
            return f"Python spells it `{JSON_WORDS[name]}`."
        if name in HOMES:
            return f"add `from {HOMES[name]} import {name}`."
        if name == "datetime":
            return "import it: `datetime` is a module, and a class inside that module."
        used = {ast.unparse(n.value) for n in self.scene.nodes if isinstance(n, ast.Attribute)}
        if name in used and re.fullmatch(f"{MODULES}|{self.stub.__name__}", name):
            return f"add `import {name}`."
        if near := nearest(name, self.scene.scope):
            return did_you_mean(near)
        if any(isinstance(n, ast.Call) and ast.unparse(n.func) == name for n in self.scene.nodes):
            return f"nothing defines it, and {self.unknown_tool(name)}"
        if name in used and any(tool.startswith(name + "_") for tool in self.tools):
            return f"tools are plain functions: write `{name}_NAME(...)`, not `{name}.NAME(...)`."
        return "this script never sets it, and nothing is kept from an earlier one."

    def arguments(self) -> str | None:
        uses_tools = any(
            self.scene.scope.get(getattr(n, "id", "")) is self.stub.tools for n in self.scene.nodes
        )
        misuse = r"^\S*(<lambda>|__call__)\(\) takes|^'_Tools' object|^'function' object has no"
        if uses_tools and self.match((TypeError, AttributeError), misuse):
            return (
                'write `tools.NAME(key=value)` or `tools("NAME", key=value)`, with keywords only.'
            )
        found = self.match(TypeError, r"^(?:protoagent_tools\.)?(\w+)\(\) (got|missing|takes)")
        if not found or found[1] not in self.tools:
            return None
        function = getattr(self.stub, found[1])
        if self.scene.scope.get(found[1], function) is not function:
            return None
        advice = "check the arguments."
        if found[2] == "takes":
            advice = "pass optional arguments by keyword."
        elif keyword := self.match(TypeError, "unexpected keyword argument '(.+?)'"):
            near = nearest(keyword[1], function.__annotations__.keys() - {"return"})
            advice = did_you_mean(sorted(near)) if near else advice
        return f"{advice}\n{signature(self.stub, found[1])}"

    def awaiting(self) -> str | None:
        if self.match(RuntimeError, "cannot be called from a running event loop"):
            return "this code is already in an event loop: use `await` instead of `asyncio.run`."
        in_asyncio = "asyncio" in self.files[-1]
        wanted = (
            "awaitable is required|coroutine was expected|unhashable" if in_asyncio else "await"
        )
        if not self.match((TypeError, ValueError), wanted):
            return None
        calls = self.scene.everything if in_asyncio else self.scene.nodes
        if self.match(TypeError, r"\b(Text|dict|list)\b") or any(
            isinstance(node, ast.Call) and self.is_tool(node.func) for node in calls
        ):
            return (
                "tools and `.json()` are synchronous, so use their results without `await`. To "
                "overlap calls, use `asyncio.to_thread(tool, ...)` or threads."
            )
        return None

    def parsing(self) -> str | None:
        parsed = "JSON object must be str.*not (dict|list)|'(dict|list)' .* attribute 'json'"
        if self.match((TypeError, AttributeError), parsed):
            return f"this value is already parsed: use it as it is.{self.result_fields()}"
        if self.match(AttributeError, "'str' object has no attribute 'json'"):
            return "only a tool's own result has `.json()`. For other strings, use `json.loads`."
        if self.match(TypeError, "'method' object is not") and any(
            dot and key == "json" for _, _, key, dot in self.scene.accesses()
        ):
            return "`json` is a method: write `.json()`."
        if type(self.error).__name__ != "JSONDecodeError":
            return None
        text = getattr(self.error, "doc", "")
        if self.match(ValueError, "^Extra data") and len(getattr(text, "blocks", ())) > 1:
            return "this result has several blocks: parse the `['text']` of each of its `.blocks`."
        return f"this text isn't one JSON value. It starts: {str(text)[:120]!r}"

    def result_fields(self) -> str:
        """The declared fields of the one tool that the failing line, or else the script, calls."""
        for nodes in self.scene.nodes, self.scene.everything:
            calls = (node.func for node in nodes if isinstance(node, ast.Call))
            called = {ast.unparse(function).rpartition(".")[2] for function in calls}
            if tools := called.intersection(self.tools):
                return declared_fields(self.stub, tools.pop()) if len(tools) == 1 else ""
        return ""

    def text(self) -> str | None:
        attribute = self.match(AttributeError, r"^'(?:Text|str)' object has no attribute '(\w+)'")
        if not attribute and not self.match(TypeError, "^string indices must be"):
            return None
        for node, owner, key, dot in self.scene.accesses():
            if not (dot and key == attribute[1] if attribute else not dot and isinstance(key, str)):
                continue
            name = ast.unparse(node)
            if isinstance(owner, self.stub.Text):
                try:
                    return f"`{name}` is text (a str). Its `.json()` is {shape(owner.json())}."
                except ValueError:
                    return f"`{name}` is plain text (a str), not JSON. It starts: {owner[:120]!r}"
            for source in (source for variable, source in self.scene.loops() if variable == name):
                items, spelt = self.scene.read(source, self.scene.scope), ast.unparse(source)
                if isinstance(items, dict):
                    return f"a loop over a dict gives its keys. `{spelt}` is {shape(items)}."
                if isinstance(items, self.stub.Text) or self.calls_text_tool(source):
                    return (
                        f"a loop over text gives characters. If it is JSON, use `{spelt}.json()`."
                    )
            if isinstance(owner, str) and (not dot or hasattr(dict, key)):
                return f"`{name}` is the string {owner[:120]!r}."
            if self.calls_text_tool(node):
                return "this tool's result is text (a str). If it is JSON, call `.json()` first."
        return None

    def calls_text_tool(self, node: ast.expr) -> bool:
        if not isinstance(node, ast.Call) or not self.is_tool(node.func):
            return False
        name = node.func.attr if isinstance(node.func, ast.Attribute) else ast.unparse(node.func)
        function = getattr(self.stub, name, None) or self.scene.scope.get(name)
        return bool(getattr(function, "__annotations__", {}).get("return", "").startswith("Text"))

    def values(self) -> str | None:
        attribute = self.match(AttributeError, r"^'(dict|list|NoneType)' .* attribute '(\w+)'")
        is_guess = False
        for node, owner, key, dot in self.scene.accesses():
            if attribute:
                fits = dot and key == attribute[2] and type(owner).__name__ == attribute[1]
                is_guess |= dot and key == attribute[2] and attribute[1] != "NoneType"
            elif dot:
                continue
            elif isinstance(key, slice):
                fits = (
                    isinstance(owner, dict)
                    and self.match((KeyError, TypeError), "slice") is not None
                )
                is_guess |= self.match((KeyError, TypeError), "slice") is not None
            elif type(self.error) is KeyError and self.error.args == (key,):
                fits, is_guess = isinstance(owner, dict) and key not in owner, True
            elif self.match(TypeError, "^list indices must be") and isinstance(key, str):
                fits, is_guess = isinstance(owner, list), True
            else:
                fits = (
                    owner is None and self.match(TypeError, "^'NoneType' .* subscript") is not None
                )
            if not fits:
                continue
            name = ast.unparse(node)
            if dot and isinstance(owner, dict) and key in owner:
                return f"`{name}` is a plain dict: write `{name}[{key!r}]`."
            is_word = isinstance(owner, dict) and isinstance(key, str)
            near = (
                nearest(key, (known for known in owner if isinstance(known, str)))
                if is_word
                else []
            )
            guess = did_you_mean(f"[{known!r}]" for known in near) + " " if near else ""
            return f"{guess}`{name}` is {shape(owner)}."
        if is_guess and any(
            isinstance(n, ast.Call) and self.is_tool(n.func) for n in self.scene.nodes
        ):
            fields = self.result_fields() or " Print this one to see its shape."
            return f"results are plain dicts and lists.{fields}"
        return None

    def surroundings(self) -> str | None:
        if isinstance(self.error, EOFError) and self.files[-1] == SCRIPT:
            return "nobody can answer a script: put the values in its text."
        if isinstance(self.error, KeyError) and re.search(r"\bos(\.py|>)$", self.files[-1]):
            return "a script doesn't get the host's variables. Tools need no credentials from it."
        # A library may have wrapped the cause. One that the script caught is another matter.
        wrapped = itertools.takewhile(lambda cause: not script_frames(cause), causes(self.error))
        return next(filter(None, map(self.denial, [self.error, *wrapped])), None)

    def denial(self, error: BaseException) -> str | None:
        """Blames the sandbox only after seeing that it is there."""
        import socket

        def use(tool: str) -> str:
            return f"Use a tool instead{f', such as `{tool}`' if tool in self.tools else ''}."

        code, path = getattr(error, "errno", None), getattr(error, "filename", None)
        is_confined = is_refused(lambda: os.listdir("/"))
        files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
        in_socket = any(file.endswith("socket.py") for file in files)
        if in_socket and isinstance(error, OSError) and is_refused(lambda: socket.socket().close()):
            return f"the sandbox gives a script no network. {use('fetch_url')}"
        if any(file.endswith("subprocess.py") for file in files) and code == errno.ENOENT:
            return None
        if code == errno.ENOENT and isinstance(path, str) and not os.path.isabs(path):
            return (
                f"a script starts in an empty scratch folder, not a workspace. {use('read_file')}"
            )
        if is_confined and any("multiprocessing" in file for file in files):
            return "process pools don't work in the sandbox. Use `ThreadPoolExecutor`."
        if is_confined and code == errno.EACCES:
            return f"the sandbox doesn't give a script that path. {use('')}"
        if is_confined and code == errno.EPERM:
            return f"the sandbox doesn't let a script do that. {use('')}"
        is_spent = isinstance(error, MemoryError) or str(error) == "can't start new thread"
        if is_confined and (is_spent or code == errno.EFBIG):
            return "the sandbox limits memory, file size and threads. Work in smaller parts."
        return None
