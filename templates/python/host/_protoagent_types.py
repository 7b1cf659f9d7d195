"""What the stub's source says of a tool's types, which are gone at run time."""

from __future__ import annotations

import ast
import re
from types import ModuleType


def statements(stub: ModuleType) -> list[ast.stmt]:
    with open(stub.__file__ or "", encoding="utf-8") as file:
        return ast.parse(file.read()).body


def signature(stub: ModuleType, tool: str) -> str:
    """As the prompt writes it, with the values of enums spelt out."""
    body = statements(stub)
    aliases = {
        ast.unparse(node.target): ast.unparse(node.value)
        for block in body
        if isinstance(block, ast.If)
        for node in block.body
        if isinstance(node, ast.AnnAssign) and node.value
    }

    def spell(parameter: ast.arg, mark: str = "") -> str:
        text = ast.unparse(parameter.annotation or ast.Constant(...))
        text = re.sub(r"'[^']*'|\w+", lambda word: aliases.get(word[0], word[0]), text)
        return f"{parameter.arg}{mark}: {text.removesuffix(' | None') if mark else text}"

    given = next(f for f in body if isinstance(f, ast.FunctionDef) and f.name == tool).args
    parts = [*map(spell, given.args), *(spell(optional, "?") for optional in given.kwonlyargs)]
    parts += [f"**{spell(given.kwarg)}"] if given.kwarg else []
    return f"Signature: {tool}({', '.join(parts)[:1400]})"


def declared_fields(stub: ModuleType, tool: str) -> str:
    """A sentence with the fields of the tool's result, if it has any."""
    name = getattr(stub, tool).__annotations__["return"]
    for block in (block for block in statements(stub) if isinstance(block, ast.If)):
        for node in block.body:
            if isinstance(node, ast.ClassDef) and node.name == name:
                fields = (ast.unparse(key) for key in node.body if isinstance(key, ast.AnnAssign))
                return f" `{tool}` returns the dict {{{', '.join(fields)[:600]}}}."
    return ""
