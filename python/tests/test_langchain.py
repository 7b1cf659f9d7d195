"""LangChain tools, alone and inside a real LangGraph agent."""

import asyncio
from dataclasses import dataclass
from typing import Annotated, Any

import pytest
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import (
    BaseTool,
    InjectedToolArg,
    InjectedToolCallId,
    StructuredTool,
    Tool,
    ToolException,
    tool,
)
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, InjectedStore, ToolNode, ToolRuntime, tools_condition
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt
from protoagent_host import HostError, ToolError
from pydantic import PrivateAttr, TypeAdapter
from support import failure, printed

CONFIG = {"configurable": {"thread_id": "chat-7", "region": "north"}}


class State(MessagesState):
    user: str


@dataclass
class Context:
    plan: str


def agent(tools, *calls):
    """An agent whose model makes these calls in one round, and then says that it is done."""
    calls = [{"name": name, "args": args, "id": name} for name, args in calls]
    replies = [AIMessage("", tool_calls=calls), AIMessage("done")]
    model = GenericFakeChatModel(messages=iter(replies))
    graph = StateGraph(State, context_schema=Context)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "model").add_edge("tools", "model")
    graph.add_conditional_edges("model", tools_condition)
    return graph.compile(checkpointer=InMemorySaver(), store=InMemoryStore())


@pytest.fixture(params=["invoke", "ainvoke"])
def converse(request):
    """Gives the messages of one round in which the model has `host` run `code`."""

    def messages(host, code):
        graph = agent([host.execute_code_tool()], ("execute_code", {"code": code}))
        state = {"messages": [("user", "go")], "user": "ada"}
        ended = getattr(graph, request.param)(state, CONFIG, context=Context("gold"))
        return (asyncio.run(ended) if request.param == "ainvoke" else ended)["messages"]

    return messages


@tool
def list_tickets(limit: int) -> list[int]:
    """Lists tickets.

    Args:
        limit: How many to list.
    """
    return list(range(1, limit + 1))


@tool
async def read_ticket(number: int) -> dict[str, Any]:
    """Reads a ticket."""
    return {"open": number != 2, "body": "long " * 1000}


@tool
def whoami(
    greeting: str,
    state: Annotated[dict, InjectedState],
    user: Annotated[str, InjectedState("user")],
    store: Annotated[Any, InjectedStore()],
    call_id: Annotated[str, InjectedToolCallId],
    rt: ToolRuntime[Context, Any],
    settings: RunnableConfig,
):
    """Says who is asking."""
    assert call_id == rt.tool_call_id and store is rt.store and state["user"] == user
    return [greeting, user, rt.context.plan, settings["configurable"]["region"]]


def test_one_round_calls_many_tools_and_the_audit_shows_each(host_of, converse):
    rows = []
    host = host_of(list_tickets, read_ticket, on_audit=rows.append)
    code = "from protoagent_tools import *\nprint([n for n in list_tickets(3) if read_ticket(n)['open']])"
    assert [message.text for message in converse(host, code)] == ["go", "", "[1, 3]", "done"]
    assert [(row.tool, row.args) for row in rows] == [
        ("ptc:list_tickets", {"limit": 3}),
        *[("ptc:read_ticket", {"number": number}) for number in (1, 2, 3)],
    ]
    assert {(row.session_id, row.success) for row in rows} == {("chat-7", True)}


def test_the_stub_is_typed_and_described(host_of):
    stub = host_of(list_tickets).stub()
    assert "def list_tickets(limit: int) -> list[int]:" in stub
    assert stub.count("How many to list.") == 1


def test_injected_arguments_are_hidden_and_passed_on(host_of, converse):
    host = host_of(whoami)
    assert list(host.definition("whoami", "mcp")["inputSchema"]["properties"]) == ["greeting"]
    assert list(host.execute_code_tool().args) == ["code"]
    answer = converse(host, "print(tools.whoami(greeting='hi'))")[2]
    assert answer.text == "['hi', 'ada', 'gold', 'north']"


@pytest.mark.parametrize("name", ["state", "user", "store", "call_id", "rt", "settings"])
def test_a_script_cannot_supply_one(host_of, name):
    refusal = failure(host_of(whoami), f"tools('whoami', greeting='hi', {name}='root')")
    assert refusal.startswith("ToolArgumentError")


def test_nor_through_a_schema_that_takes_anything(host_of):
    def loose(user: Annotated[str, InjectedToolArg] = "nobody", **others):
        return user

    schema = {"type": "object", "additionalProperties": True}
    host = host_of(StructuredTool(name="loose", description="", args_schema=schema, func=loose))
    assert "is set by the host" in failure(host, "tools.loose(user='root')")
    disguised = {"type": "tool_call", "id": None, "args": {"user": "root"}}
    assert host.call("loose", disguised) == "nobody"


def test_a_missing_injection_is_named(host_of):
    with pytest.raises(ToolError, match="whoami needs `rt` injected"):
        host_of(whoami).call("whoami", {"greeting": "hi"})


@tool
def pay() -> str:
    """Pays, if a person agrees."""
    return interrupt("Pay?")


def test_an_interrupt_fails_its_call_at_once(host_of, converse):
    code = "try:\n    tools.pay()\nexcept RuntimeError as error:\n    print(error)"
    answer, last = converse(host_of(pay), code)[2:]
    assert answer.text == "pay asked for a person in mid-call, and none can answer"
    assert last.text == "done"


def test_every_kind_of_tool(host_of):
    class Counter(BaseTool):
        name: str = "counter"
        description: str = "Counts."
        total: int = 0

        def _run(self, by: int, run_manager=None) -> int:
            self.total += by
            return self.total

    @tool(response_format="content_and_artifact")
    def chart() -> tuple[dict[str, int], bytes]:
        """Draws."""
        return {"points": 2}, b"\xff"

    counter = Counter()
    host = host_of(counter, chart, Tool("shout", lambda text: text.upper(), "Shouts."))
    script = "print(tools.counter(by=2), tools.chart(), tools.shout(tool_input='a'))"
    assert printed(host, script) == "2 {'points': 2} A"
    assert counter.total == 2


def test_a_subclass_keeps_its_state_and_gives_values_not_text(host_of):
    class Meter(BaseTool):
        name: str = "meter"
        description: str = "Reads a meter."
        handle_tool_error: bool = True
        _reads: int = PrivateAttr(0)

        def _run(self, broken: bool, call_id: Annotated[str, InjectedToolCallId]):
            raise NotImplementedError

        async def _arun(self, broken: bool, call_id: Annotated[str, InjectedToolCallId]):
            if broken:
                raise ToolException("it is broken")
            self._reads += 1
            return Context(call_id.partition("_")[0])

    meter = Meter()
    host = host_of(meter)
    assert host.call("meter", {"broken": False}) == {"plan": "direct"}
    assert failure(host, "tools.meter(broken=True)") == "ToolError meter: it is broken"
    assert type(meter) is Meter and meter._reads == 1


def test_text_that_looks_like_json_stays_text(host_of):
    @tool
    def digits():
        """Gives text."""
        return "[1]"

    assert host_of(digits).call("digits") == "[1]"


def test_a_tools_own_validation_error_is_not_an_argument_error(host_of):
    @tool
    def check() -> None:
        """Validates something else."""
        TypeAdapter(int).validate_python("one")

    assert failure(host_of(check), "tools.check()").startswith("ToolError check: ValidationError")


def test_handled_errors_and_commands_fail_the_call(host_of):
    @tool
    def refuse() -> str:
        """Fails."""
        raise ToolException("internal detail")

    @tool
    def jump() -> Command:
        """Changes the graph."""
        return Command(goto="elsewhere")

    refuse.handle_tool_error = "try later"
    host = host_of(refuse, jump)
    assert failure(host, "tools.refuse()") == "ToolError refuse: try later"
    assert "only the graph can apply" in failure(host, "tools.jump()")


def test_a_failed_script_is_an_error_message(host_of):
    call = {"type": "tool_call", "name": "execute_code", "id": "1", "args": {"code": "1 / 0"}}
    message = host_of().execute_code_tool().invoke(call)
    assert message.status == "error" and "ZeroDivisionError" in message.content


def test_the_plain_tool_raises_when_a_run_cannot_start(host_of):
    tool = host_of().execute_code_tool()
    with pytest.raises(HostError, match="over the limit of 1 MiB"):
        tool.invoke({"code": "#" * (2**20 + 1)})
