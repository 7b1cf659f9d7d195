"""The list of tools that an adapter gives its framework."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ._code_tools import CodeTools

if TYPE_CHECKING:
    from typing_extensions import Self


class CodeToolList(list[Any]):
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()
