"""Validation, failures, hooks and limits, in a real agent of the OpenAI Agents SDK."""

import asyncio
from dataclasses import replace

import pytest
from agent_support import Overlap, Person, caught, code, in_parallel
from agents import (
    AgentHooks,
    ToolExecutionConfig,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrailTripwireTriggered,
    ToolOutputGuardrailTripwireTriggered,
    ToolTimeoutError,
    function_tool,
    tool_input_guardrail,
    tool_output_guardrail,
)
from agents.tool_context import ToolContext
from openai_agents_support import refund, talk, whose
from protoagent_host import ToolError
from pydantic import BaseModel, field_validator


def test_a_refused_value_is_not_asked_about_or_listed_as_having_run(agent_of):
    class Payment(BaseModel):
        amount: int

        @field_validator("amount")
        @classmethod
        def is_even(cls, amount):
            if amount % 2:
                raise ValueError("it is odd")
            return amount

    @function_tool(needs_approval=True)
    def pay(payment: Payment) -> None: ...

    person = Person()
    chat = talk(agent_of([pay, whose], approve=person), code("whose(1); pay({'amount': 3})"))
    assert "ToolArgumentError: pay: `payment.amount`: Value error, it is odd" in chat.replies[0]
    ran = chat.replies[0].splitlines()[-1]
    assert "whose" in ran and "pay" not in ran
    assert person.asked == []


def test_failures_are_errors_that_say_what_the_tool_would_tell_a_model(agent_of):
    def fail() -> str:
        raise KeyError("a secret")

    def chosen() -> str:
        raise ToolError("in these words")

    async def slow() -> None:
        await asyncio.Event().wait()

    default = function_tool(fail, name_override="default")

    async def logged(ctx: ToolContext, arguments):
        return await default.on_invoke_tool(ctx, arguments)

    tools = [
        default,
        replace(default, name="wrapped", on_invoke_tool=logged),
        function_tool(fail, name_override="worded", failure_error_function=lambda c, e: "Sorry."),
        function_tool(fail, name_override="raw", failure_error_function=None),
        chosen,
        function_tool(slow, timeout=0.05),
    ]
    script = caught("default()", "wrapped()", "worded()", "raw()", "chosen()", "slow()")
    lines = talk(agent_of(tools), script).replies[0].splitlines()
    assert lines[:5] == [
        "ToolError default: An error occurred while running the tool.",
        "ToolError wrapped: An error occurred while running the tool.",
        "ToolError worded: Sorry.",
        "ToolError raw: KeyError: 'a secret'",
        "ToolError in these words",
    ]
    assert lines[5].startswith("ToolTimeoutError slow:")
    fatal = function_tool(slow, timeout=0.05, timeout_behavior="raise_exception")
    with pytest.raises(ToolTimeoutError):
        talk(agent_of([fatal]), caught("slow()"))


def verdict(text, reject, trip):
    if reject in text:
        return ToolGuardrailFunctionOutput.reject_content("not that")
    if trip in text:
        return ToolGuardrailFunctionOutput.raise_exception()
    return ToolGuardrailFunctionOutput.allow()


GUARDRAILS = {
    "tool_input_guardrails": [
        tool_input_guardrail(lambda data: verdict(data.context.tool_arguments, "2", "3"))
    ],
    "tool_output_guardrails": [tool_output_guardrail(lambda data: verdict(data.output, "4", "5"))],
}


def test_guardrails_and_the_agents_hooks_see_inner_calls(agent_of):
    seen = []

    class Hooks(AgentHooks):
        async def on_tool_start(self, context, agent, tool):
            seen.append(tool.name)

        async def on_tool_end(self, context, agent, tool, result):
            seen.append(result)

    agent = agent_of([function_tool(refund, **GUARDRAILS)], {"hooks": Hooks()})
    chat = talk(agent, caught("refund(1)", "refund(2)", "refund(4)"))
    assert chat.replies[0].splitlines()[:3] == [
        "refunded 1",
        "ToolBlockedError refund: not that",
        "ToolError refund: it ran, but its result is withheld: not that",
    ]
    assert seen[:-1] == ["execute_code", "refund", "refunded 1", "refund", "not that"]


@pytest.mark.parametrize(
    ("amount", "tripwire"),
    [(3, ToolInputGuardrailTripwireTriggered), (5, ToolOutputGuardrailTripwireTriggered)],
)
def test_a_tripwire_ends_the_run_whatever_the_script_catches(agent_of, amount, tripwire):
    ran = []

    def afterwards() -> None:
        ran.append(True)

    agent = agent_of([function_tool(refund, **GUARDRAILS), afterwards])
    with pytest.raises(tripwire):
        talk(agent, caught(f"refund({amount})", "afterwards()"))
    assert ran == []


def test_guardrails_can_come_before_the_question(agent_of):
    person = Person()
    agent = agent_of([function_tool(refund, needs_approval=True, **GUARDRAILS)], approve=person)
    first = ToolExecutionConfig(pre_approval_tool_input_guardrails=True)
    assert "not that" in talk(agent, caught("refund(2)"), tool_execution=first).replies[0]
    assert person.asked == []


@pytest.mark.parametrize(("limit", "most"), [(None, 4), (1, 1), (2, 2)])
def test_calls_overlap_as_far_as_the_run_lets_them(agent_of, limit, most):
    overlap = Overlap()
    full = asyncio.Event()

    async def work(n: int) -> int:
        with overlap:
            if overlap.now == most:
                full.set()
            await full.wait()
            await asyncio.sleep(0.05)  # Time for one too many to come in.
        return n

    execution = ToolExecutionConfig(max_function_tool_concurrency=limit)
    chat = talk(agent_of([work]), in_parallel("work", 4), tool_execution=execution)
    assert chat.replies == ["[0, 1, 2, 3]"] and overlap.most == most


def test_the_scripts_of_a_run_share_its_limit_on_overlap(agent_of):
    overlap = Overlap()
    begun = set()
    both_begun = asyncio.Event()

    def on_event(event):
        begun.add(event.run_id)
        if len(begun) == 2:
            loop.call_soon_threadsafe(both_begun.set)

    def turn(replies):
        nonlocal loop
        loop = asyncio.get_running_loop()
        return [in_parallel("work", 4)] * 2

    async def work(n: int) -> int:
        with overlap:
            await both_begun.wait()
            await asyncio.sleep(0.2)  # Time for one too many to come in.
        return n

    loop = None
    execution = ToolExecutionConfig(max_function_tool_concurrency=2)
    chat = talk(agent_of([work], on_event=on_event), turn, tool_execution=execution)
    assert chat.replies == ["[0, 1, 2, 3]"] * 2 and overlap.most == 2
