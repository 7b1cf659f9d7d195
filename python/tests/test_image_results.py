"""An image that a function returns reaches the script as a block, which it can display."""

import base64
import io
from dataclasses import dataclass

import pytest
from agents import ToolOutputImage
from mcp.server.mcpserver import Image as McpImage
from mcp.types import ImageContent
from PIL import Image
from pydantic_ai import BinaryContent


def png():
    file = io.BytesIO()
    Image.new("RGB", (3, 2), "red").save(file, "PNG")
    return file.getvalue()


ENCODED = base64.b64encode(png()).decode()


def sizes(blocks):
    assert {(block["type"], block["mimeType"]) for block in blocks} == {("image", "image/png")}
    return [Image.open(io.BytesIO(base64.b64decode(block["data"]))).size for block in blocks]


@pytest.mark.parametrize(
    "image",
    [
        Image.new("CMYK", (3, 2)),
        Image.open(io.BytesIO(png())),
        McpImage(data=png(), format="png"),
        ImageContent(type="image", data=ENCODED, mimeType="image/png"),
        BinaryContent(png(), media_type="image/png"),
        ToolOutputImage(image_url=f"data:image/png;base64,{ENCODED}"),
    ],
    ids=lambda image: type(image).__name__,
)
def test_a_script_can_display_it(host_of, caplog, image):
    def typed() -> type(image):
        return image

    async def among_others():
        return ["A chart:", image]

    host = host_of(typed, among_others)
    for name in "typed", "among_others":
        outcome = host.run(f"display({name}())")
        assert outcome.ok, outcome.stderr
        assert sizes(outcome.blocks) == [(3, 2)]
    assert "untyped" not in caplog.text


def test_its_place_says_which_block_it_is(host_of):
    @dataclass
    class Page:
        picture: Image.Image
        source: bytes

    def pages() -> list[Page]:
        return [Page(Image.new("L", (width, 1)), b"\xff") for width in (1, 2)]

    result = host_of(pages).call("pages")
    assert result[1]["picture"] == "[an image, in .blocks[1] of the result]"
    assert sizes(result.blocks) == [(1, 1), (2, 1)]
