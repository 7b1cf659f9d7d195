"""The list of tools that an adapter gives its framework."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ._closable import Closable
from ._code_tools import CodeTools


class CodeToolList(list[Any], Closable):
    """What `code_tools` returns: a list of a framework's tools that can also close its host."""

    def __init__(self, tools: Iterable[Any], code_tools: CodeTools) -> None:
        super().__init__(tools)
        self._code_tools = code_tools

    def close(self) -> None:
        """Shuts the host down. That also happens when the tools are collected, and at exit."""
        self._code_tools.close()

    async def aclose(self) -> None:
        """`close`, without blocking the loop."""
        await self._code_tools.aclose()
