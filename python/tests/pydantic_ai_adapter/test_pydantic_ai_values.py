"""Contexts, values and images, in a real pydantic-ai agent."""

import datetime
import enum
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Literal, Optional
from uuid import UUID

from agent_support import PNG, caught, code
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field
from pydantic_ai import (
    BinaryContent,
    BinaryImage,
    ImageUrl,
    RunContext,
    Tool,
    ToolReturn,
)
from pydantic_ai_support import talk, whose


def test_tools_get_the_context_and_a_call_id_of_their_own(agent_of):
    def ids(ctx: RunContext[str]) -> list[str]:
        return [ctx.tool_name, ctx.tool_call_id]

    script = code("a, b = ids(), ids()\nprint(whose(1), a[0], a[1] != b[1])")
    chat = talk(agent_of([whose, ids]), script, deps="ann")
    assert chat.replies == ["ann1 ids True"]
    assert list(chat.offers[0]) == ["execute_code"]


def test_the_context_is_neither_shown_nor_settable(agent_of):
    script = code("whose(n=1, ctx={'deps': 'bob'})")
    chat = talk(agent_of([whose]), script, deps="ann")
    assert "whose(n: int) ->" in chat.description
    assert chat.returns[0].outcome == "failed"
    assert "ctx" in chat.replies[0] and "bob1" not in chat.replies[0]


class Priority(enum.Enum):
    LOW = "low"
    HIGH = "high"


class Address(BaseModel):
    city: str
    postal_code: str = Field("none", alias="postalCode")


class Customer(BaseModel):
    id: UUID
    address: Address


@dataclass
class Invoice:
    total: Decimal
    due: datetime.date


class Span(BaseModel):
    model_config = ConfigDict(strict=True)
    start: datetime.date
    days: int


def test_realistic_tools(agent_of):
    def find_customer(ctx: RunContext[str], id: UUID) -> Customer:
        """Finds a customer.

        Args:
            id: From the CRM.
        """
        return Customer(id=id, address=Address(city=ctx.deps, postalCode="0150"))

    async def invoice(day: datetime.date, total: Decimal = Decimal("9.90")) -> Invoice:
        return Invoice(total, day + datetime.timedelta(days=30))

    def move(address: Address) -> str:
        return f"{address.city} {address.postal_code}"

    def triage(priority: Priority, team: Literal["a", "b"] = "a") -> Priority:
        assert priority is Priority.HIGH
        return Priority.LOW

    def page(size: Annotated[int, Field(ge=1, le=50)] = 20, after: Optional[str] = None) -> list:
        return [size, after]

    def end_of(span: Span, note: str) -> datetime.date:
        return span.start + datetime.timedelta(span.days)

    def total(rows: list[dict[str, float]]) -> float:
        return sum(row["price"] for row in rows)

    def tag(**labels: str) -> dict[str, str]:
        return labels

    def forget() -> None:
        pass

    class Store:
        async def count(self, ctx: RunContext[str]) -> ToolReturn[int]:
            return ToolReturn(3)

    schema = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}
    double = Tool.from_schema(lambda a: a * 2, "double", "Doubles.", schema)
    tools = [find_customer, invoice, move, triage, page, end_of, total, tag, forget, double]
    script = code("""
        import datetime, uuid, pandas
        print(find_customer(uuid.UUID(int=1))["address"])
        print(invoice(datetime.date(2024, 1, 2)))
        print(move(city="Rome"), triage("high"), page(), page(size=5, after="x"))
        print(end_of({"start": datetime.date(2024, 1, 2), "days": 1}, ""))
        print(total(pandas.DataFrame({"price": [1.5, 2]})), tag(a="b"), forget())
        print(double(4), count() + 1)
    """)
    chat = talk(agent_of([*tools, Store().count], detail="full"), script, deps="Oslo")
    assert chat.replies[0].splitlines() == [
        "{'city': 'Oslo', 'postalCode': '0150'}",
        "{'total': '9.90', 'due': '2024-02-01'}",
        "Rome none low [20, None] [5, 'x']",
        "2024-01-03",
        "3.5 {'a': 'b'} None",
        "8 4",
    ]
    for shown in "-> {id: str<uuid>", "due: str<date>}", "count() -> int", "From the CRM.":
        assert shown in chat.description


def test_bytes_and_tables_cross_as_themselves(agent_of):
    import pandas

    class Upload(BaseModel):
        parts: list[bytes]
        day: datetime.date = Field(strict=True)

    def store(data: bytes, upload: Upload, encoded: Base64Bytes) -> list:
        return [list(data), list(upload.parts[0]), upload.day.day, list(encoded)]

    def nested(upload: Upload) -> list:
        return list(upload.parts[0])

    def load() -> bytes:
        return b"\xff\x00"

    def sales():
        return pandas.DataFrame({"n": [1, 2]})

    script = code("""
        print(store(load(), {"parts": [b"\\xfe"], "day": "2024-01-02"}, b"\\xfd"))
        print(nested(parts=[b"test"], day="2024-01-02"), sales())
    """)
    assert talk(agent_of([store, nested, load, sales]), script).replies[0].splitlines() == [
        "[[255, 0], [254], 2, [253]]",
        "[116, 101, 115, 116] [{'n': 1}, {'n': 2}]",
    ]


def test_a_model_that_would_not_decode_its_base64_is_refused(agent_of):
    class Blob(BaseModel):
        model_config = ConfigDict(ser_json_bytes="base64")
        data: bytes

    class Sound(Blob):
        model_config = ConfigDict(val_json_bytes="base64")

    def lopsided(blob: Blob) -> int:
        return len(blob.data)

    def sound(blob: Sound) -> int:
        return len(blob.data)

    chat = talk(agent_of([lopsided, sound]), caught("sound(b'ab')", "lopsided(b'ab')"))
    assert chat.replies[0].startswith("2\nToolArgumentError lopsided: `Blob.data` would get base64")


def test_a_tool_made_from_a_schema_gets_the_text_that_it_expects(agent_of):
    schema = {"type": "object", "properties": {"a": {"type": "string", "format": "binary"}}}
    echo = Tool.from_schema(lambda a: repr(a), "echo", "", schema)
    assert talk(agent_of([echo]), code("echo(a='test')")).replies == ["'test'"]


def test_images_reach_the_script_and_the_model(agent_of):
    def screenshot() -> BinaryImage:
        return BinaryImage(PNG, media_type="image/png")

    def report() -> ToolReturn:
        chart = BinaryContent(PNG, media_type="image/png")
        content = ["The chart:", chart, ImageUrl("https://example.invalid/a.png")]
        return ToolReturn({"n": 1}, content=content, metadata={"cost": 2})

    script = code("""
        result = report()
        print(result["n"], [block["type"] for block in result.blocks])
        display(screenshot())
    """)
    chat = talk(agent_of([screenshot, report]), script)
    text, image = chat.replies[0]
    assert text.startswith("1 ['text', 'image', 'resource_link']")
    assert isinstance(image, BinaryImage) and image.data == PNG
    assert list(chat.returns[0].metadata.values()) == [{"cost": 2}]


def test_an_image_of_another_library_is_a_block_too(agent_of):
    from PIL import Image

    def draw():
        return {"chart": Image.new("RGB", (2, 2))}

    _, image = talk(agent_of([draw]), code("display(draw())")).replies[0]
    assert image.data.startswith(b"\x89PNG")
