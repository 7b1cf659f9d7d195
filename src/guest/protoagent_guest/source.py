"""Reads a script's text as a model sends it."""

from __future__ import annotations

from .flags import PYCF_ONLY_AST

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ast

STUB = "protoagent_tools"
"""The name of the module that holds the tools."""

FENCES = ("```", "~~~")


class Script:
    """A script that the host has sent. `name` is the file name of its code."""

    def __init__(
        self, name: str, source: str, in_session: bool = False, wants_value: bool = False
    ) -> None:
        self.name = name
        self.source = source
        self.in_session = in_session
        self.wants_value = wants_value


SCRIPTS: dict[str, Script] = {}
"""Every script that this interpreter has run, by name, oldest first."""


def parse(source: str, name: str = "<script>") -> ast.Module:
    tree: ast.Module = compile(source, name, "exec", PYCF_ONLY_AST, dont_inherit=True)
    return tree


def runnable(source: str) -> str:
    """The source without a Markdown fence or a common indent, if Python refuses it with them.

    Each line keeps its number.
    """
    has_indent = source.lstrip("\r\n").startswith((" ", "\t"))
    has_fence = any(fence in source for fence in FENCES)
    if not has_indent and not has_fence:
        return source
    try:
        parse(source)
    except SyntaxError:
        import textwrap

        lines = source.replace("\r\n", "\n").split("\n")
        return textwrap.dedent("\n".join(without_fence(lines)))
    return source


def refused_line(lines: list[str]) -> int:
    """The index of the line that Python refuses, or the number of lines if it accepts them."""
    try:
        parse("\n".join(lines))
    except SyntaxError as error:
        return (error.lineno or 1) - 1
    return len(lines)


def without_fence(lines: list[str]) -> list[str]:
    """The lines inside a Markdown fence, or all of them if there is none."""
    fences = [index for index, line in enumerate(lines) if line.lstrip().startswith(FENCES)]
    if not fences:
        return lines
    opening = fences[0]
    # Only as far as the fence: Python reports a stray quote in later prose before anything else.
    refused = refused_line(lines[: opening + 1])

    is_last_line = not "".join(lines[opening + 1 :]).strip()
    if fences == [refused] and is_last_line:  # A closing fence that nothing opened.
        return lines[:opening]

    # Prose may stand before a fence. After code, a fence belongs to one of its strings.
    follows_code = any(line.strip()[:1] not in ("", "#") for line in lines[:refused])
    follows_quotes = any('"""' in line or "'''" in line for line in lines[:opening])
    if follows_code or follows_quotes:
        return lines

    closing = fences[-1] if len(fences) > 1 else len(lines)
    inside = "\n".join(lines[opening + 1 : closing])
    inside = inside.rstrip().removesuffix("```")
    return [""] * (opening + 1) + inside.split("\n")
