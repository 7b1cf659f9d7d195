"""Typed functions and explicit definitions as tools."""

import asyncio
import enum
import functools
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from typing import Annotated, Optional, TypedDict

import pytest
from protoagent_host import Host, HostError, ToolError
from pydantic import BaseModel, ConfigDict, Field, field_validator
from support import failure, printed


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


@dataclass
class Parcel:
    size: Size
    sent: datetime


class Order(BaseModel):
    model_config = ConfigDict(strict=True)
    order_id: int = Field(alias="orderId")
    due: date
    parts: list["Order"] = []

    @field_validator("order_id")
    @classmethod
    def is_even(cls, value):
        if value % 2:
            raise ValueError("order ids are even")
        return value


def ship(order: Order, parcel: Parcel) -> Parcel:
    assert (order.order_id, order.due, parcel.size) == (2, date(2030, 1, 2), Size.SMALL)
    return Parcel(Size.LARGE, parcel.sent + timedelta(hours=1))


def test_rich_types_cross_in_both_directions(host_of):
    host = host_of(ship)
    script = """
        parcel = {"size": "small", "sent": "2030-01-01T10:00:00Z"}
        print(tools.ship(order={"orderId": 2, "due": "2030-01-02"}, parcel=parcel))
    """
    assert printed(host, script) == "{'size': 'large', 'sent': '2030-01-01T11:00:00Z'}"
    assert "def ship(order: Order, parcel: Parcel) -> Parcel:" in host.stub()


def test_a_direct_call_takes_rich_types_too(host_of):
    parcel = Parcel(Size.SMALL, datetime(2030, 1, 1, tzinfo=timezone.utc))
    arguments = {"order": Order(orderId=2, due=date(2030, 1, 2)), "parcel": parcel}
    assert host_of(ship).call("ship", arguments)["size"] == "large"


def test_a_result_has_the_keys_of_its_schema(host_of):
    def typed() -> Order:
        return Order(orderId=2, due=date(2030, 1, 2))

    def untyped():
        return typed()

    host = host_of(typed, untyped)
    expected = {"orderId": 2, "due": "2030-01-02", "parts": []}
    assert host.call("typed") == host.call("untyped") == expected


def test_a_validator_gives_an_argument_error_but_the_tools_own_does_not(host_of):
    def check(order: Order) -> None:
        Order.model_validate({})

    host = host_of(check)
    call = "tools.check(order={'orderId': %d, 'due': '2030-01-02'})"
    expected = "ToolArgumentError check: `order.orderId`: Value error, order ids are even"
    assert failure(host, call % 1) == expected
    assert failure(host, call % 2).startswith("ToolError check: ValidationError")


@pytest.mark.parametrize(
    "docstring",
    [
        "Finds a town.\n\nArgs:\n    name: Its local spelling.\n\nReturns:\n    Its code.",
        "Finds a town.\n\n:param name: Its local spelling.\n:returns: Its code.",
        (
            "Finds a town.\n\nParameters\n----------\nname : str\n    Its local spelling.\n\n"
            "Returns\n-------\nstr\n    Its code."
        ),
    ],
)
def test_docstrings_describe_parameters(host_of, docstring):
    def town(name: str, limit: Annotated[int, Field(description="At most this.", gt=0)] = 3): ...

    town.__doc__ = docstring
    host = host_of(town)
    definition = host.definition("town", "anthropic")
    assert definition["description"] == "Finds a town.\n\nReturns: Its code."
    assert definition["input_schema"]["properties"]["name"]["description"] == "Its local spelling."
    assert "name: Its local spelling." in host.stub() and "At most this." in host.stub()


def test_every_kind_of_parameter(host_of):
    unset = object()

    def odd(a: int, /, json, *rest, _b: Optional[int] = Field(4), mark=unset, **more: int):
        return [a, json, rest, _b, mark is unset, more]

    host = host_of(odd)
    assert host.call("odd", {"a": 1, "json": "j", "x": 2}) == [1, "j", [], 4, True, {"x": 2}]
    with pytest.raises(ToolError) as raised:
        host.call("odd", {"a": 1, "json": "j", "x": "two"})
    assert raised.value.kind == "arguments"


def test_methods_objects_and_wrapped_functions():
    class Counter:
        def step(self, by: "int") -> int:
            return by + 1

        async def __call__(self, by: "int") -> int:
            return by + 2

    async def later(by: int) -> int:
        await asyncio.sleep(0)
        return by + 3

    @functools.wraps(later)
    def wrapper(*arguments, **keywords):
        return later(*arguments, **keywords)

    with Host(tools=["step", "object", "later"]) as host:
        host.register(Counter().step)
        host.register(Counter(), name="object")
        host.register(wrapper)
        assert [host.call(name, {"by": 1}) for name in ["step", "object", "later"]] == [2, 3, 4]


def test_what_a_partial_binds_is_hidden_and_fixed():
    def query(text: str, tenant: str, **options: str) -> str:
        return f"{text} for {tenant}"

    with Host(tools=["query"]) as host:
        host.register(functools.partial(query, tenant="acme"))
        assert "acme" not in host.stub()
        assert host.call("query", {"text": "rows"}) == "rows for acme"
        assert "is set by the host" in failure(host, "tools.query(text='', tenant='other')")


def test_register_is_a_decorator():
    with Host(tools=["one", "two"]) as host:

        @host.register
        def one() -> int:
            return 1

        @host.register(name="two", description="The next.")
        def other() -> int:
            return 2

        assert (one(), other()) == (1, 2)
        assert printed(host, "print(tools.one() + tools.two())") == "3"
        assert host.definition("two", "mcp")["description"] == "The next."


def test_an_explicit_definition_and_handler():
    parameters = {"type": "object", "properties": {"from": {"type": "integer"}}}
    with Host(tools=["echo"]) as host:
        host.register(
            lambda call: [call.arguments["from"], call.session_id, call.via],
            name="echo",
            parameters=parameters,
            returns={"type": "array"},
        )
        script = "from protoagent_tools import echo\nprint(echo(from_=1))"
        assert printed(host, script, session_id="s") == "[1, 's', 'ptc']"


def test_unusable_tools_are_refused_and_replace_nothing(host_of):
    def first() -> int:
        return 1

    def opaque(loop: asyncio.Lock): ...

    def dangling(value: "Missing"): ...  # noqa: F821

    host = host_of(first)
    for tool, options, message in [
        (lambda: 2, {"name": "first"}, "already"),
        (lambda: 2, {}, "pass `name=`"),
        (opaque, {}, "annotations of `opaque`"),
        (dangling, {}, "'Missing' is not defined"),
        ("first", {}, "expected a function"),
        (first, {"name": "bad", "parameters": {"type": "string"}}, "arguments are an object"),
    ]:
        with pytest.raises(HostError, match=message):
            host.register(tool, **options)
    assert host.call("first") == 1


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (KeyError("town"), "ToolError fail: KeyError: 'town'"),
        (SystemExit(), "ToolError fail: SystemExit"),
        (asyncio.CancelledError(), "ToolError fail: CancelledError"),
        (ValueError("half \ud800"), "ToolError fail: ValueError: half \\ud800"),
        (ToolError("no such town", "arguments"), "ToolArgumentError no such town"),
    ],
)
def test_an_exception_becomes_a_tool_error(host_of, error, message):
    def fail():
        raise error

    async def fail_later():
        raise error

    fail_later.__name__ = "fail"
    for tool in fail, fail_later:
        assert failure(host_of(tool), "tools.fail()") == message


def test_a_direct_call_keeps_the_cause(host_of):
    def fail():
        return 1 / 0

    with pytest.raises(ToolError) as raised:
        host_of(fail).call("fail")
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


def nested(depth):
    return functools.reduce(lambda inner, _: [inner], range(depth), [])


@pytest.mark.parametrize("value", [object(), float("nan"), 2**70, "\ud800", nested(200)], ids=type)
def test_a_value_that_json_would_change_fails_its_call(host_of, value):
    def give(anything=None):
        return value

    host = host_of(give)
    with pytest.raises(ToolError, match="ran, but its result isn't JSON data"):
        host.call("give")
    with pytest.raises(ToolError) as raised:
        host.call("give", {"anything": value})
    assert raised.value.kind == "arguments"


def test_a_result_type_with_no_schema_is_untyped_with_a_warning(host_of, caplog):
    class Row(dict): ...

    def row() -> Row:
        return Row(a=1)

    assert host_of(row).call("row") == {"a": 1}
    assert "`row` has an untyped result" in caplog.text


def test_a_result_may_be_a_typed_dict_from_typing(host_of):
    class Town(TypedDict):
        name: str

    def towns() -> list[Town]:
        return [{"name": "Oslo"}]

    def count(town: Town) -> int:
        return len(town)

    host = host_of(towns, count)
    assert "-> list[Town]" in host.stub()
    assert printed(host, "print(tools.count(town=tools.towns()[0]))") == "1"
