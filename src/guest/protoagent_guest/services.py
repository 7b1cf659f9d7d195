"""What a script can ask of the host besides tools.

A request travels as a call does, under a name that no tool can have. So it needs the run's token.
"""

from __future__ import annotations

import sys

from .source import STUB

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any


def ask(service: str, **arguments: Any) -> Any:
    """Raises `ToolError` if the host refuses."""
    return sys.modules[STUB]._send(f"\0{service}", arguments)


def display(*things: object) -> None:
    """Shows the model an image or another block.

    It takes a tool's result or one of its blocks, a path, bytes, a figure or a PIL image. Text, and
    anything else, is printed.
    """
    from .blocks import show

    for thing in things:
        show(thing)


def read_output(id: str) -> str:
    """The whole of an earlier script's output, by the id in the notice of its cut."""
    return str(ask("read_output", id=id))


def search_tools(query: str, limit: int = 5) -> str:
    """The signatures of the functions that best match `query`."""
    return str(ask("search_tools", query=query, limit=limit))


def describe_tools(names: str | Iterable[str], *more: str) -> str:
    """The full description of each function named."""
    given = [names] if isinstance(names, str) or callable(names) else list(names)
    spelt = [getattr(name, "__name__", name) for name in (*given, *more)]
    return str(ask("describe_tools", names=spelt))
