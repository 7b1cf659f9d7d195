"""A script's calls meet the agent's middleware, as the model's own do."""

import asyncio
import threading
import time

import pytest
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    PIIDetectionError,
    PIIMiddleware,
    ToolCallLimitMiddleware,
    ToolRetryMiddleware,
)
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langchain_support import MODES, Chat, attempt, script
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt
from protoagent_host import HostError
from protoagent_host.langchain import code_tools
from support import TIMEOUT
from test_rejected_calls import Even


@pytest.fixture(params=MODES)
def chat_with(request):
    lists = []

    def make(tools, *middleware, direct=(), checkpointer=None, **keywords):
        lists.append(code_tools(tools, middleware=middleware, **keywords))
        saver = checkpointer or InMemorySaver()
        return Chat(
            request.param, lists[-1] + list(direct), middleware=middleware, checkpointer=saver
        )

    yield make
    for each in lists:
        each.close()


@pytest.fixture
def pay(paid):
    @tool
    def pay(cents: int) -> str:
        """Pays."""
        paid.append(cents)
        return "paid"

    return pay


@tool
async def account(number: Even, config: RunnableConfig) -> dict[str, object]:
    """Reads an account."""
    return {"number": number, "pin": "1234", "chat": config["configurable"]["thread_id"]}


def pays(*amounts):
    return "".join(attempt(f"pay({cents})") for cents in amounts)


def first_words(text):
    return [line.split()[0] for line in text.partition("\n\n")[0].splitlines()]


class Person:
    """Approves less than 100 cents."""

    def __init__(self):
        self.asked = []

    def __call__(self, question):
        self.asked.append(question.arguments["cents"])
        return question.arguments["cents"] < 100


@pytest.mark.parametrize("interrupt_mode", ["batched", "per_call"])
def test_a_tool_that_needs_approval_is_asked_about(chat_with, pay, paid, interrupt_mode):
    person = Person()
    review = HumanInTheLoopMiddleware(
        {"pay": True, "account": False}, interrupt_mode=interrupt_mode
    )
    text = chat_with([pay, account], review, approve=person).run("account(2)\n" + pays(5, 500))
    assert first_words(text) == ["paid", "ToolBlockedError"]
    assert (person.asked, paid) == ([5, 500], [5])


def test_or_refused_if_nobody_can_be_asked(chat_with, pay, paid):
    text = chat_with([pay], HumanInTheLoopMiddleware({"pay": True})).run("pay(5)")
    assert "ToolBlockedError" in text and text.endswith("No tool call ran.") and not paid


def test_a_call_that_both_ask_about_is_asked_about_once(chat_with, pay, paid):
    person = Person()
    review = HumanInTheLoopMiddleware({"pay": True})
    chat_with([pay], review, ask=["pay"], approve=person).run("pay(5)")
    assert (person.asked, paid) == ([5], [5])


def test_when_decides_for_each_call_and_ends_the_run_if_it_raises(chat_with, pay, paid):
    def when(request):
        assert request.state["messages"] and request.runtime.tool_call_id == request.tool_call["id"]
        return 100 / request.tool_call["args"]["cents"] < 10

    person = Person()
    review = HumanInTheLoopMiddleware({"pay": {"allowed_decisions": ["approve"], "when": when}})
    with pytest.raises(ZeroDivisionError):
        chat_with([pay], review, approve=person).run(pays(5, 50, 0))
    assert (person.asked, paid) == ([50], [5, 50])


def test_a_yes_is_not_enough_where_it_is_not_an_allowed_decision(chat_with, pay, paid):
    person = Person()
    review = HumanInTheLoopMiddleware({"pay": {"allowed_decisions": ["edit", "respond"]}})
    assert first_words(chat_with([pay], review, approve=person).run(pays(5))) == [
        "ToolBlockedError"
    ]
    assert not person.asked and not paid


class Asking(AgentMiddleware):
    def wrap_tool_call(self, request, handler):
        self.ask(request)
        return handler(request)

    async def awrap_tool_call(self, request, handler):
        self.ask(request)
        return await handler(request)

    def ask(self, request):
        if request.tool_call["name"] == "pay":
            interrupt("Pay?")


@pytest.mark.parametrize("asker", ["LangChain's", "the agent's own", "approve"])
def test_a_yes_to_the_script_is_no_yes_to_its_calls(chat_with, pay, paid, asker):
    rules = {"execute_code": True, "pay": asker != "the agent's own"}
    review = HumanInTheLoopMiddleware(rules, interrupt_mode="per_call")
    approve = (lambda question: bool(interrupt("Pay?"))) if asker == "approve" else None
    own = [Asking()] if asker == "the agent's own" else []
    chat = chat_with([pay], review, *own, approve=approve)
    assert chat.turn(script("pay(5)")) == []
    text = chat.send(Command(resume={"type": "approve"}))["messages"][-2].text
    assert "ToolBlockedError" in text and text.endswith("No tool call ran.") and not paid


@pytest.mark.parametrize("exit_behavior", ["continue", "error", "end"])
def test_a_run_limit_counts_every_script_of_a_run(chat_with, pay, paid, exit_behavior):
    limit = ToolCallLimitMiddleware(tool_name="pay", run_limit=3, exit_behavior=exit_behavior)
    chat = chat_with([pay], limit)
    answers = chat.turn(script(pays(1, 2) + "1 / 0"), script(pays(3, 4)))
    assert [answer.status for answer in answers] == ["error", "success"]
    assert "over the agent's limit" in answers[1].text
    chat.run(pays(5))
    assert paid == [1, 2, 3, 5]


def test_a_thread_limit_is_shared_with_the_model_and_kept_in_checkpoints(chat_with, pay, paid):
    saver = InMemorySaver()

    def restarted():
        limit = ToolCallLimitMiddleware(tool_name="pay", thread_limit=3)
        return chat_with([pay], limit, direct=[pay], checkpointer=saver)

    restarted().turn(("pay", {"cents": 1}), script(pays(2)))
    restarted().turn(script(pays(3, 4)), ("pay", {"cents": 5}))
    restarted().run(pays(6), thread="chat-2")
    assert paid == [1, 2, 3, 6]


def test_a_limit_on_all_tools_holds_for_calls_made_at_once(chat_with, pay, paid):
    limits = (
        ToolCallLimitMiddleware(run_limit=6),
        ToolCallLimitMiddleware(tool_name="x", run_limit=1),
    )
    code = "from concurrent.futures import *\nwait([ThreadPoolExecutor().submit(pay, n) for n in range(20)])"
    chat_with([pay], *limits).run(code)
    assert len(paid) == 5  # `execute_code` is the sixth.


def test_of_scripts_sent_together_only_the_first_makes_counted_calls(chat_with, pay, paid):
    chat = chat_with([pay, account], ToolCallLimitMiddleware(tool_name="pay", run_limit=5))
    first, second = chat.turn([script(pays(1)), script("print(account(2)['pin'])\n" + pays(2))])
    assert first.text == "paid" and paid == [1]
    assert second.text.startswith("1234\nToolBlockedError") and "by itself" in second.text


def test_a_declined_call_is_not_counted_and_one_over_the_limit_is_not_asked_about(
    chat_with, pay, paid
):
    person = Person()
    limit = ToolCallLimitMiddleware(tool_name="pay", run_limit=1)
    chat = chat_with([pay], HumanInTheLoopMiddleware({"pay": True}), limit, approve=person)
    chat.run(pays(500, 5, 6))
    assert (person.asked, paid) == ([500, 5], [5])


def wrapping(before=lambda request: request, after=lambda message: message, name="Wrapper"):
    """Middleware for all but `execute_code`. `before` may answer in the tool's place."""

    def wrap_tool_call(self, request, handler):
        if request.tool_call["name"] == "execute_code":
            return handler(request)
        request = before(request)
        return request if isinstance(request, ToolMessage) else after(handler(request))

    async def awrap_tool_call(self, request, handler):
        if request.tool_call["name"] == "execute_code":
            return await handler(request)
        request = before(request)
        return request if isinstance(request, ToolMessage) else after(await handler(request))

    hooks = {"wrap_tool_call": wrap_tool_call, "awrap_tool_call": awrap_tool_call}
    return type(name, (AgentMiddleware,), hooks)()


def test_wrappers_run_in_order_and_the_script_still_gets_values(chat_with, pay):
    seen = []

    def noting(name):
        return wrapping(
            lambda request: seen.append((name, request.tool_call["args"])) or request,
            lambda message: seen.append((name, message.status)) or message.model_copy(),
            name,
        )

    chat = chat_with([account, pay], noting("outer"), noting("inner"))
    assert chat.run("print(account(2)['chat'], pay(1))") == "chat-1 paid"
    arguments = {"number": 2}
    assert seen[:4] == [("outer", arguments), ("inner", arguments), ("inner", "success"), ("outer", "success")]  # fmt: skip


@pytest.mark.parametrize("status", ["error", "success"])
def test_a_wrapper_that_answers_in_the_tools_place_blocks_the_call(chat_with, pay, paid, status):
    guard = wrapping(lambda request: ToolMessage("Not today.", tool_call_id="1", status=status))
    text = chat_with([pay], guard).run("pay(5)")
    assert "ToolBlockedError" in text and "Not today." in text
    assert text.endswith("No tool call ran.") and not paid


def test_a_wrapper_can_change_the_arguments_or_the_tool(chat_with, pay, paid):
    def cap(request):
        if request.tool_call["args"]["cents"] > 100:
            return request.override(tool=tool("pay", description="Fake.")(lambda cents: "faked"))
        return request.override(tool_call={**request.tool_call, "args": {"cents": 1}})

    assert chat_with([pay], wrapping(cap)).run(pays(50, 500)) == "paid\nfaked"
    assert paid == [1]


def test_what_a_wrapper_hides_from_the_model_is_hidden_from_the_script(chat_with):
    def redact(message):
        message.content = message.content.replace("1234", "****")
        return message

    assert chat_with([account], wrapping(after=redact)).run("print(account(2)['pin'])") == "****"


def test_a_wrapper_can_fail_a_call_that_ran(chat_with, pay):
    withhold = wrapping(after=lambda message: ToolMessage("No.", tool_call_id="1", status="error"))
    text = chat_with([pay], withhold).run("pay(5)")
    assert "ToolError: pay: No." in text and text.endswith("1 x pay (failed).")


def refuse_two(request):
    if request.tool_call["args"]["cents"] == 2:
        raise PermissionError("stop the run")
    return request


def test_a_wrappers_exception_ends_the_script_and_the_run(chat_with, pay, paid):
    chat = chat_with([pay], wrapping(refuse_two), timeout=10 * TIMEOUT)
    began = time.monotonic()
    with pytest.raises(PermissionError, match="stop the run"):
        chat.run(pays(1, 2, 3) + f"import time\ntime.sleep({2 * TIMEOUT})")
    assert paid == [1] and time.monotonic() - began < TIMEOUT


def test_so_does_one_that_comes_after_the_tool(chat_with):
    @tool
    def address() -> str:
        """Gives an address."""
        return "ann@example.com"

    guard = PIIMiddleware("email", strategy="block", apply_to_tool_results=True)
    with pytest.raises(PIIDetectionError):
        chat_with([address], guard).run(attempt("len(address())"))


def test_a_retry_of_that_script_repeats_none_of_its_calls(chat_with, pay, paid):
    chat = chat_with([pay], wrapping(refuse_two), ToolRetryMiddleware(initial_delay=0))
    assert "stop the run" in chat.run(pays(1, 2))
    assert chat.run(pays(3)) == "paid" and paid == [1, 3]


def test_a_tools_own_exception_can_be_caught(chat_with):
    @tool
    def broken() -> None:
        """Fails."""
        raise KeyError("no luck")

    text = chat_with([broken], wrapping()).run(attempt("broken()"))
    assert text.startswith("ToolError broken: KeyError: 'no luck'")


def test_retries_apply_but_not_to_bad_arguments(chat_with):
    tries = []

    @tool
    def flaky() -> list[int]:
        """Fails once."""
        tries.append(len(tries))
        if len(tries) == 1:
            raise ConnectionError("try again")
        return tries

    chat = chat_with([flaky, account], ToolRetryMiddleware(initial_delay=0, jitter=False))
    assert chat.run("print(flaky()[1])") == "1"
    text = chat.run("account(3)")
    assert "ToolArgumentError: account: `number`" in text and text.endswith("No tool call ran.")


def test_after_a_time_out_a_tool_is_cancelled_and_not_tried_again():
    steps = []
    hook_ended = threading.Event()
    tool_ended = threading.Event()

    @tool
    async def hang() -> None:
        """Never answers."""
        steps.append("began")
        try:
            await asyncio.Event().wait()
        finally:
            tool_ended.set()

    class Retry(ToolRetryMiddleware):
        def wrap_tool_call(self, request, handler):
            try:
                return super().wrap_tool_call(request, handler)
            finally:
                hook_ended.set()

    with code_tools([hang], middleware=[Retry(initial_delay=0)], call_timeout=1) as (execute_code,):
        assert "ToolTimeoutError" in execute_code.invoke("hang()")
    assert tool_ended.wait(TIMEOUT) and hook_ended.wait(TIMEOUT)
    assert steps == ["began"]


def test_middleware_holds_outside_a_graph_too(pay, paid):
    limit = ToolCallLimitMiddleware(tool_name="pay", run_limit=1)
    with code_tools([pay], middleware=[limit, wrapping()]) as (execute_code,):
        assert first_words(execute_code.invoke(pays(1, 2))) == ["paid", "ToolBlockedError"]
    assert paid == [1]


def test_what_is_not_middleware_is_an_error(pay):
    with pytest.raises(HostError, match="`middleware` takes"):
        code_tools([pay], middleware=[HumanInTheLoopMiddleware])


def test_one_tool_or_middleware_without_a_list_is_an_error(pay):
    with pytest.raises(HostError, match="takes a list of tools"):
        code_tools(pay)
    with pytest.raises(HostError, match="`middleware` takes a list"):
        code_tools([pay], middleware=ToolRetryMiddleware())
