"""Images, audio and files, between LangChain's content blocks and MCP's."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, Union

from . import _media
from ._media import Block

Content = Union[str, list[Union[str, Block]]]

MEDIA_TYPES = ("image", "image_url", "audio", "file", "document")


def for_model(text: str, blocks: list[Block]) -> Content:
    """The text, with what a script displayed as LangChain's standard blocks."""
    if not blocks:
        return text
    content: list[str | Block] = [{"type": "text", "text": text}]
    for block in blocks:
        data, mime_type = _media.read_block(block)
        # Audio too is a file, since LangChain turns a tool's content into text if it has any.
        kind = "image" if block["type"] == "image" else "file"
        content.append({"type": kind, "base64": data, "mime_type": mime_type})
    return content


def split_media(result: Any) -> tuple[list[Block], Any]:
    """The MCP blocks of a tool's result, if it has media, and the result without them."""
    if block := _to_mcp(result):
        return [block], result
    if not isinstance(result, list) or not any(map(_to_mcp, result)):
        return [], result
    blocks = []
    rest = []
    for part in result:
        if block := _to_mcp(part):
            blocks.append(block)
            continue
        rest.append(part)
        is_text_block = isinstance(part, Mapping) and part.get("type") == "text"
        text = part.get("text") if is_text_block else part
        blocks.append(_media.text_block(text if isinstance(text, str) else json.dumps(part)))
    return blocks, rest


def _to_mcp(part: object) -> Block | None:
    """The MCP block for a part of a tool's result, if that holds an image, audio or a file."""
    if not isinstance(part, Mapping) or part.get("type") not in MEDIA_TYPES:
        return None
    mime_type, data = _type_and_data(part)
    if not isinstance(mime_type, str) or not isinstance(data, str):
        return None
    return _media.data_block(data, mime_type, "file")


def _type_and_data(part: Mapping[str, Any]) -> tuple[object, object]:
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
    found = _media.DATA_URL.fullmatch(url) if isinstance(url, str) else None
    return (found[1], found[2]) if found else (None, None)
