"""Approval, in a real pydantic-ai agent."""

import asyncio

import pytest
from agent_support import Person, caught, code
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    ApprovalRequiredToolset,
    DeferredToolRequests,
    DeferredToolResults,
    FunctionToolset,
    RunContext,
    Tool,
)
from pydantic_ai_support import Chat, refund, talk


def refund_asking_in_its_body(ctx: RunContext, amount: int) -> str:
    if not ctx.tool_call_approved:
        raise ApprovalRequired
    return refund(amount)


def ask_in_validator(ctx, amount):
    if not ctx.tool_call_approved:
        raise ApprovalRequired


NEEDING_APPROVAL = {
    "requires_approval": lambda: [Tool(refund, requires_approval=True)],
    "approval_required": lambda: FunctionToolset([refund]).approval_required(),
    "raised": lambda: [Tool(refund_asking_in_its_body, name="refund")],
    "validator": lambda: [Tool(refund, args_validator=ask_in_validator)],
}


@pytest.mark.parametrize("way", NEEDING_APPROVAL)
def test_a_person_approves_one_call_and_declines_another(agent_of, way):
    person = Person()
    agent = agent_of(NEEDING_APPROVAL[way](), approve=person)
    chat = talk(agent, caught("refund(5)", "refund(500)"))
    approved, declined = chat.replies[0].splitlines()[:2]
    assert approved == "refunded 5" and declined.startswith("ToolBlockedError")
    assert person.asked == [("refund", {"amount": 5}), ("refund", {"amount": 500})]
    assert chat.result.usage.tool_calls == 2


@pytest.mark.parametrize("way", NEEDING_APPROVAL)
def test_with_nobody_to_ask_the_call_is_refused(agent_of, way):
    chat = talk(agent_of(NEEDING_APPROVAL[way]()), caught("refund(5)"))
    assert chat.replies[0].startswith("ToolBlockedError")


def test_the_hosts_ask_and_the_frameworks_approval_are_one_question(agent_of):
    person = Person()
    agent = agent_of([Tool(refund, requires_approval=True)], ask=["refund"], approve=person)
    assert talk(agent, code("refund(5)")).replies == ["refunded 5"]
    assert len(person.asked) == 1


@pytest.mark.parametrize("way", NEEDING_APPROVAL)
def test_approving_execute_code_approves_none_of_its_calls(code_toolset, way):
    toolset = ApprovalRequiredToolset(code_toolset(NEEDING_APPROVAL[way]()))
    agent = Agent(toolsets=[toolset], output_type=[str, DeferredToolRequests])
    paused = talk(agent, caught("refund(5)")).result
    yes = DeferredToolResults(approvals={paused.output.approvals[0].tool_call_id: True})
    chat = Chat()
    history = paused.all_messages()
    asyncio.run(agent.run(model=chat.model, message_history=history, deferred_tool_results=yes))
    assert chat.replies[0].startswith("ToolBlockedError")
