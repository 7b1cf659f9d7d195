"""Contexts, values and images, in a real agent of the OpenAI Agents SDK."""

import asyncio
import base64
import datetime
import enum
import json
import uuid
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Literal, Optional

import pytest
from agent_support import PNG, code
from agents import (
    FunctionTool,
    RunConfig,
    RunContextWrapper,
    Runner,
    ToolOutputImage,
    ToolOutputText,
    function_tool,
)
from agents.tool_context import ToolContext
from openai_agents_support import Chat, talk, whose
from protoagent_host import HostError
from protoagent_host.openai_agents import code_tools
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

PNG_URL = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"


def test_tools_get_the_context_and_a_call_id_of_their_own(agent_of):
    def ids(ctx: ToolContext[str]) -> list[str]:
        return [f"{ctx.agent.name}.{ctx.tool_name}", ctx.tool_call_id]

    chat = talk(agent_of([whose, ids]), code("a, b = ids(), ids()\nprint(whose(1), a[0], a != b)"))
    assert chat.replies == ["ann1 assistant.ids True"]
    assert list(chat.offers[0]) == ["execute_code"]


def test_the_context_is_neither_shown_nor_settable(agent_of):
    chat = talk(agent_of([whose]), code("whose(n=1, ctx={'context': 'bob'})"))
    assert "whose(n: int) ->" in chat.description
    assert "Error" in chat.replies[0] and "bob1" not in chat.replies[0]


def test_a_context_that_the_sdk_takes_for_an_argument_is_refused():
    def orders(ctx: Optional[RunContextWrapper[str]] = None) -> str:
        return ctx.context

    with pytest.raises(HostError, match="the context `ctx` of `orders`"):
        code_tools([orders])


def test_a_streamed_run(agent_of):
    chat = Chat(code("whose(1)"))

    async def stream():
        config = RunConfig(model=chat.model)
        run = Runner.run_streamed(agent_of([whose]), "go", context="ann", run_config=config)
        return [event async for event in run.stream_events()]

    assert asyncio.run(stream()) and chat.replies == ["ann1"]


class Priority(enum.Enum):
    LOW = "low"
    HIGH = "high"


class Address(BaseModel):
    city: str
    postal_code: str = Field("none", alias="postalCode")


class Customer(BaseModel):
    id: uuid.UUID
    address: Address


@dataclass
class Invoice:
    total: Decimal
    due: datetime.date


class Row(TypedDict):
    price: float


def test_realistic_tools(agent_of):
    @function_tool
    def find_customer(ctx: RunContextWrapper[str], id: uuid.UUID) -> Customer:
        """Finds a customer.

        Args:
            id: From the CRM.
        """
        return Customer(id=id, address=Address(city=ctx.context, postalCode="0150"))

    @function_tool
    async def invoice(day: datetime.date, total: Decimal = Decimal("9.90")) -> Invoice:
        return Invoice(total, day + datetime.timedelta(days=30))

    @function_tool
    def move(address: Annotated[Address, "Where to."]) -> str:
        return f"{address.city} {address.postal_code}"

    @function_tool
    def triage(priority: Priority, team: Literal["a", "b"] = "a") -> Priority:
        assert priority is Priority.HIGH
        return Priority.LOW

    @function_tool
    def page(size: Annotated[int, Field(ge=1, le=50)] = 20, after: Optional[str] = None) -> list:
        return [size, after]

    @function_tool(name_override="sum-prices")
    def total(rows: list[Row]) -> float:
        return sum(row["price"] for row in rows)

    @function_tool(strict_mode=False)
    def tag(labels: dict[str, str]):
        return {"type": "text", "text": "data", **labels}

    def forget() -> None:
        pass

    class Counter:
        async def __call__(self, step: int = 3) -> int:
            return step

    async def invoke(ctx, arguments):
        return json.loads(arguments)["a"] * 2

    schema = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}
    double = FunctionTool("double", "Doubles.", schema, invoke)
    count = function_tool(Counter(), name_override="count")
    tools = [find_customer, invoice, move, triage, page, total, tag, forget, double, count]
    script = code("""
        import datetime, uuid, pandas
        print(find_customer(uuid.UUID(int=1))["address"])
        print(invoice(datetime.date(2024, 1, 2)))
        print(move({"city": "Rome"}), triage("high"), page(), page(size=5, after="x"))
        print(sum_prices(pandas.DataFrame({"price": [1.5, 2]})), tag({"a": "b"}), forget())
        print(double(4), count() + 1)
    """)
    chat = talk(agent_of(tools, detail="full"), script, user="Oslo")
    assert chat.replies[0].splitlines() == [
        "{'city': 'Oslo', 'postalCode': '0150'}",
        "{'total': '9.90', 'due': '2024-02-01'}",
        "Rome none low [20, None] [5, 'x']",
        "3.5 {'type': 'text', 'text': 'data', 'a': 'b'} None",
        "8 4",
    ]
    for shown in "-> {id: str<uuid>", "due: str<date>}", "-> int", "From the CRM.":
        assert shown in chat.description


def test_bytes_and_tables_cross_as_themselves(agent_of):
    import pandas

    @function_tool
    def store(ctx: RunContextWrapper[str], parts: list[bytes], day: datetime.date) -> list:
        return [ctx.context, [list(part) for part in parts], day.day]

    def load() -> bytes:
        return b"\xff\x00"

    def sales() -> pandas.DataFrame:
        return pandas.DataFrame({"n": [1, 2]})

    script = code("print(store([load(), b'\\xfe', b'abcd'], '2024-01-02'), sales())")
    assert talk(agent_of([store, load, sales]), script).replies == [
        "['ann', [[255, 0], [254], [97, 98, 99, 100]], 2] [{'n': 1}, {'n': 2}]"
    ]


def test_images_reach_the_script_and_the_model(agent_of):
    def screenshot() -> ToolOutputImage:
        return ToolOutputImage(image_url=PNG_URL)

    def report():
        link = {"type": "image", "image_url": "https://example.invalid/a.png"}
        return [ToolOutputText(text="Chart"), {"type": "image", "image_url": PNG_URL}, link]

    script = code("""
        result = report()
        print(result[0], [block["type"] for block in result.blocks])
        display(screenshot())
    """)
    text, image = talk(agent_of([screenshot, report]), script).replies[0]
    assert text["text"].startswith("Chart ['image', 'resource_link']")
    assert image == {"type": "input_image", "image_url": PNG_URL}
