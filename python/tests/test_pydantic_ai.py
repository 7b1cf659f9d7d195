"""`CodeToolset` in a real pydantic-ai agent, whose model is scripted."""

import asyncio
import datetime
import enum
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Annotated, Literal, Optional
from uuid import UUID

import pytest
from agent_support import PNG, Overlap, Person, caught, code, in_parallel, session_in
from protoagent_host import Host, HostError
from protoagent_host._code_tools import NEVER_BRIDGED
from protoagent_host.pydantic_ai import CodeToolset
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, field_validator
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    ApprovalRequiredToolset,
    BinaryContent,
    BinaryImage,
    CallDeferred,
    CombinedToolset,
    DeferredToolRequests,
    DeferredToolResults,
    ExternalToolset,
    FunctionToolset,
    ImageUrl,
    ModelResponse,
    ModelRetry,
    RunContext,
    TextPart,
    Tool,
    ToolCallPart,
    ToolDefinition,
    ToolFailed,
    ToolRetriesExceeded,
    ToolReturn,
    ToolReturnPart,
    UsageLimitExceeded,
    UsageLimits,
)
from pydantic_ai.capabilities import AbstractCapability, PrepareTools
from pydantic_ai.models.function import FunctionModel
from support import TIMEOUT


class Chat:
    """A model that makes the given calls, a turn each. A list is several calls in one turn."""

    def __init__(self, *turns):
        self._turns = list(turns)
        self.offers = []
        self.returns = []
        self.model = FunctionModel(self._respond)

    async def _respond(self, messages, info):
        self.offers.append({tool.name: tool.description for tool in info.function_tools})
        self.returns += [part for part in messages[-1].parts if isinstance(part, ToolReturnPart)]
        if not self._turns:
            return ModelResponse([TextPart("done")])
        turn = self._turns.pop(0)
        calls = turn if isinstance(turn, list) else [turn]
        return ModelResponse([ToolCallPart(*call) for call in calls])

    @property
    def replies(self):
        return [part.content for part in self.returns]

    @property
    def description(self):
        return self.offers[0]["execute_code"]


def talk(agent, *turns, **options):
    chat = Chat(*turns)
    chat.result = asyncio.run(agent.run("go", model=chat.model, **options))
    return chat


@pytest.fixture
def code_toolset():
    made = []

    def make(tools, /, **keywords):
        toolset = FunctionToolset(tools) if isinstance(tools, list) else tools
        made.append(CodeToolset(toolset, **keywords))
        return made[-1]

    yield make
    for toolset in made:
        toolset.close()


@pytest.fixture
def agent_of(code_toolset):
    def make(tools, agent=None, /, **keywords):
        return Agent(toolsets=[code_toolset(tools, **keywords)], **agent or {})

    return make


def whose(ctx: RunContext[str], n: int) -> str:
    return f"{ctx.deps}{n}"


def refund(amount: int) -> str:
    return f"refunded {amount}"


async def only_for_admin(ctx, definition):
    return definition if ctx.deps == "admin" else None


def test_tools_get_the_context_and_a_call_id_of_their_own(agent_of):
    def ids(ctx: RunContext[str]) -> list[str]:
        return [ctx.tool_name, ctx.tool_call_id]

    script = code("a, b = ids(), ids()\nprint(whose(1), a[0], a[1] != b[1])")
    chat = talk(agent_of([whose, ids]), script, deps="ann")
    assert chat.replies == ["ann1 ids True"]
    assert list(chat.offers[0]) == ["execute_code"]


def test_the_context_is_neither_shown_nor_settable(agent_of):
    script = code("whose(n=1, ctx={'deps': 'bob'})")
    chat = talk(agent_of([whose]), script, deps="ann")
    assert "whose(n: int) ->" in chat.description
    assert chat.returns[0].outcome == "failed"
    assert "ctx" in chat.replies[0] and "bob1" not in chat.replies[0]


class Priority(enum.Enum):
    LOW = "low"
    HIGH = "high"


class Address(BaseModel):
    city: str
    postal_code: str = Field("none", alias="postalCode")


class Customer(BaseModel):
    id: UUID
    address: Address


@dataclass
class Invoice:
    total: Decimal
    due: datetime.date


class Span(BaseModel):
    model_config = ConfigDict(strict=True)
    start: datetime.date
    days: int


def test_realistic_tools(agent_of):
    def find_customer(ctx: RunContext[str], id: UUID) -> Customer:
        """Finds a customer.

        Args:
            id: From the CRM.
        """
        return Customer(id=id, address=Address(city=ctx.deps, postalCode="0150"))

    async def invoice(day: datetime.date, total: Decimal = Decimal("9.90")) -> Invoice:
        return Invoice(total, day + datetime.timedelta(days=30))

    def move(address: Address) -> str:
        return f"{address.city} {address.postal_code}"

    def triage(priority: Priority, team: Literal["a", "b"] = "a") -> Priority:
        assert priority is Priority.HIGH
        return Priority.LOW

    def page(size: Annotated[int, Field(ge=1, le=50)] = 20, after: Optional[str] = None) -> list:
        return [size, after]

    def end_of(span: Span, note: str) -> datetime.date:
        return span.start + datetime.timedelta(span.days)

    def total(rows: list[dict[str, float]]) -> float:
        return sum(row["price"] for row in rows)

    def tag(**labels: str) -> dict[str, str]:
        return labels

    def forget() -> None:
        pass

    class Store:
        async def count(self, ctx: RunContext[str]) -> ToolReturn[int]:
            return ToolReturn(3)

    schema = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}
    double = Tool.from_schema(lambda a: a * 2, "double", "Doubles.", schema)
    tools = [find_customer, invoice, move, triage, page, end_of, total, tag, forget, double]
    script = code("""
        import datetime, uuid, pandas
        print(find_customer(uuid.UUID(int=1))["address"])
        print(invoice(datetime.date(2024, 1, 2)))
        print(move(city="Rome"), triage("high"), page(), page(size=5, after="x"))
        print(end_of({"start": datetime.date(2024, 1, 2), "days": 1}, ""))
        print(total(pandas.DataFrame({"price": [1.5, 2]})), tag(a="b"), forget())
        print(double(4), count() + 1)
    """)
    chat = talk(agent_of([*tools, Store().count], detail="full"), script, deps="Oslo")
    assert chat.replies[0].splitlines() == [
        "{'city': 'Oslo', 'postalCode': '0150'}",
        "{'total': '9.90', 'due': '2024-02-01'}",
        "Rome none low [20, None] [5, 'x']",
        "2024-01-03",
        "3.5 {'a': 'b'} None",
        "8 4",
    ]
    for shown in "-> {id: str<uuid>", "due: str<date>}", "count() -> int", "From the CRM.":
        assert shown in chat.description


def test_bytes_and_tables_cross_as_themselves(agent_of):
    import pandas

    class Upload(BaseModel):
        parts: list[bytes]
        day: datetime.date = Field(strict=True)

    def store(data: bytes, upload: Upload, encoded: Base64Bytes) -> list:
        return [list(data), list(upload.parts[0]), upload.day.day, list(encoded)]

    def nested(upload: Upload) -> list:
        return list(upload.parts[0])

    def load() -> bytes:
        return b"\xff\x00"

    def sales():
        return pandas.DataFrame({"n": [1, 2]})

    script = code("""
        print(store(load(), {"parts": [b"\\xfe"], "day": "2024-01-02"}, b"\\xfd"))
        print(nested(parts=[b"test"], day="2024-01-02"), sales())
    """)
    assert talk(agent_of([store, nested, load, sales]), script).replies[0].splitlines() == [
        "[[255, 0], [254], 2, [253]]",
        "[116, 101, 115, 116] [{'n': 1}, {'n': 2}]",
    ]


def test_a_model_that_would_not_decode_its_base64_is_refused(agent_of):
    class Blob(BaseModel):
        model_config = ConfigDict(ser_json_bytes="base64")
        data: bytes

    class Sound(Blob):
        model_config = ConfigDict(val_json_bytes="base64")

    def lopsided(blob: Blob) -> int:
        return len(blob.data)

    def sound(blob: Sound) -> int:
        return len(blob.data)

    chat = talk(agent_of([lopsided, sound]), caught("sound(b'ab')", "lopsided(b'ab')"))
    assert chat.replies[0].startswith("2\nToolArgumentError lopsided: `Blob.data` would get base64")


def test_a_tool_made_from_a_schema_gets_the_text_that_it_expects(agent_of):
    schema = {"type": "object", "properties": {"a": {"type": "string", "format": "binary"}}}
    echo = Tool.from_schema(lambda a: repr(a), "echo", "", schema)
    assert talk(agent_of([echo]), code("echo(a='test')")).replies == ["'test'"]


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


def test_images_reach_the_script_and_the_model(agent_of):
    def screenshot() -> BinaryImage:
        return BinaryImage(PNG, media_type="image/png")

    def report() -> ToolReturn:
        chart = BinaryContent(PNG, media_type="image/png")
        content = ["The chart:", chart, ImageUrl("https://example.invalid/a.png")]
        return ToolReturn({"n": 1}, content=content, metadata={"cost": 2})

    script = code("""
        result = report()
        print(result["n"], [block["type"] for block in result.blocks])
        display(screenshot())
    """)
    chat = talk(agent_of([screenshot, report]), script)
    text, image = chat.replies[0]
    assert text.startswith("1 ['text', 'image', 'resource_link']")
    assert isinstance(image, BinaryImage) and image.data == PNG
    assert list(chat.returns[0].metadata.values()) == [{"cost": 2}]


def test_an_image_of_another_library_is_a_block_too(agent_of):
    from PIL import Image

    def draw():
        return {"chart": Image.new("RGB", (2, 2))}

    _, image = talk(agent_of([draw]), code("display(draw())")).replies[0]
    assert image.data.startswith(b"\x89PNG")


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


def test_a_session_lasts_for_its_conversation_and_no_other(agent_of):
    agent = agent_of([whose])
    first = talk(agent, code("x = whose(1)", session="new"), deps="ann")
    again = code("x", session=session_in(first.replies[0]))
    same = talk(agent, again, message_history=first.result.all_messages())
    assert same.replies[0].startswith("ann1")
    assert talk(agent, again).returns[0].outcome == "failed"
    conversation = first.result.conversation_id
    intruder = talk(agent, again, conversation_id=conversation, user_id="bob")
    assert intruder.returns[0].outcome == "failed"


@pytest.mark.parametrize(("given", "expected"), [("t", "t"), (lambda ctx: ctx.deps, "ann")])
def test_session_id_is_text_or_a_function(agent_of, given, expected):
    rows = []
    talk(agent_of([whose], session_id=given, on_audit=rows.append), code("whose(1)"), deps="ann")
    assert [row.session_id for row in rows] == [expected]


def large_catalog():
    names = [f"report_{number}" for number in range(400)]
    tools = [Tool(whose, name=name, description=f"Reads {name} of the ledger.") for name in names]
    return [*tools, Tool(refund, description="Gives money back.", prepare=only_for_admin)]


def test_a_large_catalog_is_searched_within_the_runs_own_tools(agent_of):
    agent = agent_of(large_catalog())
    turns = ("search_tools", {"query": "money back"}), ("describe_tools", {"names": ["refund"]})
    admin = talk(agent, *turns, code("refund(1)"), deps="admin")
    assert list(admin.offers[0]) == ["execute_code", "search_tools", "describe_tools"]
    assert all("Gives money back." in reply for reply in admin.replies[:2])
    assert admin.replies[2] == "refunded 1"
    assert "Gives money back." not in str(talk(agent, *turns, deps="guest").replies)


def test_the_search_makes_way_for_the_frameworks_own(agent_of):
    agent = agent_of([*large_catalog(), Tool(whose, name="rare", defer_loading=True)])
    chat = talk(agent, ("search_functions", {"query": "report_7"}))
    assert "report_7(" in chat.replies[0]
    assert "look it up with search_functions" in chat.description


def test_concurrent_users_get_their_own_context_tools_and_descriptions(agent_of):
    users = ["admin", "ann", "bob", "cy"]
    all_in_a_call = threading.Barrier(len(users), timeout=TIMEOUT)

    def meet(ctx: RunContext[str]) -> str:
        all_in_a_call.wait()
        return ctx.deps

    async def personal(ctx, definition):
        return replace(definition, description=f"For user-{ctx.deps}.")

    agent = agent_of([Tool(meet, prepare=personal), Tool(refund, prepare=only_for_admin)])
    script = code("print(meet(), meet.__doc__.split()[1], 'refund' in globals())")
    with ThreadPoolExecutor(len(users)) as pool:
        chats = list(pool.map(lambda user: talk(agent, script, script, deps=user), users))
    for user, chat in zip(users, chats):
        assert chat.replies == [f"{user} user-{user}. {user == 'admin'}"] * 2
        for offer in chat.offers:
            assert [each for each in users if f"user-{each}" in offer["execute_code"]] == [user]
            assert ("refund" in offer["execute_code"]) == (user == "admin")


def test_tools_follow_the_steps_of_a_run(agent_of):
    async def from_the_second_step(ctx, definition):
        return definition if ctx.run_step > 1 else None

    script = code("tools.refund(amount=1)")
    chat = talk(agent_of([Tool(refund, prepare=from_the_second_step)]), script, script)
    assert [part.outcome for part in chat.returns] == ["failed", "success"]


@pytest.mark.parametrize("setting", ["ask", "deny"])
def test_a_setting_may_name_a_hidden_tool_and_holds_when_it_shows(agent_of, setting):
    agent = agent_of([whose, Tool(refund, prepare=only_for_admin)], **{setting: ["refund"]})
    assert talk(agent, code("whose(1)"), deps="ann").replies == ["ann1"]
    chat = talk(agent, code("tools.refund(amount=1)"), deps="admin")
    assert chat.returns[0].outcome == "failed" and "refunded" not in chat.replies[0]


def test_a_misspelt_name_is_an_error_or_else_a_warning(agent_of, caplog):
    with pytest.raises(HostError, match="refnud"):
        talk(agent_of([refund], ask=["refnud"]))
    with caplog.at_level(logging.WARNING, "protoagent_host"):
        talk(agent_of(ExternalToolset([]).prefixed("shop"), ask=["refnud"]))
    assert "`refnud`" in caplog.text


@pytest.mark.parametrize(
    "rename", [lambda ts: ts.prefixed("shop"), lambda ts: ts.renamed({"shop_refund": "refund"})]
)
def test_a_setting_must_use_a_tools_new_name(agent_of, rename):
    toolset = rename(FunctionToolset([Tool(refund, prepare=only_for_admin)]))
    with pytest.raises(HostError, match="can't ask about `refund`"):
        talk(agent_of(toolset, ask=["refund"]), deps="admin")
    agent = agent_of(toolset, ask=["shop_refund"])
    assert talk(agent, code("1"), deps="ann").replies == ["1"]
    chat = talk(agent, caught("shop_refund(1)"), deps="admin")
    assert chat.replies[0].startswith("ToolBlockedError")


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


def test_the_hosts_own_tools_and_hooks_work_beside_the_frameworks(agent_of, tmp_path):
    (tmp_path / "a.txt").write_text("hello")
    events = []
    agent = agent_of(
        [whose, refund],
        workspace=tmp_path,
        policy=lambda call: call.tool != "refund",
        on_event=events.append,
    )
    chat = talk(agent, caught("read_file('a.txt')", "whose(1)", "refund(1)"), deps="ann")
    assert chat.replies[0].startswith("hello\nann1\nToolBlockedError")
    assert events


def test_tools_that_no_script_can_call_stay_direct(agent_of):
    functions = [whose, Tool(refund, name="ask_human"), Tool(refund, ui_visibility="private")]
    external = ExternalToolset([ToolDefinition(name="in_browser")])
    toolset = CombinedToolset([FunctionToolset(functions), external])
    agent = agent_of(toolset, {"output_type": [str, DeferredToolRequests]})
    chat = talk(agent, ("ask_human", {"amount": 1}), ("in_browser", {}))
    assert set(chat.offers[0]) == {"execute_code", "ask_human", "refund", "in_browser"}
    assert chat.replies == ["refunded 1"]
    assert chat.result.output.calls[0].tool_name == "in_browser"


def test_the_names_that_stay_direct_are_those_that_the_host_never_bridges():
    with Host(allow=NEVER_BRIDGED) as host:
        for name in NEVER_BRIDGED:
            host.register(refund, name=name)
        assert [tool.bridged for tool in host.tools()] == [False] * len(NEVER_BRIDGED)


def test_tools_chooses_what_goes_behind_execute_code(agent_of):
    chat = talk(agent_of([whose, refund], tools=["whose"]))
    assert set(chat.offers[0]) == {"execute_code", "refund"} and "refund" not in chat.description
    denied = talk(agent_of([whose, refund], tools=["whose"], deny=["refund"]))
    assert set(denied.offers[0]) == {"execute_code"}
    with pytest.raises(HostError, match="can't ask about `refund`"):
        talk(agent_of([whose, refund], tools=["whose"], ask=["refund"]))


@pytest.mark.parametrize("setting", ["rate_limits", "session_rate_limits"])
def test_a_rate_limit_on_a_direct_tool_is_an_error(agent_of, setting):
    limits = {setting: {"refund": {"max": 1, "window_seconds": 60}}}
    with pytest.raises(HostError, match="can't limit `refund`: no script can call it"):
        talk(agent_of([whose, refund], tools=["whose"], **limits))


def test_a_toolset_that_is_new_for_each_run_keeps_one_host(agent_of):
    class Fresh(FunctionToolset):
        async def for_run(self, ctx):
            return FunctionToolset([refund], instructions="Be careful.")

    agent = agent_of(Fresh(), rate_limits={"refund": {"max": 1, "window_seconds": 600}})
    first, second = [talk(agent, caught("refund(1)")) for _ in range(2)]
    assert first.replies == ["refunded 1"] and second.replies[0].startswith("ToolBlockedError")
    assert "Be careful." in first.result.all_messages()[0].instructions


def test_cancelling_the_agent_cancels_the_inner_call(agent_of):
    async def scenario():
        started, ended = asyncio.Event(), asyncio.Event()

        async def hang() -> None:
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                ended.set()

        run = asyncio.create_task(agent_of([hang]).run("go", model=Chat(code("hang()")).model))
        await started.wait()
        run.cancel()
        with pytest.raises(asyncio.CancelledError):
            await run
        assert ended.is_set()

    asyncio.run(scenario())


def test_bad_input_and_a_closed_toolset_are_host_errors(code_toolset):
    with pytest.raises(HostError, match="FunctionToolset"):
        CodeToolset([whose])
    with pytest.raises(HostError, match="timeuot"):
        code_toolset([whose], timeuot=1)
    toolset = code_toolset([whose])
    asyncio.run(toolset.aclose())
    with pytest.raises(HostError, match="closed"):
        talk(Agent(toolsets=[toolset]))
