"""Turns what a script displays into MCP content blocks, which the host checks."""

from __future__ import annotations

import base64
import io
import mimetypes
import os
import re
import urllib.parse
from types import ModuleType
from typing import Any

from .figures import DISPLAYED
from .services import ask

# Any more wouldn't cross the bridge. The host has a lower limit, and says what it is.
MAX_BYTES = 16 << 20
BASE64_IMAGE = re.compile(r"data:image/\w+;base64,|(?=iVBORw0KGgo|/9j/)")
NOT_IN_PNG = ("CMYK", "F", "HSV", "LAB", "YCbCr")  # Modes of a PIL image.
FILE_NAME = re.compile(r"\S+\.(png|jpe?g|gif|webp|svg|pdf|csv|txt|html|xlsx)", re.IGNORECASE)


def show(thing: Any) -> None:
    if isinstance(thing, (str, dict, list, int, float)) and hasattr(thing, "blocks"):
        show_result(thing)
    elif is_block(thing):
        show_block(thing)
    elif isinstance(thing, (list, tuple)) and thing and all(map(is_more_than_text, thing)):
        for item in thing:
            show(item)
    elif isinstance(thing, ModuleType) and thing.__name__ == "matplotlib.pyplot":
        thing.show()
    elif (image := image_bytes(thing)) is not None:
        ask("display", block={"type": "image", "data": encode(image)})
    elif is_path(thing):
        show_file(os.fspath(thing))
    else:
        print(thing)


def show_result(result: Any) -> None:
    """Printing a tool's result shows all of it but its binary blocks."""
    if result != "":
        print(result)
    for block in filter(is_binary, result.blocks):
        ask("display", block=block)


def is_more_than_text(thing: object) -> bool:
    methods = ("_repr_png_", "savefig", "get_figure")
    return is_block(thing) or any(hasattr(type(thing), method) for method in methods)


def is_block(thing: object) -> bool:
    if not isinstance(thing, dict):
        return False
    return is_binary(thing) or text_of(thing) is not None or thing.get("type") == "resource_link"


def is_binary(block: dict[str, Any]) -> bool:
    if block.get("type") in ("image", "audio"):
        return "data" in block
    return block.get("type") == "resource" and "blob" in block.get("resource", ())


def text_of(block: dict[str, Any]) -> object:
    if block.get("type") == "resource" and isinstance(block.get("resource"), dict):
        return block["resource"].get("text")
    return block.get("text") if block.get("type") == "text" else None


def show_block(block: dict[str, Any]) -> None:
    """Text is printed, so that it counts as output."""
    if is_binary(block):
        ask("display", block=block)
    else:
        text = text_of(block)
        print(block if text is None else text)


def image_bytes(thing: Any) -> bytes | None:
    if isinstance(thing, (bytes, bytearray, memoryview)):
        return bytes(thing)
    if isinstance(thing, io.BytesIO):
        return thing.getvalue()
    if isinstance(thing, str):
        prefix = BASE64_IMAGE.match(thing)
        return base64.b64decode(thing[prefix.end() :]) if prefix else None

    # By the class, since a DataFrame has an attribute for each of its columns.
    kind = type(thing)
    if hasattr(kind, "_repr_png_"):  # IPython's protocol, which PIL and others speak.
        if getattr(thing, "mode", None) in NOT_IN_PNG:
            thing = thing.convert("RGB")
        png = thing._repr_png_()
        return png if isinstance(png, bytes) else None
    if hasattr(kind, "savefig"):
        content = io.BytesIO()
        thing.savefig(content, format="png", bbox_inches="tight")
        DISPLAYED.append(thing)
        return content.getvalue()
    if kind.__name__ == "ndarray" and thing.size and hasattr(thing.flat[0], "get_figure"):
        return image_bytes(thing.flat[0])  # A grid of axes.
    if hasattr(kind, "get_figure"):  # The axes that `DataFrame.plot` returns.
        return image_bytes(thing.get_figure())
    return None


def is_path(thing: object) -> bool:
    """A string counts if it names a file, or is plainly meant to."""
    if isinstance(thing, str):
        return os.path.isfile(thing) or bool(FILE_NAME.fullmatch(thing))
    return isinstance(thing, os.PathLike)


def show_file(path: str) -> None:
    with open(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    data = encode(content)
    kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
    if kind == "image/svg+xml":
        raise ValueError("a model can't see an SVG: save the image as a PNG")
    if kind.startswith("image/"):
        ask("display", block={"type": "image", "data": data})
    elif kind.startswith("audio/"):
        ask("display", block={"type": "audio", "data": data, "mimeType": kind})
    elif kind != "application/pdf" and (text := as_text(content)) is not None:
        print(text)
    else:
        uri = f"file:///{urllib.parse.quote(os.path.basename(path))}"
        resource = {"uri": uri, "mimeType": kind, "blob": data}
        ask("display", block={"type": "resource", "resource": resource})


def as_text(content: bytes) -> str | None:
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None


def encode(content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise ValueError("this is far too large to display: make it smaller")
    return base64.b64encode(content).decode()
