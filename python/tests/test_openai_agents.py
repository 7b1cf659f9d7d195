"""`code_tools` in a real agent of the OpenAI Agents SDK, whose model is scripted."""

import asyncio
import base64
import datetime
import enum
import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Annotated, Literal, Optional

import pytest
from agent_support import PNG, Overlap, Person, caught, code, in_parallel, session_in
from agents import (
    Agent,
    AgentHooks,
    FunctionTool,
    RunConfig,
    RunContextWrapper,
    Runner,
    ToolExecutionConfig,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrailTripwireTriggered,
    ToolOutputGuardrailTripwireTriggered,
    ToolOutputImage,
    ToolOutputText,
    ToolTimeoutError,
    WebSearchTool,
    function_tool,
    handoff,
    set_trace_processors,
    tool_input_guardrail,
    tool_output_guardrail,
)
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from agents.tool_context import ToolContext
from protoagent_host import HostError, ToolError
from protoagent_host.openai_agents import code_tools
from pydantic import BaseModel, Field, field_validator
from support import TIMEOUT
from typing_extensions import TypedDict

# The default processor sends traces to OpenAI.
set_trace_processors([])

PNG_URL = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"


class Chat:
    """A model that makes the given calls, a turn each. A turn may be a list, or a function."""

    def __init__(self, *turns):
        self._turns = list(turns)
        self.offers = []
        self.replies = []
        self.model = ScriptedModel([ModelStep.respond(self._respond)] * (len(turns) + 1))

    def _respond(self, call):
        self.offers.append({tool.name: getattr(tool, "description", "") for tool in call.tools})
        assert len(self.offers[-1]) == len(call.tools)
        self.replies = [item["output"] for item in call.input if "output" in item]
        if not self._turns:
            return [assistant_message("done")]
        turn = self._turns.pop(0)
        turn = turn(self.replies) if callable(turn) else turn
        calls = turn if isinstance(turn, list) else [turn]
        return [function_call(*each, call_id=uuid.uuid4().hex) for each in calls]

    @property
    def description(self):
        return self.offers[0]["execute_code"]


def talk(agent, *turns, user="ann", **config):
    chat = Chat(*turns)
    config = RunConfig(model=chat.model, **config)
    chat.result = asyncio.run(Runner.run(agent, "go", context=user, run_config=config))
    return chat


@pytest.fixture
def agent_of():
    made = []

    def make(tools, agent=None, /, **keywords):
        made.append(code_tools(tools, **keywords))
        return Agent("assistant", tools=made[-1], **agent or {})

    yield make
    for tools in made:
        tools.close()


@function_tool
def whose(ctx: RunContextWrapper[str], n: int) -> str:
    return f"{ctx.context}{n}"


def refund(amount: int) -> str:
    """Gives money back."""
    return f"refunded {amount}"


def is_admin(ctx, agent):
    return ctx.context == "admin"


def test_tools_get_the_context_and_a_call_id_of_their_own(agent_of):
    def ids(ctx: ToolContext[str]) -> list[str]:
        return [f"{ctx.agent.name}.{ctx.tool_name}", ctx.tool_call_id]

    chat = talk(agent_of([whose, ids]), code("a, b = ids(), ids()\nprint(whose(1), a[0], a != b)"))
    assert chat.replies == ["ann1 assistant.ids True"]
    assert list(chat.offers[0]) == ["execute_code"]


def test_the_context_is_neither_shown_nor_settable(agent_of):
    chat = talk(agent_of([whose]), code("whose(n=1, ctx={'context': 'bob'})"))
    assert "whose(n: int) ->" in chat.description
    assert "Error" in chat.replies[0] and "bob1" not in chat.replies[0]


def test_a_context_that_the_sdk_takes_for_an_argument_is_refused():
    def orders(ctx: Optional[RunContextWrapper[str]] = None) -> str:
        return ctx.context

    with pytest.raises(HostError, match="the context `ctx` of `orders`"):
        code_tools([orders])


def test_a_streamed_run(agent_of):
    chat = Chat(code("whose(1)"))

    async def stream():
        config = RunConfig(model=chat.model)
        run = Runner.run_streamed(agent_of([whose]), "go", context="ann", run_config=config)
        return [event async for event in run.stream_events()]

    assert asyncio.run(stream()) and chat.replies == ["ann1"]


class Priority(enum.Enum):
    LOW = "low"
    HIGH = "high"


class Address(BaseModel):
    city: str
    postal_code: str = Field("none", alias="postalCode")


class Customer(BaseModel):
    id: uuid.UUID
    address: Address


@dataclass
class Invoice:
    total: Decimal
    due: datetime.date


class Row(TypedDict):
    price: float


def test_realistic_tools(agent_of):
    @function_tool
    def find_customer(ctx: RunContextWrapper[str], id: uuid.UUID) -> Customer:
        """Finds a customer.

        Args:
            id: From the CRM.
        """
        return Customer(id=id, address=Address(city=ctx.context, postalCode="0150"))

    @function_tool
    async def invoice(day: datetime.date, total: Decimal = Decimal("9.90")) -> Invoice:
        return Invoice(total, day + datetime.timedelta(days=30))

    @function_tool
    def move(address: Annotated[Address, "Where to."]) -> str:
        return f"{address.city} {address.postal_code}"

    @function_tool
    def triage(priority: Priority, team: Literal["a", "b"] = "a") -> Priority:
        assert priority is Priority.HIGH
        return Priority.LOW

    @function_tool
    def page(size: Annotated[int, Field(ge=1, le=50)] = 20, after: Optional[str] = None) -> list:
        return [size, after]

    @function_tool(name_override="sum-prices")
    def total(rows: list[Row]) -> float:
        return sum(row["price"] for row in rows)

    @function_tool(strict_mode=False)
    def tag(labels: dict[str, str]):
        return {"type": "text", "text": "data", **labels}

    def forget() -> None:
        pass

    class Counter:
        async def __call__(self, step: int = 3) -> int:
            return step

    async def invoke(ctx, arguments):
        return json.loads(arguments)["a"] * 2

    schema = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}
    double = FunctionTool("double", "Doubles.", schema, invoke)
    count = function_tool(Counter(), name_override="count")
    tools = [find_customer, invoice, move, triage, page, total, tag, forget, double, count]
    script = code("""
        import datetime, uuid, pandas
        print(find_customer(uuid.UUID(int=1))["address"])
        print(invoice(datetime.date(2024, 1, 2)))
        print(move({"city": "Rome"}), triage("high"), page(), page(size=5, after="x"))
        print(sum_prices(pandas.DataFrame({"price": [1.5, 2]})), tag({"a": "b"}), forget())
        print(double(4), count() + 1)
    """)
    chat = talk(agent_of(tools, detail="full"), script, user="Oslo")
    assert chat.replies[0].splitlines() == [
        "{'city': 'Oslo', 'postalCode': '0150'}",
        "{'total': '9.90', 'due': '2024-02-01'}",
        "Rome none low [20, None] [5, 'x']",
        "3.5 {'type': 'text', 'text': 'data', 'a': 'b'} None",
        "8 4",
    ]
    for shown in "-> {id: str<uuid>", "due: str<date>}", "-> int", "From the CRM.":
        assert shown in chat.description


def test_bytes_and_tables_cross_as_themselves(agent_of):
    import pandas

    @function_tool
    def store(ctx: RunContextWrapper[str], parts: list[bytes], day: datetime.date) -> list:
        return [ctx.context, [list(part) for part in parts], day.day]

    def load() -> bytes:
        return b"\xff\x00"

    def sales() -> pandas.DataFrame:
        return pandas.DataFrame({"n": [1, 2]})

    script = code("print(store([load(), b'\\xfe', b'abcd'], '2024-01-02'), sales())")
    assert talk(agent_of([store, load, sales]), script).replies == [
        "['ann', [[255, 0], [254], [97, 98, 99, 100]], 2] [{'n': 1}, {'n': 2}]"
    ]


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


def test_images_reach_the_script_and_the_model(agent_of):
    def screenshot() -> ToolOutputImage:
        return ToolOutputImage(image_url=PNG_URL)

    def report():
        link = {"type": "image", "image_url": "https://example.invalid/a.png"}
        return [ToolOutputText(text="Chart"), {"type": "image", "image_url": PNG_URL}, link]

    script = code("""
        result = report()
        print(result[0], [block["type"] for block in result.blocks])
        display(screenshot())
    """)
    text, image = talk(agent_of([screenshot, report]), script).replies[0]
    assert text["text"].startswith("Chart ['image', 'resource_link']")
    assert image == {"type": "input_image", "image_url": PNG_URL}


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


def test_one_tool_without_a_list_is_an_error():
    with pytest.raises(HostError, match="takes a list of tools"):
        code_tools(whose)


def test_the_hosts_limits_hold(agent_of):
    chat = talk(agent_of([whose], max_calls=1), caught("whose(1)", "whose(2)"))
    assert chat.replies[0].startswith("ann1\nToolBlockedError")


def test_a_session_lasts_for_its_conversation_and_no_other(agent_of):
    agent = agent_of([whose])
    first = talk(agent, code("x = whose(1)", session="new"), group_id="one")
    again = code("x", session=session_in(first.replies[0]))
    assert talk(agent, again, group_id="one").replies[0].startswith("ann1")
    assert "ann1" not in talk(agent, again, group_id="two").replies[0]


def test_with_no_conversation_a_session_lasts_for_one_agent_run(agent_of):
    def again(replies):
        return code("x", session=session_in(replies[0]))

    agent = agent_of([whose])
    first = talk(agent, code("x = whose(1)", session="new"), again)
    assert first.replies[1].startswith("ann1")
    assert "ann1" not in talk(agent, again(first.replies)).replies[0]


@pytest.mark.parametrize(("given", "expected"), [("t", "t"), (lambda ctx: ctx.context, "ann")])
def test_session_id_is_text_or_a_function(agent_of, given, expected):
    rows = []
    talk(agent_of([whose], session_id=given, on_audit=rows.append), code("whose(1)"))
    assert [row.session_id for row in rows] == [expected]


def test_a_large_catalog_is_searched_within_the_runs_own_tools(agent_of):
    names = [f"report_{number}" for number in range(400)]
    reports = [replace(whose, name=name, description=f"Reads {name} of it.") for name in names]
    agent = agent_of([*reports, function_tool(refund, is_enabled=is_admin)])
    turns = ("search_tools", {"query": "money back"}), ("describe_tools", {"names": ["refund"]})
    admin = talk(agent, *turns, code("refund(1)"), user="admin")
    assert list(admin.offers[0]) == ["execute_code", "search_tools", "describe_tools"]
    assert all("Gives money back." in reply for reply in admin.replies[:2])
    assert admin.replies[2] == "refunded 1"
    assert "Gives money back." not in str(talk(agent, *turns).replies)


def test_concurrent_users_get_their_own_context_tools_and_descriptions(agent_of):
    users = ["admin", "ann", "bob", "cy"]
    everyone = threading.Barrier(len(users), timeout=TIMEOUT)

    def meet(ctx: RunContextWrapper[str]) -> str:
        everyone.wait()
        return ctx.context

    class Hooks(AgentHooks):
        async def on_llm_start(self, *arguments):
            # Every run has been given its tools before any model reads them.
            await asyncio.to_thread(everyone.wait)

    agent = agent_of([meet, function_tool(refund, is_enabled=is_admin)], {"hooks": Hooks()})
    script = code("print(meet(), 'refund' in globals())")
    with ThreadPoolExecutor(len(users)) as pool:
        chats = list(pool.map(lambda user: talk(agent, script, user=user), users))
    for user, chat in zip(users, chats):
        assert chat.replies == [f"{user} {user == 'admin'}"]
        for offer in chat.offers:
            assert ("refund" in offer["execute_code"]) == (user == "admin")


def test_past_sixteen_sets_of_tools_a_run_finds_its_own_by_search(agent_of):
    def for_user(number):
        def is_enabled(ctx, agent):
            return ctx.context == number

        return function_tool(refund, name_override=f"own_{number}", is_enabled=is_enabled)

    agent = agent_of([whose, *map(for_user, range(17))])
    for number in range(16):
        assert f"own_{number}(" in talk(agent, user=number).description
    late = talk(agent, ("search_tools", {"query": "money"}), code("own_16(1)"), user=16)
    assert "whose(" in late.description and "own_" not in late.description
    assert late.replies[0].count("own_") == 1 and late.replies[1] == "refunded 1"


@pytest.mark.parametrize("setting", ["ask", "deny"])
def test_a_setting_may_name_a_hidden_tool_and_holds_when_it_shows(agent_of, setting):
    agent = agent_of([whose, function_tool(refund, is_enabled=is_admin)], **{setting: ["refund"]})
    assert talk(agent, code("whose(1)")).replies == ["ann1"]
    reply = talk(agent, code("tools.refund(amount=1)"), user="admin").replies[0]
    assert "Error" in reply and "refunded" not in reply


def test_a_misspelt_name_is_an_error(agent_of):
    with pytest.raises(HostError, match="refnud"):
        talk(agent_of([refund], ask=["refnud"]))


def test_the_hosts_own_tools_work_beside_the_frameworks(agent_of, tmp_path):
    (tmp_path / "a.txt").write_text("hello")
    chat = talk(agent_of([whose], workspace=tmp_path), code("print(read_file('a.txt'), whose(1))"))
    assert chat.replies == ["hello ann1"]


def test_tools_that_no_script_can_call_stay_direct(agent_of):
    expert = Agent("expert").as_tool("consult", "Asks an expert.")
    tools = [whose, WebSearchTool(), expert, function_tool(refund, name_override="ask_human")]
    chat = talk(agent_of(tools), ("ask_human", {"amount": 1}))
    assert set(chat.offers[0]) == {"execute_code", "web_search", "consult", "ask_human"}
    assert chat.replies == ["refunded 1"]


def test_handoffs_and_output_tools_are_refused_by_name(agent_of):
    with pytest.raises(HostError, match="`transfer_to_expert` isn't a tool"):
        code_tools([handoff(Agent("expert"))])
    stopping = agent_of([refund], {"tool_use_behavior": {"stop_at_tool_names": ["refund"]}})
    with pytest.raises(HostError, match="`refund` ends the agent's run"):
        talk(stopping)


def test_leaving_with_closes_the_host():
    with code_tools([whose]) as tools:
        agent = Agent("assistant", tools=tools)
        assert talk(agent, code("whose(1)")).replies == ["ann1"]
    with pytest.raises(HostError, match="closed"):
        talk(agent)
