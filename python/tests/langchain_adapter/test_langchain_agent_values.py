"""Contexts, values and images, in a real LangChain agent."""

import asyncio
import base64
import datetime
import threading
from typing import Annotated

import pandas as pd
import pytest
from langchain.tools import ToolRuntime
from langchain_agent_support import User, whose
from langchain_core.tools import StructuredTool, tool
from langchain_support import PNG, Chat, attempt, script
from protoagent_host.langchain import code_tools
from pydantic import AfterValidator, BaseModel
from support import TIMEOUT, finish
from test_rejected_calls import even


def test_tools_get_the_context_and_a_script_cannot_set_it(chat_with, pay, paid):
    chat = chat_with(pay, whose)
    assert chat.run("print(whose(), pay(5))", context=User("ada")) == "ada paid"
    forged = attempt("tools.pay(cents=1, runtime={'context': {'name': 'bo'}})")
    assert chat.run(forged, context=User("ada")).startswith("ToolArgumentError")
    assert paid == [("ada", 5)]
    assert "runtime" not in chat.model.offered[0].description


def test_two_users_at_once_keep_their_own_contexts():
    both = threading.Barrier(2, timeout=TIMEOUT)

    def meet(runtime: ToolRuntime[User]) -> str:
        """Waits for the other user."""
        both.wait()
        return runtime.context.name

    async def ask(tools, name):
        chat = Chat("invoke", tools, context_schema=User)
        return await asyncio.to_thread(chat.run, "print(meet())", thread=name, context=User(name))

    async def main():
        async with code_tools([meet]) as tools:
            return await asyncio.gather(ask(tools, "ada"), ask(tools, "bo"))

    assert asyncio.run(main()) == ["ada", "bo"]


IMAGES = {
    "LangChain": {"type": "image", "base64": PNG, "mime_type": "image/png"},
    "old": {"type": "image", "source_type": "base64", "data": PNG, "mime_type": "image/png"},
    "OpenAI": {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}},
    "Anthropic": {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": PNG},
    },
}


CAPTION = {"type": "text", "text": "A dot."}


def returning(value, **options):
    return tool("shot", description="Gives a fixed value.", **options)(lambda: value)


def test_an_image_reaches_the_script_and_then_the_model(chat_with):
    chat = chat_with(returning([CAPTION, IMAGES["LangChain"]]))
    (answer,) = chat.turn(script("picture = shot()\ndisplay(picture)"))
    text, image = answer.content_blocks
    assert "A dot." in text["text"]
    assert image == IMAGES["LangChain"]


@pytest.mark.parametrize("layout", IMAGES)
def test_each_layout_of_an_image_becomes_a_block(layout):
    shot = returning(
        ([CAPTION, IMAGES[layout]], "artifact"), response_format="content_and_artifact"
    )
    with code_tools([shot]) as (execute_code,):
        text = execute_code.invoke("picture = shot()\nprint(picture, picture.blocks[1])")
    block = {"type": "image", "data": PNG, "mimeType": "image/png"}
    assert text.splitlines()[0] == f"{[CAPTION]} {block}"


def test_a_registered_tool_keeps_its_whole_result_beside_the_blocks(host_of):
    result = host_of(returning([CAPTION, IMAGES["OpenAI"]])).call("shot")
    assert result == [CAPTION, IMAGES["OpenAI"]] and result.blocks[1]["data"] == PNG


def test_a_file_crosses_both_ways_and_a_link_stays_data(chat_with):
    data = base64.b64encode(b"%PDF-1.4 \xff").decode()
    file = {"type": "file", "base64": data, "mime_type": "application/pdf"}
    link = {"type": "image", "url": "https://example.com/a.png"}
    (answer,) = chat_with(returning([link, file])).turn(
        script("r = shot()\ndisplay(r)\nr[0]['url']")
    )
    assert answer.content[1:] == [file] and link["url"] in answer.text


def test_bytes_dates_and_tables_cross(chat_with):
    @tool
    def flip(data: bytes, day: datetime.date) -> bytes:
        """Reverses bytes, and adds the day."""
        return data[::-1] + bytes([day.day])

    @tool
    def double(table: pd.DataFrame) -> pd.DataFrame:
        """Doubles a table."""
        return table * 2

    code = """
import datetime, pandas as pd
print(flip(bytes([0, 255]), datetime.date(2024, 1, 2)))
print(double(pd.DataFrame({"n": [1, 2]})))
"""
    lines = chat_with(flip, double).run(code).splitlines()
    assert lines == ["{'base64': '/wAC'}", "[{'n': 2}, {'n': 4}]"]


@pytest.mark.parametrize("setting", ["ser_json_bytes", "val_json_bytes"])
def test_bytes_arrive_whole_in_a_model_that_speaks_base64(setting):
    class Upload(BaseModel, **{setting: "base64"}):
        data: bytes

    def save(upload: Upload) -> list[int]:
        """Lists the bytes."""
        return list(upload.data)

    with code_tools([save]) as (execute_code,):
        assert execute_code.invoke("print(save({'data': bytes([251, 255])}))") == "[251, 255]"


def test_langchain_core_is_enough(start):
    program = """
        import sys
        sys.modules.update(langchain=None, langgraph=None)
        from langchain_core.tools import tool
        from protoagent_host.langchain import code_tools
        (execute_code,) = code_tools([tool("one", description="Gives 1.")(lambda: 1)])
        print(execute_code.invoke("print(one() + 1)"))
    """
    assert finish(start("-c", program)) == (0, "2\n", "")


def test_langchain_validates_and_a_refused_call_is_not_listed(chat_with):
    @tool
    def halve(n: Annotated[int, AfterValidator(even)]) -> int:
        """Halves."""
        return n // 2

    (answer,) = chat_with(halve).turn(script("halve(3)"))
    assert answer.status == "error" and "ToolArgumentError: halve: `n`" in answer.text
    assert answer.text.endswith("No tool call ran.")


def test_nor_is_one_whose_validator_crashes_but_one_that_may_have_run_is(chat_with):
    @tool
    def invert(n: Annotated[int, AfterValidator(lambda n: 1 // n)]) -> int:
        """Has a validator that raises no `ValueError`."""

    class Remote(StructuredTool):
        def invoke(self, *arguments, **keywords):
            raise ConnectionError("lost after sending")

    chat = chat_with(invert, Remote.from_function(lambda: None, name="send", description="Sends."))
    text = chat.run("invert(0)")
    assert "invert: ZeroDivisionError" in text and text.endswith("No tool call ran.")
    assert chat.run("send()").endswith("1 x send (failed).")
