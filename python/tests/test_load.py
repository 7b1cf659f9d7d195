"""Runs that wait their turn, and calls that end before Python has seen them."""

import asyncio
import time

import pytest
from protoagent_host import ToolError
from support import printed


def test_a_run_that_a_tool_starts_does_not_wait_for_its_callers_turn(host_of):
    def plain(script: str) -> str:
        return printed(host, script)

    async def awaited(script: str) -> str:
        return (await host.arun(script)).stdout.strip()

    host = host_of(plain, awaited, max_runs=1)
    assert printed(host, """print(plain("print(awaited('print(7)'))"))""") == "7"


def test_a_call_that_timed_out_while_the_loop_was_busy_is_never_made(host_of, tmp_path):
    made, audit = [], tmp_path / "audit.jsonl"

    def pay() -> None:
        made.append("pay")

    host = host_of(pay, call_timeout=0.05, audit=audit)

    async def call_on_a_blocked_loop():
        calling = asyncio.ensure_future(host.acall("pay", {}))
        await asyncio.sleep(0)
        while not (audit.exists() and audit.read_text()):
            time.sleep(0.01)  # noqa: ASYNC251
        # The call is taken back in the host's next turn, which may follow the row.
        assert host.run("pass").ok
        await calling

    with pytest.raises(ToolError, match="timed out"):
        asyncio.run(call_on_a_blocked_loop())
    assert not made


def test_rows_are_numbered_within_their_run(host_of):
    def nothing() -> None:
        pass

    rows = []
    printed(host_of(nothing, on_audit=rows.append), "nothing()\nnothing()")
    assert [row.call_number for row in rows] == [0, 1]
