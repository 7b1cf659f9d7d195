"""Events, sessions, fences and large catalogs, in a real LangChain agent."""

import asyncio
import re

import pytest
from langchain_agent_support import State, User, ping, whose
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tools import tool
from langchain_support import Chat, attempt, script
from langgraph.config import get_stream_writer
from protoagent_host import HostError
from protoagent_host.langchain import code_tools


def session_in(message):
    return re.findall(r"ses_\w+", message.text)[-1]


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
