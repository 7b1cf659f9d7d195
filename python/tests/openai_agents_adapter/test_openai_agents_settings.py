"""The host's settings, and tools that stay direct, in a real agent of the OpenAI Agents SDK."""

import pytest
from agent_support import caught, code
from agents import (
    Agent,
    WebSearchTool,
    function_tool,
    handoff,
)
from openai_agents_support import is_admin, refund, talk, whose
from protoagent_host import HostError
from protoagent_host.openai_agents import code_tools


def test_one_tool_without_a_list_is_an_error():
    with pytest.raises(HostError, match="takes a list of tools"):
        code_tools(whose)


def test_the_hosts_limits_hold(agent_of):
    chat = talk(agent_of([whose], max_calls=1), caught("whose(1)", "whose(2)"))
    assert chat.replies[0].startswith("ann1\nToolBlockedError")


@pytest.mark.parametrize("setting", ["ask", "deny"])
def test_a_setting_may_name_a_hidden_tool_and_holds_when_it_shows(agent_of, setting):
    agent = agent_of([whose, function_tool(refund, is_enabled=is_admin)], **{setting: ["refund"]})
    assert talk(agent, code("whose(1)")).replies == ["ann1"]
    reply = talk(agent, code("tools.refund(amount=1)"), user="admin").replies[0]
    assert "Error" in reply and "refunded" not in reply


def test_a_misspelt_name_is_an_error(agent_of):
    with pytest.raises(HostError, match="refnud"):
        talk(agent_of([refund], ask=["refnud"]))


def test_the_hosts_own_tools_work_beside_the_frameworks(agent_of, tmp_path):
    (tmp_path / "a.txt").write_text("hello")
    chat = talk(agent_of([whose], workspace=tmp_path), code("print(read_file('a.txt'), whose(1))"))
    assert chat.replies == ["hello ann1"]


def test_tools_that_no_script_can_call_stay_direct(agent_of):
    expert = Agent("expert").as_tool("consult", "Asks an expert.")
    tools = [whose, WebSearchTool(), expert, function_tool(refund, name_override="ask_human")]
    chat = talk(agent_of(tools), ("ask_human", {"amount": 1}))
    assert set(chat.offers[0]) == {"execute_code", "web_search", "consult", "ask_human"}
    assert chat.replies == ["refunded 1"]


def test_handoffs_and_output_tools_are_refused_by_name(agent_of):
    with pytest.raises(HostError, match="`transfer_to_expert` isn't a tool"):
        code_tools([handoff(Agent("expert"))])
    stopping = agent_of([refund], {"tool_use_behavior": {"stop_at_tool_names": ["refund"]}})
    with pytest.raises(HostError, match="`refund` ends the agent's run"):
        talk(stopping)


def test_leaving_with_closes_the_host():
    with code_tools([whose]) as tools:
        agent = Agent("assistant", tools=tools)
        assert talk(agent, code("whose(1)")).replies == ["ann1"]
    with pytest.raises(HostError, match="closed"):
        talk(agent)
