"""A call that a function's own validation rejects isn't listed as one that ran."""

from typing import Annotated

import pytest
from langchain_core.tools import StructuredTool
from protoagent_host import Host, ToolError
from pydantic import AfterValidator, v1


def even(number):
    if number % 2:
        raise ValueError("it is odd")
    return number


Even = Annotated[int, AfterValidator(even)]


def payOut(cents: Even, shares: list[Even]) -> None:
    """Fails once it has been reached."""
    raise ToolError("no such account", "arguments")


async def pay_out_later(cents: Even, shares: list[Even]) -> None:
    payOut(cents, shares)


@pytest.mark.parametrize("tool", [payOut, pay_out_later, StructuredTool.from_function(payOut)])
def test_a_call_is_listed_only_if_it_reached_the_function(tool):
    with Host(tools=["payOut"]) as host:
        host.register(tool, name="payOut")
        rejected = host.run("pay_out(1, [2, 3])")
        reached = host.run("pay_out(2, [])")
    problems = "`cents`: Value error, it is odd\n  `shares[1]`: Value error, it is odd"
    assert f"ToolArgumentError: pay_out: {problems}" in rejected.stderr
    assert rejected.for_model().endswith("No tool call ran.")
    assert [(call.tool, call.kind) for call in rejected.calls] == [("payOut", "arguments")]
    assert "ToolArgumentError: no such account" in reached.stderr
    assert reached.for_model().endswith("would run again: 1 x pay_out (failed).")


def test_langchains_other_ways_to_reject_a_call_are_not_listed(host_of):
    class Old(v1.BaseModel):
        cents: int
        shares: list[int]
        _is_even = v1.validator("cents", allow_reuse=True)(lambda value: even(value))

    for options, message in [
        ({"args_schema": Old}, "ToolArgumentError: pay_out: `cents`: it is odd"),
        ({"handle_validation_error": "try again"}, "ToolError: pay_out: try again"),
    ]:
        outcome = host_of(StructuredTool.from_function(payOut, **options)).run("pay_out(1, [])")
        assert message in outcome.stderr
        assert outcome.for_model().endswith("No tool call ran.")


def test_a_tool_whose_own_call_is_rejected_is_listed(host_of):
    def relay() -> None:
        host.call("payOut", {"cents": 1, "shares": []})

    host = host_of(payOut, relay)
    outcome = host.run("relay()")
    assert "ToolArgumentError: payOut: `cents`" in outcome.stderr
    assert outcome.for_model().endswith("would run again: 1 x relay (failed).")
