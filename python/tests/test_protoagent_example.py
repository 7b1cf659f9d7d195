"""examples/protoagent, in an agent that has protoAgent's state and settings."""

import runpy
from collections import Counter
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any, Callable

import pytest
from langchain.agents import AgentState
from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langchain_support import MODES, Chat, attempt, script
from support import ROOT

build = runpy.run_path(ROOT / "examples/protoagent/engine.py")["build_execute_code_tool"]

NAMES = ["web_search", "memory_list", "run_command", "task"]
TRY_ALL = "".join(attempt(f"tools({name!r})") for name in NAMES)


class State(AgentState):
    subagent_fence: Any


@pytest.fixture
def ran():
    return []


@pytest.fixture
def all_tools(ran):
    def named(name):
        return tool(name, description="Notes that it ran.")(lambda: ran.append(name) or "ran")

    return [named(name) for name in NAMES]


@pytest.fixture(params=MODES)
def chat_with(request, all_tools):
    def make(middleware=(), **settings):
        tools = [*all_tools, build(all_tools, **settings)]
        return Chat(request.param, tools, state_schema=State, middleware=middleware)

    return make


def enforcing(denied=(), limits=None, enabled=True):
    return SimpleNamespace(
        enforcement_enabled=enabled,
        enforcement_disallowed_tools=denied,
        enforcement_rate_limits=limits,
    )


def test_each_turn_has_the_fence_in_its_state(chat_with, ran, caplog):
    chat = chat_with(tools=NAMES)
    everything = ["web_search", "memory_list", "run_command"]
    for state, allowed in [
        ({}, everything),
        ({"subagent_fence": ["execute_code", "web_search", "absent"]}, ["web_search"]),
        ({"subagent_fence": []}, everything),
        ({"subagent_fence": ["execute_code"]}, []),
        ({"subagent_fence": None}, everything),
        ({"subagent_fence": ["<no tools>"]}, []),
        ({"subagent_fence": "web_search"}, []),
        ({"subagent_fence": ["task"]}, []),
    ]:
        ran.clear()
        text = chat.run(TRY_ALL, **state)
        assert ran == allowed, state
        assert text.count("ToolBlockedError") == len(NAMES) - len(allowed)
    assert "fence" not in caplog.text


@pytest.mark.parametrize("tools", [None, []])
def test_with_no_tools_named_scripts_get_protoagents_default_set(chat_with, ran, tools):
    chat_with(tools=tools).run(TRY_ALL)
    assert ran == ["web_search", "memory_list"]


def test_settings_may_name_tools_that_are_absent(chat_with, caplog):
    config = enforcing(["gone"], {"gone": {"max": 1, "window_seconds": 60}})
    chat = chat_with(tools=["web_search", "gone", "read_file"], graph_config=config)
    assert chat.run("print(web_search())") == "ran"
    assert chat.run(attempt("tools.read_file(path='x')")).startswith("ToolBlockedError")
    assert not caplog.text


def test_a_tool_that_cannot_cross_costs_only_itself(all_tools, chat_with, caplog):
    @tool
    def apply(function: Callable[[int], int]) -> int:
        """Takes what no script can send."""
        return function(1)

    all_tools.append(apply)
    assert chat_with(tools=["apply", "web_search"]).run("print(web_search())") == "ran"
    assert "scripts can't call `apply`" in caplog.text and "`function`" in caplog.text


def test_the_deny_list_wins_over_the_fence(chat_with, ran):
    rows = []
    chat = chat_with(tools=NAMES, graph_config=enforcing(["run_command"]), on_audit=rows.append)
    text = chat.run(attempt("tools.run_command()"), subagent_fence=["run_command"])
    assert text.startswith("ToolBlockedError") and not ran
    assert [(row.tool, row.success) for row in rows] == [("ptc:run_command", False)]


def test_rate_limits_last_from_script_to_script(chat_with, ran):
    chat = chat_with(
        graph_config=enforcing(limits={"web_search": {"max": "2", "window_seconds": 600}})
    )
    texts = [chat.run(attempt("web_search()")) for _ in range(3)]
    assert len(ran) == 2 and "rate limit" in texts[2]


def test_nothing_is_enforced_if_enforcement_is_off(chat_with, ran):
    config = enforcing(["web_search"], {"memory_list": {"max": 0, "window_seconds": 1}}, False)
    chat_with(graph_config=config).run(TRY_ALL)
    assert ran == ["web_search", "memory_list"]


TURN = ContextVar("turn", default="none")


class Enforcement(AgentMiddleware):
    """Allows the model three calls of each tool, and marks its calls with a context variable."""

    def __init__(self):
        self.counts = Counter()

    def check(self, name):
        self.counts[name] += 1
        return (True, None) if self.counts[name] <= 3 else (False, "that is enough")

    def wrap_tool_call(self, request, handler):
        return self.refusal(request.tool_call) or handler(request)

    async def awrap_tool_call(self, request, handler):
        return self.refusal(request.tool_call) or await handler(request)

    def refusal(self, call):
        TURN.set("marked")
        has_room, reason = self.check(call["name"])
        return None if has_room else ToolMessage(reason, tool_call_id=call["id"])


def test_a_shared_limiter_gives_scripts_and_the_model_one_budget(chat_with, ran):
    enforcement = Enforcement()
    config = enforcing(limits={"web_search": {"max": 3, "window_seconds": 600}})
    chat = chat_with([enforcement], graph_config=config, limiter=enforcement)
    direct = "web_search", {}
    answers = chat.turn(direct, script(attempt("web_search()") * 3), direct)
    assert [answer.text for answer in answers] == [
        "ran",
        "ran\nran\nToolBlockedError Blocked by policy: that is enough",
        "that is enough",
    ]
    assert len(ran) == 3


def test_tools_see_the_context_that_middleware_set(all_tools, chat_with):
    """protoAgent's tools read the fence from a context variable, to pass it on to later work."""
    all_tools.append(tool("turn", description="Reads the mark.")(lambda: TURN.get()))
    assert chat_with([Enforcement()], tools=["turn"]).run("print(turn())") == "marked"


@pytest.mark.parametrize("session_state", [False, True])
def test_sessions_are_offered_only_if_asked_for(all_tools, session_state):
    arguments = list(build(all_tools, session_state=session_state).args)
    assert arguments == (["code", "session"] if session_state else ["code"])
