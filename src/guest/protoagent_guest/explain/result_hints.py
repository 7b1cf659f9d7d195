"""Hints for mistakes about a tool's result: whether it is text or data, and what it holds."""

from __future__ import annotations

import ast
from typing import Any

from .context import Access, FailureContext
from .wording import did_you_mean, nearest, shape

MAX_FIELDS_CHARS = 600
MAX_QUOTED_CHARS = 120
TYPES_BY_NAME: dict[str, type] = {"dict": dict, "list": list, "NoneType": type(None)}
ALREADY_PARSED = "JSON object must be str.*not (dict|list)|'(dict|list)' .* attribute 'json'"


def bad_parsing(failure: FailureContext) -> str | None:
    """JSON was parsed twice, or in the wrong way, or from text that isn't JSON."""
    if failure.match((TypeError, AttributeError), ALREADY_PARSED):
        hint = "this value is already parsed: use it as it is."
        fields = declared_fields(failure)
        return f"{hint} {fields}" if fields else hint
    if failure.match(AttributeError, "'str' object has no attribute 'json'"):
        return "only a tool's own result has `.json()`. For other strings, use `json.loads`."
    if failure.match(TypeError, "'method' object is not"):
        for access in failure.accesses():
            if access.is_attribute and access.key == "json":
                return "`json` is a method: write `.json()`."

    # By name, since other JSON libraries have a class like the standard one.
    if type(failure.error).__name__ != "JSONDecodeError":
        return None
    text = getattr(failure.error, "doc", "")
    if failure.match(ValueError, "^Extra data") and len(getattr(text, "blocks", ())) > 1:
        return "this result has several blocks: parse the `['text']` of each of its `.blocks`."
    if failure.match(ValueError, "The text is not JSON or a Python literal"):
        return "this text isn't plain data, so work on it as a str."  # `.json()` has quoted it.
    if isinstance(text, failure.stub.Text) and has_data(text):
        return "this text isn't JSON, but the result's own `.json()` gives its data."
    return f"this text isn't one JSON value. It starts: {quote(text)}"


def has_data(text: Any) -> bool:
    try:
        text.json()
    except ValueError:
        return False
    return True


def text_used_as_data(failure: FailureContext) -> str | None:
    """A string was given a key, or an attribute that strings lack."""
    if not failure.raised_in_script:
        return None
    if found := failure.match(AttributeError, r"^'(?:Text|str)' object has no attribute '(\w+)'"):
        suspects = (a for a in failure.accesses() if a.is_attribute and a.key == found[1])
    elif failure.match(TypeError, "^string indices must be"):
        suspects = (a for a in failure.accesses() if not a.is_attribute and isinstance(a.key, str))
    else:
        return None
    for access in suspects:
        if hint := describe_text(failure, access):
            return hint
    return None


def describe_text(failure: FailureContext, access: Access) -> str | None:
    """Says what the owner is, or where it came from, if it is text."""
    name = ast.unparse(access.owner_node)
    owner = access.owner
    if isinstance(owner, failure.stub.Text):
        try:
            return f"`{name}` is text (a str). Its `.json()` is {shape(owner.json())}."
        except ValueError:
            return f"`{name}` is plain text (a str), not JSON. It starts: {quote(owner)}"

    for loop in failure.loops():
        if loop.variable != name:
            continue
        items = failure.value_of(loop.iterable)
        written = ast.unparse(loop.iterable)
        if isinstance(items, dict):
            return f"a loop over a dict gives its keys. `{written}` is {shape(items)}."
        if isinstance(items, failure.stub.Text) or calls_text_tool(failure, loop.iterable):
            return f"a loop over text gives characters. If it is JSON, use `{written}.json()`."

    is_used_as_dict = not access.is_attribute or hasattr(dict, access.key)
    if isinstance(owner, str) and is_used_as_dict:
        return f"`{name}` is the string {quote(owner)}."
    if calls_text_tool(failure, access.owner_node):
        return "this tool's result is text (a str). If it is JSON, call `.json()` first."
    return None


def calls_text_tool(failure: FailureContext, node: ast.expr) -> bool:
    if not isinstance(node, ast.Call) or not failure.is_tool_call(node):
        return False
    name = called_name(node)
    function = getattr(failure.stub, name, None) or failure.scope.get(name)
    tool = getattr(function, "__name__", "")
    return tool in failure.tools and ") -> Text" in failure.tool_facts(tool)["signature"]


def wrong_shape(failure: FailureContext) -> str | None:
    """A dict, a list or `None` was read as if it were something else, or had another key."""
    if not failure.raised_in_script:
        return None
    is_about_data = False
    for access in failure.accesses():
        kind = blamed_type(failure, access)
        if kind is None:
            continue
        if is_at_fault(failure, access, kind):
            return describe_data(access)
        if kind in (dict, list):
            is_about_data = True

    # The value can't be read again if it came straight from a call.
    if is_about_data and any(failure.is_tool_call(node) for node in failure.line_nodes):
        advice = declared_fields(failure) or "Print this one to see its shape."
        return f"results are plain dicts and lists. {advice}"
    return None


def blamed_type(failure: FailureContext, access: Access) -> type | None:
    """The type that the owner must have if this access raised the error, or `None` if it can't."""
    if found := failure.match(AttributeError, r"^'(dict|list|NoneType)' .* attribute '(\w+)'"):
        if access.is_attribute and access.key == found[2]:
            return TYPES_BY_NAME[found[1]]
        return None
    if access.is_attribute:
        return None
    if isinstance(access.key, slice):
        # A `KeyError` from Python 3.12, where slices became hashable.
        return dict if failure.match((KeyError, TypeError), "slice") else None
    if type(failure.error) is KeyError and failure.error.args == (access.key,):
        return dict
    if failure.match(TypeError, "^list indices must be") and isinstance(access.key, str):
        return list
    if failure.match(TypeError, "^'NoneType' .* subscript"):
        return type(None)
    return None


def is_at_fault(failure: FailureContext, access: Access, kind: type) -> bool:
    if access.is_attribute:
        return type(access.owner) is kind
    if not isinstance(access.owner, kind):
        return False
    if isinstance(failure.error, KeyError) and isinstance(access.owner, dict):
        return access.key not in access.owner
    return True


def describe_data(access: Access) -> str:
    name = ast.unparse(access.owner_node)
    owner = access.owner
    description = f"`{name}` is {shape(owner)}."
    if not isinstance(owner, dict) or not isinstance(access.key, str):
        return description
    if access.is_attribute and access.key in owner:
        return f"`{name}` is a plain dict: write `{name}[{access.key!r}]`."
    if near := nearest(access.key, [key for key in owner if isinstance(key, str)]):
        suggestion = did_you_mean(f"[{key!r}]" for key in near)
        return f"{suggestion} {description}"
    return description


def declared_fields(failure: FailureContext) -> str | None:
    """A sentence with the result's fields, if the line, or else the script, calls just one tool."""
    for nodes in (failure.line_nodes, failure.script_nodes):
        called = {called_name(node) for node in nodes if isinstance(node, ast.Call)}
        tools = called.intersection(failure.tools)
        if len(tools) > 1:
            return None
        if tools:
            tool = tools.pop()
            fields = failure.tool_facts(tool)["result_fields"]
            return f"`{tool}` returns the dict {fields[:MAX_FIELDS_CHARS]}." if fields else None
    return None


def called_name(call: ast.Call) -> str:
    """`name`, for both `name(...)` and `owner.name(...)`."""
    if isinstance(call.func, ast.Attribute):
        return call.func.attr
    return ast.unparse(call.func)


def quote(text: object) -> str:
    return repr(str(text)[:MAX_QUOTED_CHARS])
