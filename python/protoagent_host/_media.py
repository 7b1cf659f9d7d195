"""Images and files in a framework's results, as MCP content blocks, and the other way round."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, Callable

from . import _images
from ._tool import Schema

Block = _images.Block

DATA_URL = re.compile(r"data:([^;,]+)[^,]*;base64,(.*)", re.DOTALL)
HINT = "Images and files come in the result's `.blocks`. `display` the result to see them."


def data_block(base64: str, mime_type: str, name: str) -> Block:
    kind = mime_type.partition("/")[0]
    if kind in ("image", "audio"):
        return {"type": kind, "data": base64, "mimeType": mime_type}
    resource = {"uri": f"attachment:{name}", "blob": base64, "mimeType": mime_type}
    return {"type": "resource", "resource": resource}


def link_block(uri: str) -> Block:
    """For what the provider would have fetched. The host fetches nothing."""
    return {"type": "resource_link", "uri": uri, "name": uri}


def text_block(text: str) -> Block:
    return {"type": "text", "text": text}


def read_block(block: Mapping[str, Any]) -> tuple[str, str]:
    """The base64 and the media type of something that a script displayed."""
    source = block.get("resource", block)
    return source.get("data", source.get("blob")), source["mimeType"]


def take_blocks(value: Any, to_block: Callable[[Any], Block | None], blocks: list[Block]) -> Any:
    """Moves the media in lists and dicts to `blocks`, and leaves text in the place of each."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    is_opaque = _images.is_opaque_class(type(value))
    if (block := _images.opaque_block(value) if is_opaque else to_block(value)) is not None:
        if block["type"] == "text":
            return block["text"]
        blocks.append(block)
        return block.get("uri") or f"[{read_block(block)[1]} in .blocks[{len(blocks) - 1}]]"
    if type(value) is dict:
        return {key: take_blocks(item, to_block, blocks) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(take_blocks(item, to_block, blocks) for item in value)
    return value


def mentions(schema: Schema | None, *titles: str) -> bool:
    """Whether a schema that pydantic made holds one of these classes."""
    text = json.dumps(schema)
    return any(f'"title": "{title}"' in text for title in titles)
