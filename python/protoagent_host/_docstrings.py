"""Moves a docstring's words on each parameter into the schema."""

from __future__ import annotations

import inspect

from docstring_parser import DocstringParam, ParseError, parse
from docstring_parser.common import DocstringExample

from ._tool import Schema


def apply(docstring: str | None, parameters: Schema) -> str:
    """Describes each parameter that has no description yet, and returns the rest of the text."""
    text = inspect.cleandoc(docstring or "")
    try:
        parsed = parse(text)
    except ParseError:
        return text
    if not parsed.params:
        return text
    properties = parameters.get("properties", {})
    paragraphs = [(parsed.description or "").strip()]
    for part in parsed.meta:
        if isinstance(part, DocstringParam):
            schema = properties.get(part.arg_name)
            if isinstance(schema, dict) and part.description:
                schema.setdefault("description", part.description)
            continue
        lead = part.snippet if isinstance(part, DocstringExample) else None
        if part.args[0] == "raises":
            lead = getattr(part, "type_name", None)
        if words := " ".join(filter(None, [lead, part.description])):
            paragraphs.append(f"{part.args[0].capitalize()}: {words}")
    return "\n\n".join(filter(None, paragraphs))
