"""Conversations, users and large catalogs, in a real pydantic-ai agent."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from agent_support import code, session_in
from pydantic_ai import (
    RunContext,
    Tool,
)
from pydantic_ai_support import only_for_admin, refund, talk, whose
from support import TIMEOUT


def test_a_session_lasts_for_its_conversation_and_no_other(agent_of):
    agent = agent_of([whose])
    first = talk(agent, code("x = whose(1)", session="new"), deps="ann")
    again = code("x", session=session_in(first.replies[0]))
    same = talk(agent, again, message_history=first.result.all_messages())
    assert same.replies[0].startswith("ann1")
    assert talk(agent, again).returns[0].outcome == "failed"
    conversation = first.result.conversation_id
    intruder = talk(agent, again, conversation_id=conversation, user_id="bob")
    assert intruder.returns[0].outcome == "failed"


@pytest.mark.parametrize(("given", "expected"), [("t", "t"), (lambda ctx: ctx.deps, "ann")])
def test_session_id_is_text_or_a_function(agent_of, given, expected):
    rows = []
    talk(agent_of([whose], session_id=given, on_audit=rows.append), code("whose(1)"), deps="ann")
    assert [row.session_id for row in rows] == [expected]


def large_catalog():
    names = [f"report_{number}" for number in range(400)]
    tools = [Tool(whose, name=name, description=f"Reads {name} of the ledger.") for name in names]
    return [*tools, Tool(refund, description="Gives money back.", prepare=only_for_admin)]


def test_a_large_catalog_is_searched_within_the_runs_own_tools(agent_of):
    agent = agent_of(large_catalog())
    turns = ("search_tools", {"query": "money back"}), ("describe_tools", {"names": ["refund"]})
    admin = talk(agent, *turns, code("refund(1)"), deps="admin")
    assert list(admin.offers[0]) == ["execute_code", "search_tools", "describe_tools"]
    assert all("Gives money back." in reply for reply in admin.replies[:2])
    assert admin.replies[2] == "refunded 1"
    assert "Gives money back." not in str(talk(agent, *turns, deps="guest").replies)


def test_the_search_makes_way_for_the_frameworks_own(agent_of):
    agent = agent_of([*large_catalog(), Tool(whose, name="rare", defer_loading=True)])
    chat = talk(agent, ("search_functions", {"query": "report_7"}))
    assert "report_7(" in chat.replies[0]
    assert "look it up with search_functions" in chat.description


def test_concurrent_users_get_their_own_context_tools_and_descriptions(agent_of):
    users = ["admin", "ann", "bob", "cy"]
    all_in_a_call = threading.Barrier(len(users), timeout=TIMEOUT)

    def meet(ctx: RunContext[str]) -> str:
        all_in_a_call.wait()
        return ctx.deps

    async def personal(ctx, definition):
        return replace(definition, description=f"For user-{ctx.deps}.")

    agent = agent_of([Tool(meet, prepare=personal), Tool(refund, prepare=only_for_admin)])
    script = code("print(meet(), meet.__doc__.split()[1], 'refund' in globals())")
    with ThreadPoolExecutor(len(users)) as pool:
        chats = list(pool.map(lambda user: talk(agent, script, script, deps=user), users))
    for user, chat in zip(users, chats):
        assert chat.replies == [f"{user} user-{user}. {user == 'admin'}"] * 2
        for offer in chat.offers:
            assert [each for each in users if f"user-{each}" in offer["execute_code"]] == [user]
            assert ("refund" in offer["execute_code"]) == (user == "admin")


def test_tools_follow_the_steps_of_a_run(agent_of):
    async def from_the_second_step(ctx, definition):
        return definition if ctx.run_step > 1 else None

    script = code("tools.refund(amount=1)")
    chat = talk(agent_of([Tool(refund, prepare=from_the_second_step)]), script, script)
    assert [part.outcome for part in chat.returns] == ["failed", "success"]
