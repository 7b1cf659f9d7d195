"""Validation, failures, hooks and limits, in a real pydantic-ai agent."""

import asyncio

import pytest
from agent_support import Overlap, Person, caught, code, in_parallel
from pydantic import BaseModel, field_validator
from pydantic_ai import (
    Agent,
    CallDeferred,
    ModelRetry,
    RunContext,
    Tool,
    ToolFailed,
    ToolRetriesExceeded,
    UsageLimitExceeded,
    UsageLimits,
)
from pydantic_ai.capabilities import AbstractCapability, PrepareTools
from pydantic_ai_support import refund, talk, whose


def test_a_refused_value_is_not_asked_about_or_listed_as_having_run(agent_of):
    class Payment(BaseModel):
        amount: int

        @field_validator("amount")
        @classmethod
        def is_even(cls, amount):
            if amount % 2:
                raise ValueError("it is odd")
            return amount

    def pay(payment: Payment) -> None: ...

    def at_most_ten(ctx, amount):
        if amount > 10:
            raise ModelRetry("at most ten")

    person = Person()
    tools = [
        Tool(pay, requires_approval=True),
        Tool(refund, requires_approval=True, args_validator=at_most_ten),
        whose,
    ]
    turns = code("whose(1); pay(3)"), code("whose(1); refund(11)")
    odd, large = talk(agent_of(tools, approve=person), *turns).replies
    assert "ToolArgumentError: pay: `amount`: Value error, it is odd" in odd
    assert "ToolArgumentError: refund: at most ten" in large
    assert person.asked == []
    assert odd.splitlines()[-1] == large.splitlines()[-1]
    assert "whose" in odd.splitlines()[-1]


def test_failures_are_errors_in_the_script_and_cost_execute_code_no_retries(agent_of):
    def fail(how: str) -> str:
        errors = {"retry": ModelRetry, "failed": ToolFailed, "bug": KeyError}
        raise errors[how]("no luck")

    async def slow() -> None:
        await asyncio.Event().wait()

    def later() -> None:
        raise CallDeferred

    calls = caught("fail('retry')", "fail('failed')", "fail('bug')", "slow()", "later()")
    agent = agent_of([Tool(fail, max_retries=4), Tool(slow, timeout=0.05), later])
    chat = talk(agent, *[code("fail('retry')")] * 3, calls)
    assert [part.outcome for part in chat.returns] == ["failed"] * 3 + ["success"]
    lines = chat.replies[-1].splitlines()
    assert lines[:4] == [
        "ToolError fail: no luck",
        "ToolError fail: no luck",
        "ToolError fail: KeyError: 'no luck'",
        "ToolTimeoutError slow: Timed out after 0.05 seconds.",
    ]
    assert lines[4].startswith("ToolBlockedError later: its result is deferred")


def test_the_agents_hooks_see_and_decide_inner_calls(agent_of):
    seen = []

    class Guard(AbstractCapability):
        async def before_tool_execute(self, ctx, *, call, tool_def, args):
            seen.append(call.tool_name)
            if args.get("amount") == 2:
                raise ToolFailed("not two")
            if args.get("amount") == 3:
                raise PermissionError("stop the run")
            return args

        async def after_tool_execute(self, ctx, *, call, tool_def, args, result):
            return result.upper() if call.tool_name == "refund" else result

    agent = agent_of([refund], {"capabilities": [Guard()]})
    chat = talk(agent, caught("refund(1)", "refund(2)"))
    assert chat.replies[0].splitlines()[:2] == ["REFUNDED 1", "ToolBlockedError refund: not two"]
    assert seen == ["execute_code", "refund", "refund"]
    with pytest.raises(PermissionError, match="stop the run"):
        talk(agent, caught("refund(3)", "refund(1)"))
    assert len(seen) == 5


def test_the_agents_prepare_tools_hides_inner_tools(agent_of):
    async def no_refunds(ctx, definitions):
        return [each for each in definitions if each.name != "refund"]

    agent = agent_of([whose, refund], {"capabilities": [PrepareTools(no_refunds)]})
    chat = talk(agent, code("tools.refund(amount=1)"))
    assert "whose" in chat.description and "refund" not in chat.description
    assert chat.returns[0].outcome == "failed"


@pytest.mark.parametrize("script", [caught(*["work(1)"] * 9), in_parallel("work", 9)])
def test_inner_calls_count_against_the_limit_which_a_script_cannot_catch(agent_of, script):
    ran = []

    async def work(n: int) -> int:
        ran.append(n)
        await asyncio.sleep(0.05)  # Long enough for parallel calls to be under way together.
        return n

    agent = agent_of([work])
    enough = talk(agent, script, usage_limits=UsageLimits(tool_calls_limit=10))
    assert enough.result.usage.tool_calls == 10
    ran.clear()
    with pytest.raises(UsageLimitExceeded, match="tool_calls_limit of 4"):
        talk(agent, script, usage_limits=UsageLimits(tool_calls_limit=4))
    assert len(ran) == 3


def test_the_limit_leaves_room_for_the_models_other_calls(agent_of):
    agent = agent_of([refund], {"tools": [whose]})
    turn = [("whose", {"n": 1}), code("refund(1)"), ("whose", {"n": 2})]
    assert talk(agent, turn, usage_limits=UsageLimits(tool_calls_limit=4)).result.output == "done"
    with pytest.raises(UsageLimitExceeded):
        talk(agent, turn, usage_limits=UsageLimits(tool_calls_limit=3))


@pytest.mark.parametrize(
    ("sequential", "limit", "most"),
    [(False, None, 4), (True, None, 1), (False, 1, 1), (False, 2, 2)],
)
def test_calls_overlap_as_far_as_the_framework_lets_them(agent_of, sequential, limit, most):
    overlap = Overlap()
    full = asyncio.Event()

    async def work(n: int) -> int:
        with overlap:
            if overlap.now == most:
                full.set()
            await full.wait()
            await asyncio.sleep(0.05)  # Time for one too many to come in.
        return n

    agent = agent_of([Tool(work, sequential=sequential)], {"max_tool_concurrency": limit})
    assert talk(agent, in_parallel("work", 4)).replies == ["[0, 1, 2, 3]"]
    assert overlap.most == most


CHAINED_GUARDS = {
    "filtered": lambda ctx, tool: tool.name != "refund",
    "prepared": lambda ctx, tools: [tool for tool in tools if tool.name != "refund"],
    "approval_required": lambda ctx, tool, arguments: tool.name == "refund",
}


@pytest.mark.parametrize("method", CHAINED_GUARDS)
def test_a_chained_guard_applies_to_the_tools_inside(code_toolset, method):
    plain = code_toolset([whose, refund])
    guarded = getattr(plain, method)(CHAINED_GUARDS[method])
    script = code("print(whose(1))\nprint(refund(1))")
    assert talk(Agent(toolsets=[plain]), script, deps="ann").replies == ["ann1\nrefunded 1"]
    (reply,) = talk(Agent(toolsets=[guarded]), script, deps="ann").replies
    assert "ann1" in reply and "refunded" not in reply


@pytest.fixture(params=["direct", "script"])
def guess(request, agent_of):
    """Runs steps of guesses at a PIN, and notes each guess's `ctx.retry` in `guess.retries`."""

    def unlock(ctx: RunContext[None], pin: int) -> str:
        run.retries.append(ctx.retry)
        if pin != 7:
            raise ModelRetry("wrong")
        return "open"

    def run(*steps, **options):
        tools = [Tool(unlock, max_retries=2, sequential=True)]
        if request.param == "direct":
            turns = [[("unlock", {"pin": pin}) for pin in step] for step in steps]
            return talk(Agent(tools=tools), *turns, **options)
        turns = [caught(*(f"unlock({pin})" for pin in step)) for step in steps]
        return talk(agent_of(tools), *turns, **options)

    run.retries = []
    return run


def test_each_step_in_which_a_tool_fails_costs_it_a_retry(guess):
    with pytest.raises(ToolRetriesExceeded) as raised:
        guess([1, 2, 3], [4, 7], [5, 6])
    assert guess.retries == [0, 0, 0, 1, 1, 2]
    assert (raised.value.tool_name, raised.value.last_cause) == ("unlock", "model_retry")


def test_a_step_of_successes_gives_the_retries_back(guess):
    guess([1], [2], [7], [3])
    assert guess.retries == [0, 1, 2, 0]


def test_failed_calls_count_against_the_limit_in_their_own_step_only(guess):
    limits = UsageLimits(tool_calls_limit=5)
    assert guess([1, 2, 3], [4, 5, 6], usage_limits=limits).result.output == "done"
    with pytest.raises(UsageLimitExceeded):
        guess([1] * 6, usage_limits=limits)
