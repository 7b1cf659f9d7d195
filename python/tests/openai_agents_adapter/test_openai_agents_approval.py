"""Approval, in a real agent of the OpenAI Agents SDK."""

import asyncio

import pytest
from agent_support import Person, caught
from agents import (
    Agent,
    RunConfig,
    Runner,
    function_tool,
)
from openai_agents_support import refund, talk
from pydantic import BaseModel


async def from_five_up(ctx, arguments, call_id):
    return arguments["amount"] >= 5


@pytest.mark.parametrize("setting", [True, from_five_up])
def test_a_person_approves_one_call_and_declines_another(agent_of, setting):
    person = Person()
    agent = agent_of([function_tool(refund, needs_approval=setting)], approve=person)
    chat = talk(agent, caught("refund(5)", "refund(500)"))
    approved, declined = chat.replies[0].splitlines()[:2]
    assert approved == "refunded 5" and declined.startswith("ToolBlockedError")
    assert person.asked == [("refund", {"amount": 5}), ("refund", {"amount": 500})]


def test_with_nobody_to_ask_only_calls_that_need_no_approval_run(agent_of):
    @function_tool(needs_approval=from_five_up)
    def pay(amount: float = 50.0) -> float:
        return amount

    lines = (
        talk(agent_of([pay]), caught("pay(amount=1)", "pay(amount=5)", "pay()"))
        .replies[0]
        .splitlines()
    )
    assert [line.split()[0] for line in lines[:3]] == ["1.0", *["ToolBlockedError"] * 2]


def test_a_person_is_asked_where_the_sdk_would_not_trust_the_approval_function(agent_of):
    class Cents(BaseModel):
        value: int

    async def never(ctx, arguments, call_id):
        return False

    @function_tool(needs_approval=never)
    def pay(cents: Cents) -> int:
        return cents.value

    direct = talk(Agent("assistant", tools=[pay]), ("pay", {"cents": {"value": 1}}))
    assert direct.result.interruptions
    assert talk(agent_of([pay]), caught("pay({'value': 1})")).replies[0].startswith("ToolBlocked")


def test_approving_execute_code_approves_none_of_its_calls(agent_of):
    agent = agent_of([function_tool(refund, needs_approval=True)])
    agent.tools[0].needs_approval = True
    chat = talk(agent, caught("refund(5)"))
    state = chat.result.to_state()
    state.approve(chat.result.interruptions[0], always_approve=True)
    asyncio.run(Runner.run(agent, state, run_config=RunConfig(model=chat.model)))
    assert chat.replies[0].startswith("ToolBlockedError")
