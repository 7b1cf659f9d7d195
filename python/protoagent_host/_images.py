"""Finds the images in a tool's result, and makes MCP content blocks of them."""

from __future__ import annotations

import base64
import io
import re
from typing import Any

from ._loaded import is_instance, loaded

Block = dict[str, Any]

# Classes that pydantic can't write. The last three are MCP servers' helpers.
OPAQUE = [
    ("PIL.Image", "Image"),
    ("mcp.server.mcpserver", "Image"),
    ("mcp.server.fastmcp", "Image"),
    ("fastmcp.utilities.types", "Image"),
]
# The modes that PNG can hold.
PNG_MODES = ("1", "L", "LA", "I;16", "P", "RGB", "RGBA")
DATA_URL = re.compile(r"data:(image/[^;,]+);base64,(.*)", re.DOTALL)


def is_opaque_class(kind: object) -> bool:
    classes = tuple(filter(None, (loaded(*name) for name in OPAQUE)))
    return isinstance(kind, type) and any(base in classes for base in kind.__mro__)


def opaque_block(image: Any) -> Block:
    """The block for an image that has no JSON form."""
    if not is_instance(image, "PIL.Image", "Image"):
        return _mcp_block(image.to_image_content())
    if image.mode not in PNG_MODES:
        image = image.convert("RGBA" if image.mode[-1] in "Aa" else "RGB")
    file = io.BytesIO()
    image.save(file, "PNG")
    return _block("image/png", base64.b64encode(file.getvalue()).decode())


def described_blocks(result: object) -> list[Block]:
    """The blocks for images that have a JSON form, where the result is one or directly holds it."""
    if isinstance(result, dict):
        candidates = list(result.values())
    else:
        candidates = list(result) if isinstance(result, (list, tuple)) else [result]
    # Each is a model or a dataclass, and a long list of plain data shouldn't be slowed.
    objects = [each for each in candidates if type(each).__module__ != "builtins"]
    return [block for each in objects if (block := _described_block(each))]


def _described_block(value: Any) -> Block | None:
    if is_instance(value, "pydantic_ai.messages", "BinaryContent") and value.is_image:
        return _block(value.media_type, base64.b64encode(value.data).decode())
    if is_instance(value, "agents.tool", "ToolOutputImage"):
        found = DATA_URL.fullmatch(value.image_url or "")
        return _block(found[1], found[2]) if found else None
    if any(is_instance(value, module, "ImageContent") for module in ("mcp.types", "mcp_types")):
        return _mcp_block(value)
    return None


def _mcp_block(content: Any) -> Block:
    return dict(content.model_dump(mode="json", by_alias=True, exclude_none=True))


def _block(mime_type: str, data: str) -> Block:
    return {"type": "image", "data": data, "mimeType": mime_type}
