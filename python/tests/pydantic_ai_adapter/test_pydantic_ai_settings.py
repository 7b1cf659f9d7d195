"""The host's settings, and tools that stay direct, in a real pydantic-ai agent."""

import asyncio
import logging

import pytest
from agent_support import caught, code
from protoagent_host import Host, HostError
from protoagent_host._code_tools import NEVER_BRIDGED
from protoagent_host.pydantic_ai import CodeToolset
from pydantic_ai import (
    Agent,
    CombinedToolset,
    DeferredToolRequests,
    ExternalToolset,
    FunctionToolset,
    Tool,
    ToolDefinition,
)
from pydantic_ai_support import Chat, only_for_admin, refund, talk, whose


@pytest.mark.parametrize("setting", ["ask", "deny"])
def test_a_setting_may_name_a_hidden_tool_and_holds_when_it_shows(agent_of, setting):
    agent = agent_of([whose, Tool(refund, prepare=only_for_admin)], **{setting: ["refund"]})
    assert talk(agent, code("whose(1)"), deps="ann").replies == ["ann1"]
    chat = talk(agent, code("tools.refund(amount=1)"), deps="admin")
    assert chat.returns[0].outcome == "failed" and "refunded" not in chat.replies[0]


def test_a_misspelt_name_is_an_error_or_else_a_warning(agent_of, caplog):
    with pytest.raises(HostError, match="refnud"):
        talk(agent_of([refund], ask=["refnud"]))
    with caplog.at_level(logging.WARNING, "protoagent_host"):
        talk(agent_of(ExternalToolset([]).prefixed("shop"), ask=["refnud"]))
    assert "`refnud`" in caplog.text


@pytest.mark.parametrize(
    "rename", [lambda ts: ts.prefixed("shop"), lambda ts: ts.renamed({"shop_refund": "refund"})]
)
def test_a_setting_must_use_a_tools_new_name(agent_of, rename):
    toolset = rename(FunctionToolset([Tool(refund, prepare=only_for_admin)]))
    with pytest.raises(HostError, match="can't ask about `refund`"):
        talk(agent_of(toolset, ask=["refund"]), deps="admin")
    agent = agent_of(toolset, ask=["shop_refund"])
    assert talk(agent, code("1"), deps="ann").replies == ["1"]
    chat = talk(agent, caught("shop_refund(1)"), deps="admin")
    assert chat.replies[0].startswith("ToolBlockedError")


def test_the_hosts_own_tools_and_hooks_work_beside_the_frameworks(agent_of, tmp_path):
    (tmp_path / "a.txt").write_text("hello")
    events = []
    agent = agent_of(
        [whose, refund],
        workspace=tmp_path,
        policy=lambda call: call.tool != "refund",
        on_event=events.append,
    )
    chat = talk(agent, caught("read_file('a.txt')", "whose(1)", "refund(1)"), deps="ann")
    assert chat.replies[0].startswith("hello\nann1\nToolBlockedError")
    assert events


def test_tools_that_no_script_can_call_stay_direct(agent_of):
    functions = [whose, Tool(refund, name="ask_human"), Tool(refund, ui_visibility="private")]
    external = ExternalToolset([ToolDefinition(name="in_browser")])
    toolset = CombinedToolset([FunctionToolset(functions), external])
    agent = agent_of(toolset, {"output_type": [str, DeferredToolRequests]})
    chat = talk(agent, ("ask_human", {"amount": 1}), ("in_browser", {}))
    assert set(chat.offers[0]) == {"execute_code", "ask_human", "refund", "in_browser"}
    assert chat.replies == ["refunded 1"]
    assert chat.result.output.calls[0].tool_name == "in_browser"


def test_the_names_that_stay_direct_are_those_that_the_host_never_bridges():
    with Host(allow=NEVER_BRIDGED) as host:
        for name in NEVER_BRIDGED:
            host.register(refund, name=name)
        assert [tool.bridged for tool in host.tools()] == [False] * len(NEVER_BRIDGED)


def test_tools_chooses_what_goes_behind_execute_code(agent_of):
    chat = talk(agent_of([whose, refund], tools=["whose"]))
    assert set(chat.offers[0]) == {"execute_code", "refund"} and "refund" not in chat.description
    denied = talk(agent_of([whose, refund], tools=["whose"], deny=["refund"]))
    assert set(denied.offers[0]) == {"execute_code"}
    with pytest.raises(HostError, match="can't ask about `refund`"):
        talk(agent_of([whose, refund], tools=["whose"], ask=["refund"]))


@pytest.mark.parametrize("setting", ["rate_limits", "session_rate_limits"])
def test_a_rate_limit_on_a_direct_tool_is_an_error(agent_of, setting):
    limits = {setting: {"refund": {"max": 1, "window_seconds": 60}}}
    with pytest.raises(HostError, match="can't limit `refund`: no script can call it"):
        talk(agent_of([whose, refund], tools=["whose"], **limits))


def test_a_toolset_that_is_new_for_each_run_keeps_one_host(agent_of):
    class Fresh(FunctionToolset):
        async def for_run(self, ctx):
            return FunctionToolset([refund], instructions="Be careful.")

    agent = agent_of(Fresh(), rate_limits={"refund": {"max": 1, "window_seconds": 600}})
    first, second = [talk(agent, caught("refund(1)")) for _ in range(2)]
    assert first.replies == ["refunded 1"] and second.replies[0].startswith("ToolBlockedError")
    assert "Be careful." in first.result.all_messages()[0].instructions


def test_cancelling_the_agent_cancels_the_inner_call(agent_of):
    async def scenario():
        started, ended = asyncio.Event(), asyncio.Event()

        async def hang() -> None:
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                ended.set()

        run = asyncio.create_task(agent_of([hang]).run("go", model=Chat(code("hang()")).model))
        await started.wait()
        run.cancel()
        with pytest.raises(asyncio.CancelledError):
            await run
        assert ended.is_set()

    asyncio.run(scenario())


def test_bad_input_and_a_closed_toolset_are_host_errors(code_toolset):
    with pytest.raises(HostError, match="FunctionToolset"):
        CodeToolset([whose])
    with pytest.raises(HostError, match="timeuot"):
        code_toolset([whose], timeuot=1)
    toolset = code_toolset([whose])
    asyncio.run(toolset.aclose())
    with pytest.raises(HostError, match="closed"):
        talk(Agent(toolsets=[toolset]))
