"""`code_tools` in a real LangChain agent."""

import asyncio
import base64
import datetime
import re
import threading
from dataclasses import dataclass
from typing import Annotated, Any, Callable, Optional

import pandas as pd
import pytest
from langchain.agents import AgentState
from langchain.tools import ToolRuntime
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg, StructuredTool, tool
from langchain_support import MODES, PNG, Chat, attempt, script
from langgraph.config import get_stream_writer
from langgraph.types import Command, interrupt
from protoagent_host import Host, HostError
from protoagent_host.langchain import code_tools
from pydantic import AfterValidator, BaseModel
from support import TIMEOUT, finish
from test_manual import follow
from test_rejected_calls import even


@dataclass
class User:
    name: str


class State(AgentState):
    allowed: Any


@pytest.fixture(params=MODES)
def mode(request):
    return request.param


@pytest.fixture(params=["code_tools", "execute_code_tool"])
def chat_with(request, mode, host_of):
    """Makes an agent by either way in, for what both can do."""
    lists = []

    def make(*tools, fence=None, **keywords):
        if request.param == "code_tools":
            offered = code_tools(tools, fence=fence, **keywords)
            lists.append(offered)
        else:
            offered = [host_of(*tools, **keywords).execute_code_tool(fence=fence, sessions=True)]
        return Chat(mode, offered, context_schema=User, state_schema=State)

    yield make
    for each in lists:
        each.close()


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    @tool
    def pay(cents: int, runtime: ToolRuntime[User]) -> str:
        """Pays for the user."""
        paid.append((runtime.context.name, cents))
        return "paid"

    return pay


@tool
async def whose(runtime: ToolRuntime[User]) -> str:
    """Names the user."""
    return runtime.context.name


@tool
def ping() -> str:
    """Answers."""
    return "pong"


def session_in(message):
    return re.findall(r"ses_\w+", message.text)[-1]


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


@pytest.mark.parametrize("is_async", [False, True])
def test_one_call_is_approved_and_one_declined(chat_with, pay, paid, is_async):
    asked = []

    def approve(question):
        asked.append((question.tool, question.arguments, question.session_id))
        return question.arguments["cents"] < 100

    async def approve_later(question):
        return approve(question)

    chat = chat_with(pay, ask=["pay"], approve=approve_later if is_async else approve)
    text = chat.run(attempt("pay(5)") + attempt("pay(500)"), context=User("ada"))
    assert text.startswith("paid\nToolBlockedError")
    assert asked == [("pay", {"cents": 5}, "chat-1"), ("pay", {"cents": 500}, "chat-1")]
    assert paid == [("ada", 5)]


def test_with_nobody_to_ask_the_call_is_refused(chat_with, pay, paid):
    text = chat_with(pay, ask=["pay"]).run(attempt("pay(5)"), context=User("ada"))
    assert text.startswith("ToolBlockedError") and not paid


def test_approve_cannot_interrupt_the_graph(chat_with, pay, paid):
    """Resuming would run the script again from its first line."""
    chat = chat_with(pay, ask=["pay"], approve=lambda question: interrupt(question.text))
    text = chat.run(attempt("pay(5)"), context=User("ada"))
    assert text.startswith("ToolBlockedError") and not paid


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


def test_a_scripts_events_can_go_to_the_graphs_stream(chat_with):
    chat = chat_with(ping, on_event=lambda event: get_stream_writer()(event.kind))
    chat.model.rounds = [[script("ping()")]]
    arguments = {"messages": "go"}, {"configurable": {"thread_id": "1"}}

    async def collect():
        return [kind async for kind in chat.agent.astream(*arguments, stream_mode="custom")]

    if chat.mode == "invoke":
        kinds = list(chat.agent.stream(*arguments, stream_mode="custom"))
    else:
        kinds = asyncio.run(collect())
    assert kinds[:3] == ["run_began", "call_began", "call_ended"] and kinds[-1] == "run_ended"


def test_callbacks_see_a_scripts_calls_inside_execute_code():
    started = {}

    class Watcher(BaseCallbackHandler):
        def on_tool_start(self, serialized, text, *, run_id, parent_run_id, **others):
            started[serialized["name"]] = run_id, parent_run_id

    with code_tools([ping]) as (execute_code,):
        execute_code.invoke("ping()", {"callbacks": [Watcher()]})
    assert started["ping"][1] == started["execute_code"][0]


def test_a_session_belongs_to_its_thread(chat_with):
    chat = chat_with(ping)
    (first,) = chat.turn(script("x = 21", session="new"))
    again = script("print(x * 2)", session=session_in(first))
    assert chat.turn(again)[0].text.startswith("42\n")
    (other,) = chat.turn(again, thread="chat-2")
    assert other.status == "error" and "no session" in other.text


def test_without_a_thread_a_session_lasts_for_one_agent_run(mode):
    with code_tools([ping]) as tools:
        chat = Chat(mode, tools, checkpointer=None)
        first, second = chat.turn(
            script("x = 21", session="new"),
            lambda messages: [script("print(x)", session=session_in(messages[-1]))],
            thread=None,
        )
        (later,) = chat.turn(script("print(x)", session=session_in(first)), thread=None)
    assert second.text.startswith("21\n") and "no session" in later.text


def test_the_session_id_can_come_from_the_context(mode):
    rows = []
    with code_tools([ping], session_id=lambda rt: rt.context.name, on_audit=rows.append) as tools:
        Chat(mode, tools, context_schema=User).run("ping()", context=User("ada"))
    assert [row.session_id for row in rows] == ["ada"]


def test_the_model_can_set_a_scripts_time(chat_with):
    (answer,) = chat_with(ping).turn(script("while True: pass", timeout=0.2))
    assert answer.status == "error" and "after 200ms" in answer.text


def test_the_fence_comes_from_each_calls_state(chat_with):
    chat = chat_with(ping, whose, fence=lambda state: state["allowed"])
    code = attempt("tools.ping()") + attempt("tools.whose()")

    def answers(allowed):
        text = chat.run(code, context=User("ada"), allowed=allowed)
        return [line.split()[0] for line in text.splitlines()]

    assert answers(None) == ["pong", "ada"]
    assert answers(["whose"]) == ["ToolBlockedError", "ada"]
    assert answers("ping") == ["pong", "ToolBlockedError"]
    assert answers([]) == ["ToolBlockedError"] * 2


def test_it_narrows_the_hosts_own_tools_too(chat_with):
    chat = chat_with(ping, workspace=".", allow=["current_time"], fence=lambda s: s["allowed"])
    code = attempt("bool(tools.current_time())")
    assert chat.run(code, allowed=["current_time"]) == "True"
    assert chat.run(code, allowed=["ping"]).startswith("ToolBlockedError")


@pytest.mark.parametrize("state", [{}, {"allowed": 7}, {"allowed": ["ping", None]}])
def test_a_fence_that_fails_allows_nothing(chat_with, caplog, state):
    chat = chat_with(ping, fence=lambda state: state["allowed"])
    assert chat.run(attempt("tools.ping()"), **state).startswith("ToolBlockedError")
    assert "`fence` failed" in caplog.text


@pytest.mark.parametrize("given", [{}, {"runtime": {"state": {}}}])
def test_so_does_one_that_has_no_state(host_of, caplog, given):
    execute_code = host_of(ping).execute_code_tool(fence=lambda state: None)
    text = execute_code.invoke({"code": attempt("tools.ping()"), **given})
    assert text.startswith("ToolBlockedError") and "no graph's state" in caplog.text


def test_a_session_keeps_to_the_fence_that_it_began_under(chat_with):
    chat = chat_with(ping, whose, fence=lambda state: state["allowed"])
    (wide,) = chat.turn(script("secret = 7", session="new"), allowed=None)
    session = session_in(wide)
    chat.turn(script(f"print('Session: {session}')", session="new"), allowed=["ping"])
    read = script("print(secret)", session=f" {session}")
    (narrow,) = chat.turn(read, allowed=["ping"])
    assert narrow.status == "error" and "was not run" in narrow.text
    assert chat.turn(read, allowed=None)[0].text.startswith("7\n")


def test_a_typo_in_a_list_of_names_is_an_error():
    for keyword in "fence", "deny", "ask":
        with pytest.raises(HostError, match="`pong`"):
            code_tools([ping], **{keyword: ["pong"]})


def test_a_large_catalog_comes_with_search_tools_that_keep_to_the_fence(mode):
    def numbered(n):
        return tool(f"read_meter_{n}", description=f"Reads the meter of house{n}.")(lambda: n)

    catalog = [numbered(n) for n in range(60)]
    with code_tools(catalog, budget=300, fence=lambda state: state["allowed"]) as tools:
        chat = Chat(mode, tools, state_schema=State)
        found, described, ran = chat.turn(
            ("search_tools", {"query": "house41 house42"}),
            ("describe_tools", {"names": ["read_meter_41"]}),
            script("print(read_meter_41())"),
            allowed=["read_meter_41"],
        )
    assert [tool.name for tool in tools] == ["execute_code", "search_tools", "describe_tools"]
    assert "read_meter_41" in found.text and "read_meter_42" not in found.text
    assert "house41" in described.text and ran.text == "41"


def test_a_user_tool_is_offered_with_all_its_arguments(mode, tmp_path):
    folder = tmp_path / "echo"
    folder.mkdir()
    (folder / "tool.json").write_text(
        '{"description": "Echoes.", "parameters": '
        '{"type": "object", "properties": {"config": {"type": "string"}}}}'
    )
    (folder / "main.py").write_text("def run(input):\n    return input['config']\n")
    with code_tools([], tools_dir=tmp_path, allow=["echo"]) as tools:
        (answer,) = Chat(mode, tools).turn(("echo", {"config": "mine"}))
    assert answer.text == "mine"


def test_tools_that_no_script_can_call_stay_with_the_model(mode):
    @tool
    def hand_off() -> Command:
        """Steers the graph."""

    final = tool("finish", description="Ends.", return_direct=True)(lambda: "the end")
    task = tool("task", description="Starts an agent.")(lambda: "")
    providers = {"type": "web_search"}
    given = [ping, hand_off, final, task, providers, whose]
    with code_tools(given, tools=["ping", "finish"], deny=["task"]) as tools:
        assert tools[1:] == [hand_off, final, providers, whose]
        answers = Chat(mode, tools).turn(script(attempt("tools.finish()")), ("finish", {}))
    assert answers[0].text.startswith("ToolBlockedError") and answers[1].text == "the end"
    with pytest.raises(HostError, match="can't ask about `finish`"):
        code_tools([final], ask=["finish"])


def test_two_tools_of_one_name_are_an_error():
    with pytest.raises(HostError, match="two tools are named `ping`"):
        code_tools([ping, ping])


class Connection:
    pass


@pytest.mark.parametrize("kind", [Callable[[int], int], Connection, list[Connection]])
def test_a_type_that_cannot_cross_is_refused_by_name(kind):
    @tool
    def query(text: str, via: kind) -> str:
        """Takes what no script can send."""

    with pytest.raises(HostError, match="`via`"):
        code_tools([query])
    with Host() as host, pytest.raises(HostError, match="`via`"):
        host.register(query)


def test_so_is_a_class_and_an_injected_value_inside_an_argument():
    class Query(BaseModel):
        user: Annotated[str, InjectedToolArg] = "nobody"

    def find(query: Query) -> None:
        """Would let a script choose the user."""

    def make(kind: type[Connection]) -> None:
        """Takes a class."""

    with pytest.raises(HostError, match="parameter `query`: its field `user`"):
        code_tools([find])
    with pytest.raises(HostError, match="parameter `kind`: its type can't cross"):
        code_tools([make])


def test_an_optional_config_is_hidden_too(chat_with):
    @tool
    def tenant(config: Optional[RunnableConfig] = None) -> str:
        """Takes a config that LangChain doesn't fill."""
        return str(config)

    assert chat_with(tenant).run(attempt("tools.tenant(config={})")).startswith("ToolArgumentError")


def orders(user: Annotated[str, InjectedToolArg]) -> str:
    """Needs a value that no graph has."""


@pytest.mark.parametrize("schema", [None, {"type": "object", "properties": {}}])
def test_an_injected_argument_that_nothing_fills_is_refused_by_name(host_of, caplog, schema):
    unfillable = StructuredTool.from_function(orders, args_schema=schema)
    with pytest.raises(HostError, match="`orders` needs `user` injected"):
        code_tools([unfillable])
    # `register` has always taken it, so there each call is refused.
    text = host_of(unfillable).run("orders()").for_model()
    assert "needs `user` injected" in text and text.endswith("No tool call ran.")
    assert "needs `user` injected" in caplog.text


def test_a_parameter_named_runtime_is_filled_as_a_tool_node_fills_it(mode):
    def bare(runtime) -> str:
        """Has no annotation."""
        return runtime.context.name

    def marked(runtime: Annotated[object, InjectedToolArg] = None, **others) -> str:
        """Is made as tools of MCP servers are."""
        return runtime.context.name

    loose = StructuredTool.from_function(marked, args_schema={"type": "object", "properties": {}})
    with code_tools([bare, loose]) as tools:
        chat = Chat(mode, tools, context_schema=User)
        assert chat.run("print(bare(), marked())", context=User("ada")) == "ada ada"
    assert "runtime" not in tools[0].description


def test_run_options_hold_for_each_run_of_the_single_tool(host_of):
    execute_code = host_of(ping).execute_code_tool(max_calls=1, files={"note.txt": "hi"})
    text = execute_code.invoke("print(open('note.txt').read())\n" + attempt("ping()") * 2)
    assert text.startswith("hi\npong\nToolBlockedError")


def test_the_manual(capsys):
    assert "agent" in follow("docs/langchain.md", capsys)
