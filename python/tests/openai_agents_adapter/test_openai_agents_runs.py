"""Conversations, users and large catalogs, in a real agent of the OpenAI Agents SDK."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from agent_support import code, session_in
from agents import (
    AgentHooks,
    RunContextWrapper,
    function_tool,
)
from openai_agents_support import is_admin, refund, talk, whose
from support import TIMEOUT


def test_a_session_lasts_for_its_conversation_and_no_other(agent_of):
    agent = agent_of([whose])
    first = talk(agent, code("x = whose(1)", session="new"), group_id="one")
    again = code("x", session=session_in(first.replies[0]))
    assert talk(agent, again, group_id="one").replies[0].startswith("ann1")
    assert "ann1" not in talk(agent, again, group_id="two").replies[0]


def test_with_no_conversation_a_session_lasts_for_one_agent_run(agent_of):
    def again(replies):
        return code("x", session=session_in(replies[0]))

    agent = agent_of([whose])
    first = talk(agent, code("x = whose(1)", session="new"), again)
    assert first.replies[1].startswith("ann1")
    assert "ann1" not in talk(agent, again(first.replies)).replies[0]


@pytest.mark.parametrize(("given", "expected"), [("t", "t"), (lambda ctx: ctx.context, "ann")])
def test_session_id_is_text_or_a_function(agent_of, given, expected):
    rows = []
    talk(agent_of([whose], session_id=given, on_audit=rows.append), code("whose(1)"))
    assert [row.session_id for row in rows] == [expected]


def test_a_large_catalog_is_searched_within_the_runs_own_tools(agent_of):
    names = [f"report_{number}" for number in range(400)]
    reports = [replace(whose, name=name, description=f"Reads {name} of it.") for name in names]
    agent = agent_of([*reports, function_tool(refund, is_enabled=is_admin)])
    turns = ("search_tools", {"query": "money back"}), ("describe_tools", {"names": ["refund"]})
    admin = talk(agent, *turns, code("refund(1)"), user="admin")
    assert list(admin.offers[0]) == ["execute_code", "search_tools", "describe_tools"]
    assert all("Gives money back." in reply for reply in admin.replies[:2])
    assert admin.replies[2] == "refunded 1"
    assert "Gives money back." not in str(talk(agent, *turns).replies)


def test_concurrent_users_get_their_own_context_tools_and_descriptions(agent_of):
    users = ["admin", "ann", "bob", "cy"]
    everyone = threading.Barrier(len(users), timeout=TIMEOUT)

    def meet(ctx: RunContextWrapper[str]) -> str:
        everyone.wait()
        return ctx.context

    class Hooks(AgentHooks):
        async def on_llm_start(self, *arguments):
            # Every run has been given its tools before any model reads them.
            await asyncio.to_thread(everyone.wait)

    agent = agent_of([meet, function_tool(refund, is_enabled=is_admin)], {"hooks": Hooks()})
    script = code("print(meet(), 'refund' in globals())")
    with ThreadPoolExecutor(len(users)) as pool:
        chats = list(pool.map(lambda user: talk(agent, script, user=user), users))
    for user, chat in zip(users, chats):
        assert chat.replies == [f"{user} {user == 'admin'}"]
        for offer in chat.offers:
            assert ("refund" in offer["execute_code"]) == (user == "admin")


def test_past_sixteen_sets_of_tools_a_run_finds_its_own_by_search(agent_of):
    def for_user(number):
        def is_enabled(ctx, agent):
            return ctx.context == number

        return function_tool(refund, name_override=f"own_{number}", is_enabled=is_enabled)

    agent = agent_of([whose, *map(for_user, range(17))])
    for number in range(16):
        assert f"own_{number}(" in talk(agent, user=number).description
    late = talk(agent, ("search_tools", {"query": "money"}), code("own_16(1)"), user=16)
    assert "whose(" in late.description and "own_" not in late.description
    assert late.replies[0].count("own_") == 1 and late.replies[1] == "refunded 1"
