"""A context or an injected argument is filled in or refused, and never a script's to set."""

import functools
import sys
import types
from dataclasses import InitVar, dataclass
from typing import Annotated, NamedTuple, NewType, Optional, TypeVar, Union

import fastapi
import pytest
from agents import RunContextWrapper, function_tool
from agents.tool_context import ToolContext
from langchain_core.callbacks import CallbackManagerForToolRun, Callbacks
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg, InjectedToolCallId
from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore
from mcp.server.mcpserver import Context, Resolve
from protoagent_host import Call, Host, HostError
from pydantic import BaseModel, Field
from pydantic_ai import FunctionToolset, RunContext, Tool
from support import failure, finish, printed
from typing_extensions import NotRequired, TypeAliasType, TypedDict, Unpack

OPENAI = "`protoagent_host.openai_agents`"
PYDANTIC_AI = "`protoagent_host.pydantic_ai.CodeToolset`"
LANGCHAIN = "`protoagent_host.langchain`"
PARTIAL = "`functools.partial`"


@dataclass
class User:
    name: str


def signed_in() -> str:
    return "ada"


def refusal(function):
    with Host() as host, pytest.raises(HostError) as raised:
        host.register(function)
    assert raised.value.kind == "tools"
    return str(raised.value)


async def list_orders(ctx: RunContextWrapper[User], status: str = "open") -> str:
    """Lists the customer's orders.

    Args:
        ctx: The run's context.
        status: Which of them.
    """
    return f"{status} orders of {ctx.context.name}"


def cancel_order(context: ToolContext[User], order_id: int) -> str:
    return f"{context.context.name} cancelled {order_id}"


async def customer_balance(ctx: RunContext[User], include_pending: bool) -> str:
    return f"{ctx.deps.name} has {120 if include_pending else 100}"


def add_pet(pet: str, user_id: Annotated[str, InjectedToolArg]) -> str:
    return f"{user_id} has a {pet}"


def count_messages(role: str, state: Annotated[dict, InjectedState]) -> int:
    return state["roles"].count(role)


def read_note(title: str, notes: Annotated[dict[str, str], InjectedState("notes")]) -> str:
    return notes[title]


def remember(fact: str, store: Annotated[BaseStore, InjectedStore()]) -> int:
    return len([*store, fact])


def hand_over(agent: str, tool_call_id: Annotated[str, InjectedToolCallId]) -> str:
    return f"{tool_call_id} to {agent}"


def greet(greeting: str, runtime: ToolRuntime[User]) -> str:
    return f"{greeting}, {runtime.context.name}"


def sign(text: str, runtime: Runtime[User]) -> str:
    return f"{text} from {runtime.context.name}"


def recall(topic: str, config: RunnableConfig) -> str:
    return f"{topic} in {config['configurable']['thread_id']}"


def search(query: str, run_manager: Optional[CallbackManagerForToolRun] = None) -> str:
    return query


async def index_files(paths: list[str], ctx: Context) -> int:
    return len(paths)


def my_files(suffix: str, owner: Annotated[str, Resolve(signed_in)]) -> str:
    return owner + suffix


def my_invoices(year: int, owner: str = fastapi.Depends(signed_in)) -> str:
    return f"{owner} {year}"


def close_account(reason: str, owner: Annotated[str, fastapi.Security(signed_in)]) -> str:
    return f"{owner}: {reason}"


ADA = types.SimpleNamespace(context=User("ada"), deps=User("ada"))
THREAD = {"configurable": {"thread_id": "t1"}}
# Each function, its injected parameter and the way forward; then a value, a call and its result.
AS_PEOPLE_WRITE_THEM = [
    (list_orders, "ctx", OPENAI, ADA, "", "open orders of ada"),
    (cancel_order, "context", OPENAI, ADA, "7", "ada cancelled 7"),
    (customer_balance, "ctx", PYDANTIC_AI, ADA, "True", "ada has 120"),
    (add_pet, "user_id", LANGCHAIN, "ada", "'cat'", "ada has a cat"),
    (count_messages, "state", LANGCHAIN, {"roles": ["ai", "ai"]}, "'ai'", "2"),
    (read_note, "notes", LANGCHAIN, {"a": "milk"}, "'a'", "milk"),
    (remember, "store", LANGCHAIN, ["x"], "'y'", "2"),
    (hand_over, "tool_call_id", LANGCHAIN, "c1", "'sales'", "c1 to sales"),
    (greet, "runtime", LANGCHAIN, ADA, "'Hi'", "Hi, ada"),
    (sign, "runtime", LANGCHAIN, ADA, "'Love'", "Love from ada"),
    (recall, "config", LANGCHAIN, THREAD, "'tea'", "tea in t1"),
    (search, "run_manager", LANGCHAIN, None, "'q'", "q"),
    (index_files, "ctx", PARTIAL, None, "['a']", "1"),
    (my_files, "owner", PARTIAL, "ada", "'.txt'", "ada.txt"),
    (my_invoices, "owner", PARTIAL, "ada", "2030", "ada 2030"),
    (close_account, "owner", PARTIAL, "ada", "'moved'", "ada: moved"),
]


@pytest.mark.parametrize("case", AS_PEOPLE_WRITE_THEM, ids=lambda case: case[0].__name__)
def test_a_frameworks_function_is_refused_until_its_context_is_bound(case):
    function, parameter, way_forward, value, arguments, result = case
    name = function.__name__
    message = refusal(function)
    assert message.startswith(f"can't register `{name}`: parameter `{parameter}`: it is filled in")
    assert way_forward in message and PARTIAL in message

    with Host(tools=[name]) as host:
        host.register(functools.partial(function, **{parameter: value}))
        assert parameter not in str(host.definition(name, "mcp"))
        assert printed(host, f"print({name}({arguments}))") == result
        assert failure(host, f"tools.{name}({parameter}='eve')").startswith("ToolArgumentError")


class OurContext(RunContextWrapper[User]): ...


class OurMarker(InjectedToolArg): ...


class OurConfig(RunnableConfig):
    tenant: str


UserId = Annotated[str, InjectedToolArg]


class Request(BaseModel):
    text: str
    user: UserId = "ada"


class Batch(BaseModel):
    parts: list["Batch"]
    first: Optional[Request] = None


@dataclass
class Job:
    steps: list["Job"]
    ctx: "Optional[RunContextWrapper[User]]" = None


@dataclass
class LaterJob(Job): ...


@dataclass
class Seeded:
    user: InitVar[UserId]


@dataclass
class Query:
    owner: str = fastapi.Depends(signed_in)


class Extras(TypedDict):
    user: NotRequired[UserId]


class Pair(NamedTuple):
    text: str
    user: UserId


@pytest.mark.parametrize(
    ("annotation", "place"),
    [
        (RunContextWrapper, "it"),
        (OurContext, "it"),
        (Annotated[str, OurMarker()], "it"),
        (OurConfig, "it"),
        (Callbacks, "it"),
        (Optional[RunContext[User]], "it"),
        (Union[int, UserId], "it"),
        (Annotated[Optional[RunContextWrapper[User]], Field(description="Who.")], "it"),
        (Annotated[str, Field(min_length=1), InjectedToolArg], "it"),
        ("RunContextWrapper[User]", "it"),
        (Optional["Context"], "it"),
        (TypeAliasType("Who", RunContextWrapper[User]), "it"),
        (NewType("Who", OurContext), "it"),
        (TypeVar("Who", bound=OurContext), "it"),
        (list[RunContextWrapper[User]], "it"),
        (dict[str, tuple[int, UserId]], "it"),
        (Request, "its field `user`"),
        (Batch, "its field `first.user`"),
        (Job, "its field `ctx`"),
        (list[LaterJob], "its field `ctx`"),
        (Seeded, "its field `user`"),
        (Query, "its field `owner`"),
        (Extras, "its field `user`"),
        (Pair, "its field `user`"),
    ],
    ids=str,
)
def test_no_spelling_or_nesting_hides_one(annotation, place):
    def required(who: annotation): ...

    def optional(*, who: annotation = None): ...

    def extra(**who: annotation): ...

    for function, name in (required, "who"), (optional, "who"), (extra, "**who"):
        assert f"`{function.__name__}`: parameter `{name}`: {place} is filled" in refusal(function)


def test_unpacked_keywords_methods_and_wrappers_are_looked_into():
    def unpacked(**extras: Unpack[Extras]): ...

    class Shop:
        def orders(self, ctx: RunContextWrapper[User]): ...

        def __call__(self, ctx: RunContextWrapper[User]): ...

    assert "parameter `**extras`: its field `user`" in refusal(unpacked)
    for function in Shop().orders, Shop(), functools.cache(list_orders):
        assert "parameter `ctx`: it is filled in by the OpenAI Agents SDK" in refusal(function)


def test_any_librarys_depends_is_a_marker():
    class Depends: ...

    def whoami(user: str = Depends()): ...

    assert "parameter `user`: it is filled in by dependency injection" in refusal(whoami)


def test_a_context_that_is_imported_only_for_type_checkers():
    def balance(ctx: "RunContext[Bank]", account: "int") -> "Money":  # noqa: F821
        return ctx + account

    message = refusal(balance)
    assert "`balance`: parameter `ctx`: name 'Bank' is not defined" in message
    assert PYDANTIC_AI in message
    with Host(tools=["balance"]) as host:
        host.register(functools.partial(balance, 40))
        assert host.call("balance", {"account": 2}) == 42
        assert "account: int" in host.stub()


def test_a_programs_own_classes_of_the_same_names_are_data(host_of):
    @dataclass
    class Context:
        topic: str

    class Depends(BaseModel):
        on: str
        _user: UserId = "ada"

    def plan(context: Context, depends: Depends) -> str:
        return f"{context.topic} {depends.on} {depends._user}"

    arguments = {"context": {"topic": "tea"}, "depends": {"on": "milk", "_user": "eve"}}
    assert host_of(plan).call("plan", arguments) == "tea milk ada"


def test_what_is_bound_stays_bound_however_the_partial_is_dressed():
    def orders(ctx: RunContextWrapper[User], **filters: str) -> str:
        return ctx.context.name

    by_position = functools.partial(orders, ADA)
    by_keyword = functools.partial(orders, ctx=ADA)
    named = functools.update_wrapper(functools.partial(orders, ADA), orders)
    wrapped = functools.wraps(by_keyword)(lambda **keywords: by_keyword(**keywords))
    for function in by_position, by_keyword, named, wrapped:
        with Host(tools=["orders"]) as host:
            host.register(function, name="orders")
            assert host.call("orders") == "ada"
            outcome = host.run("orders(ctx='eve')")
            assert "`ctx` is set by the host" in outcome.stderr
            assert outcome.for_model().endswith("No tool call ran.")


def test_a_call_parameter_is_filled_in_and_hidden(host_of):
    def first(call: Call, /, n: int, **more: str) -> list:
        return [call.session_id, call.via, n]

    async def last(n: int, *, call: "Optional[Call]" = None, **more: str) -> list:
        return [call.session_id, call.via, n]

    host = host_of(first, last)
    for name in "first", "last":
        assert list(host.definition(name, "mcp")["inputSchema"]["properties"]) == ["n"]
        assert printed(host, f"print({name}(1))", session_id="ada") == "['ada', 'ptc', 1]"
        assert host.call(name, {"n": 2}, session_id="bo") == ["bo", "direct", 2]
        assert "`call` is set by the host" in failure(host, f"{name}(1, call='eve')")


def test_a_call_that_the_host_cannot_fill_in_is_refused():
    @dataclass
    class Envelope:
        call: Call

    for annotation in list[Call], Envelope, Union[Call, str]:

        def audit(who: annotation): ...

        assert "parameter `who`" in refusal(audit) and "holds a `Call`" in refusal(audit)


def test_a_frameworks_tool_object_is_sent_to_its_adapter():
    assert OPENAI in refusal(function_tool(list_orders))
    assert PYDANTIC_AI in refusal(Tool(customer_balance))
    assert PYDANTIC_AI in refusal(FunctionToolset([customer_balance]).prefixed("bank"))


def test_registering_imports_no_framework(start):
    program = """
        import sys
        from protoagent_host import Call, Host
        def size(data: bytearray, call: Call) -> bytes:
            return bytes(data)
        host = Host(tools=["size"])
        host.register(size)
        host.call("size", {"data": b"\\xff"})
        print(*{name.partition(".")[0] for name in sys.modules})
    """
    code, stdout, stderr = finish(start("-c", program))
    optional = {"agents", "pydantic_ai", "langchain_core", "langgraph", "mcp", "fastapi"}
    assert code == 0, stderr
    assert optional <= set(sys.modules) and "pydantic" in stdout.split()
    assert not {*optional, "numpy", "pandas", "polars", "PIL"}.intersection(stdout.split())
