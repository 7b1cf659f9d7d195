"""Where callbacks run, and what ends them."""

import asyncio
import contextvars
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from protoagent_host import HostError, ToolError
from support import TIMEOUT, eventually, failure, is_running, printed

USER = contextvars.ContextVar("user")
FORTY_AT_ONCE = """
from concurrent.futures import ThreadPoolExecutor
print(sum(ThreadPoolExecutor(40).map(lambda _: tools.meet(), range(40))))
"""


def test_sync_tools_overlap(host_of):
    barrier = threading.Barrier(40, timeout=TIMEOUT)

    def meet() -> int:
        return barrier.wait()

    host = host_of(meet)
    assert printed(host, FORTY_AT_ONCE) == asyncio.run(host.arun(FORTY_AT_ONCE)).stdout.strip()
    assert not barrier.broken


def test_overlapping_runs_each_keep_their_context(host_of):
    barrier, seen = threading.Barrier(4, timeout=TIMEOUT), []

    def plain() -> str:
        barrier.wait()
        return USER.get()

    async def awaited() -> str:
        return USER.get()

    host = host_of(
        plain,
        awaited,
        policy=lambda call: call.session_id == USER.get(),
        on_audit=lambda row: seen.append(row.session_id == USER.get()),
    )
    script, users = "print(tools.plain(), tools.awaited())", list("abcd")

    def run(user):
        USER.set(user)
        return host.run(script, session_id=user).stdout

    async def arun(user):
        USER.set(user)
        return (await host.arun(script, session_id=user)).stdout

    async def gather():
        return await asyncio.gather(*map(arun, users))

    expected = [f"{user} {user}\n" for user in users]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(run, users)) == expected
    assert asyncio.run(gather()) == expected
    assert seen == [True] * 16


def test_async_tools_run_on_the_callers_loop_or_else_on_one_that_lasts(host_of):
    loops = []

    async def note() -> None:
        loops.append(asyncio.get_running_loop())

    host = host_of(note)

    async def main():
        await host.arun("tools.note()")
        await host.acall("note")
        assert loops == [asyncio.get_running_loop()] * 2
        # As in a notebook, where a loop is always running.
        host.run("tools.note()")

    asyncio.run(main())
    host.call("note")
    assert loops[1] is not loops[2] is loops[3]


def test_a_tool_can_use_its_host(host_of):
    async def inner() -> int:
        return 7

    def plain() -> int:
        return host.call("inner")

    async def awaited() -> int:
        return await host.acall("inner")

    async def blocking() -> int:
        return host.call("inner")

    host = host_of(inner, plain, awaited, blocking)
    assert printed(host, "print(tools.plain(), tools.awaited())") == "7 7"
    with pytest.raises(ToolError, match="must use `arun` or `acall`"):
        host.call("blocking")


class Stuck:
    """An async tool that never returns."""

    name = __name__ = "stuck"

    def __init__(self):
        self.began, self.cleaned_up, self.pid = threading.Event(), False, None

    async def __call__(self, pid: int = 0) -> None:
        self.pid = pid
        self.began.set()
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.02)
            self.cleaned_up = True


def test_a_call_that_times_out_is_cancelled(host_of):
    stuck = Stuck()
    host = host_of(stuck, call_timeout=0.5)
    assert failure(host, "tools.stuck()").startswith("ToolTimeoutError")
    assert stuck.cleaned_up


def test_a_run_that_times_out_cancels_its_calls(host_of):
    stuck = Stuck()
    host = host_of(stuck, timeout=2)
    host.prepare()
    outcome = asyncio.run(host.arun("print('so far')\ntools.stuck()"))
    assert (outcome.timed_out, outcome.stdout, stuck.cleaned_up) == (True, "so far\n", True)


@pytest.mark.parametrize("by_shutdown", [False, True])
def test_cancelling_arun_ends_the_script_and_its_calls(host_of, by_shutdown):
    stuck, rows = Stuck(), []
    host = host_of(stuck, on_audit=rows.append)

    async def main():
        run = asyncio.create_task(host.arun("import os\ntools.stuck(pid=os.getpid())"))
        assert await asyncio.to_thread(stuck.began.wait, TIMEOUT)
        assert is_running(stuck.pid)
        if not by_shutdown:
            run.cancel()
            with pytest.raises(asyncio.CancelledError):
                await run
            assert stuck.cleaned_up and not is_running(stuck.pid)

    asyncio.run(main())
    assert stuck.cleaned_up and not is_running(stuck.pid)
    assert [(row.tool, row.success) for row in rows] == [("ptc:stuck", False)]
    assert printed(host, "print('still usable')") == "still usable"


def test_closing_cancels_runs_and_refuses_more(host_of):
    stuck = Stuck()
    host = host_of(stuck)

    async def main():
        async with host:
            run = asyncio.create_task(host.arun("tools.stuck()"))
            assert await asyncio.to_thread(stuck.began.wait, TIMEOUT)
        return await run

    assert asyncio.run(main()).cancelled and stuck.cleaned_up
    with pytest.raises(HostError, match="closed"):
        host.run("")


def test_other_threads_run_while_a_run_waits(host_of, tmp_path):
    host = host_of(script_grants={"write": tmp_path})
    began, go_on = tmp_path / "began", tmp_path / "go_on"
    script = f"""
        import os, time
        open({str(began)!r}, "w").close()
        while not os.path.exists({str(go_on)!r}):
            time.sleep(0.01)
        print("released")
    """
    with ThreadPoolExecutor() as threads:
        threads.submit(lambda: eventually(began.exists) and go_on.touch())
        assert printed(host, script) == "released"
