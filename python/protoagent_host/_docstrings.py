"""Moves a docstring's words on each parameter into the schema."""

from __future__ import annotations

import inspect

from docstring_parser import DocstringMeta, DocstringParam, ParseError, parse
from docstring_parser.common import DocstringExample

from ._tool import Schema


def move_into_schema(docstring: str | None, parameters: Schema) -> str:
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
    for section in parsed.meta:
        if isinstance(section, DocstringParam):
            schema = properties.get(section.arg_name)
            if isinstance(schema, dict) and section.description:
                schema.setdefault("description", section.description)
        else:
            paragraphs.append(_paragraph(section))
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


def _paragraph(section: DocstringMeta) -> str:
    """A section such as "Returns: its code.", or nothing if it has no words."""
    heading = section.args[0]
    subject = None
    if heading == "raises":
        subject = getattr(section, "type_name", None)
    elif isinstance(section, DocstringExample):
        subject = section.snippet
    words = " ".join(part for part in (subject, section.description) if part)
    return f"{heading.capitalize()}: {words}" if words else ""
