"""`approve`, and the policy hook's "ask"."""

import asyncio
import contextvars

import pytest
from protoagent_host import Call, HostError, ToolError
from protoagent_host._callbacks import NeedsApproval
from support import failure, printed

TOGETHER = """
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(8) as pool:
    calls = [pool.submit(pay, n) for n in range(8)]
print(sum(call.exception() is None for call in calls))
"""


def pay(n: int) -> int:
    return n


@pytest.mark.parametrize("is_async", [False, True])
def test_a_script_goes_on_from_a_yes_and_gets_an_error_for_a_no(host_of, is_async):
    user, questions, rows = contextvars.ContextVar("user"), [], []

    def approve(question):
        questions.append((user.get(), question.text))
        return question.arguments["n"] < 5

    async def approve_async(question):
        return approve(question)

    user.set("ann")
    hook = approve_async if is_async else approve
    host = host_of(pay, ask=["pay"], approve=hook, on_audit=rows.append)
    outcome = asyncio.run(host.arun("print(pay(1))\npay(9)"))
    assert outcome.stdout == "1\n" and "ToolBlockedError" in outcome.stderr
    assert [row.approval for row in rows] == ["approved", "declined"]
    assert questions[1][0] == "ann" and '"n": 9' in questions[1][1]


@pytest.mark.parametrize(("answer", "made"), [("all", "8"), ("for_run", "8"), ("none", "0")])
def test_one_answer_can_cover_the_calls_that_wait_together(host_of, answer, made):
    questions = []
    host = host_of(pay, ask=["pay"], approve=lambda asked: questions.append(asked) or answer)
    assert printed(host, TOGETHER) == made
    assert len(questions) < 8
    first = questions[0]
    assert first.text_for_all.count("pay {") == 1 + len(first.also_waiting)


@pytest.mark.parametrize("answer", [None, 1, "no", "yes", [True]])
def test_an_answer_is_not_judged_by_its_truth(host_of, answer):
    host = host_of(pay, ask=["pay"], approve=lambda _: answer)
    assert "ToolBlockedError" in (said := failure(host, "pay(1)")) and "not a bool" in said


def test_an_approver_that_raises_refuses_and_is_the_cause(host_of):
    host = host_of(pay, ask=["pay"], approve=lambda _: 1 / 0)
    with pytest.raises(ToolError, match="asking failed: ZeroDivisionError") as raised:
        host.call("pay", {"n": 1})
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_an_async_approver_is_cancelled_when_its_question_expires(host_of):
    endings = []

    async def approve(_):
        try:
            await asyncio.Future()
        finally:
            endings.append("cancelled")

    host = host_of(pay, ask=["pay"], approve=approve, approval_timeout=1)
    assert "nobody answered in time" in failure(host, "pay(1)")
    assert endings == ["cancelled"]


def test_a_run_or_a_call_can_have_its_own_approver(host_of):
    host = host_of(pay, ask=["pay"])
    assert "nobody to ask" in failure(host, "pay(1)")
    assert host.run("pay(1)", approve=lambda _: True).value == 1
    assert host.call("pay", {"n": 2}, approve=lambda _: True) == 2
    with pytest.raises(HostError, match="`approve` must be a function"):
        host.run("", approve=True)


def test_the_policy_hook_can_answer_ask_and_a_tool_can_tell(host_of):
    def check(call: Call, n: int) -> bool:
        return call.approved

    def policy(call):
        return "ask" if call.arguments["n"] > 5 else None

    host = host_of(check, policy=policy, approve=lambda _: True)
    assert host.run("[check(1), check(9)]").value == [False, True]


def test_a_call_that_its_handler_gives_back_has_one_row_and_runs_only_after_a_yes(
    host_of, tmp_path
):
    def guarded(call: Call, n: int) -> int:
        if not call.approved or n == 3:
            raise NeedsApproval
        return n

    audit = tmp_path / "audit"
    host = host_of(guarded, approve=lambda asked: asked.arguments["n"] < 5, audit=audit)
    assert host.run("guarded(1)").value == 1
    assert "No tool call ran" in host.run("guarded(9)").for_model()
    assert "asked for approval again" in failure(host, "guarded(3)")
    host.close()
    assert len(audit.read_text().splitlines()) == 3
    assert not list(tmp_path.glob("audit.pending/*"))
