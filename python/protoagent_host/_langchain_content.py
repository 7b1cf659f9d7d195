"""Images, audio and files, between LangChain's content blocks and MCP's."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, Union

Block = dict[str, Any]
Content = Union[str, list[Union[str, Block]]]

MEDIA_TYPES = ("image", "image_url", "audio", "file", "document")
DATA_URL = re.compile(r"data:([^;,]+)[^,]*;base64,(.*)", re.DOTALL)


def for_model(text: str, blocks: list[Block]) -> Content:
    """The text, with what a script displayed as LangChain's standard blocks."""
    if not blocks:
        return text
    content: list[str | Block] = [{"type": "text", "text": text}]
    for block in blocks:
        source = block.get("resource", block)
        # Audio too is a file, since LangChain turns a tool's content into text if it has any.
        kind = "image" if block["type"] == "image" else "file"
        data = source.get("data", source.get("blob"))
        content.append({"type": kind, "base64": data, "mime_type": source["mimeType"]})
    return content


def to_mcp(part: object) -> Block | None:
    """The MCP block for a part of a tool's result, if that holds an image, audio or a file."""
    if not isinstance(part, Mapping) or part.get("type") not in MEDIA_TYPES:
        return None
    mime_type, data = _media(part)
    if not isinstance(mime_type, str) or not isinstance(data, str):
        return None
    kind = mime_type.partition("/")[0]
    if kind in ("image", "audio"):
        return {"type": kind, "data": data, "mimeType": mime_type}
    resource = {"uri": "attachment:file", "mimeType": mime_type, "blob": data}
    return {"type": "resource", "resource": resource}


def _media(part: Mapping[str, Any]) -> tuple[object, object]:
    """The type and the base64 data, in each layout that LangChain passes to a model."""
    if "base64" in part:  # LangChain's own.
        return part.get("mime_type"), part["base64"]
    if part.get("source_type") == "base64":  # Its own before 1.0.
        return part.get("mime_type"), part.get("data")
    source = part.get("source")
    if isinstance(source, Mapping) and source.get("type") == "base64":  # Anthropic's.
        return source.get("media_type"), source.get("data")
    url = part.get("image_url", part)  # OpenAI's.
    if isinstance(url, Mapping):
        url = url.get("url")
    found = DATA_URL.fullmatch(url) if isinstance(url, str) else None
    return (found[1], found[2]) if found else (None, None)
