"""`typing.TypedDict` in a tool's annotations, which pydantic refuses before Python 3.12.

test_process.py runs this file on the oldest and the newest Python too.
"""

import dataclasses
import sys
from datetime import date
from typing import (
    Annotated,
    Generic,
    Literal,
    NamedTuple,
    NewType,
    Optional,
    TypedDict,
    TypeVar,
    Union,
)

import pydantic
import pytest
import typing_extensions
from protoagent_host import HostError, ToolError
from typing_extensions import NotRequired, TypeAliasType

T = TypeVar("T")
DAY = date(2030, 1, 2)
SENT = {"day": "2030-01-02"}
READ = {"day": DAY}


class Visit(TypedDict):
    """A stay of one day."""

    day: date


class Sparse(Visit, total=False):
    note: str


class Nested(TypedDict):
    kind: Literal["Visit", "other"]
    first: Visit
    second: NotRequired[Visit]


class Tree(TypedDict):
    visit: "Visit"
    children: list["Tree"]


class Backported(typing_extensions.TypedDict):
    visit: Visit


@dataclasses.dataclass(frozen=True)
class Frozen:
    visit: Visit


@dataclasses.dataclass
class Trip:
    first: "Visit"
    rest: list[Visit] = dataclasses.field(default_factory=list)
    next: Optional["Trip"] = None

    def __post_init__(self):
        assert type(self) is Trip


@dataclasses.dataclass
class Box(Generic[T]):
    item: T
    visit: Visit


class Pair(NamedTuple):
    visit: Visit
    count_: int = 1


# Each annotation, with a value as JSON and as the tool should get it.
CASES = {
    "plain": (Visit, SENT, READ),
    "list": (list[Visit], [SENT], [READ]),
    "dict": (dict[str, tuple[Visit, ...]], {"a": [SENT]}, {"a": (READ,)}),
    "optional": (Optional[Visit], SENT, READ),
    "annotated": (Annotated[list[Visit], pydantic.Field(min_length=1)], [SENT], [READ]),
    "inherited": (Sparse, SENT, READ),
    "nested": (Nested, {"kind": "Visit", "first": SENT}, {"kind": "Visit", "first": READ}),
    "recursive": (
        Tree,
        {"visit": SENT, "children": [{"visit": SENT, "children": []}]},
        {"visit": READ, "children": [{"visit": READ, "children": []}]},
    ),
    "backported": (Backported, {"visit": SENT}, {"visit": READ}),
    "frozen dataclass": (Frozen, {"visit": SENT}, Frozen(READ)),
    "dataclass in a union": (Union[int, Frozen], {"visit": SENT}, Frozen(READ)),
    "recursive dataclass": (
        Trip,
        {"first": SENT, "rest": [SENT], "next": {"first": SENT, "rest": [], "next": None}},
        Trip(READ, [READ], Trip(READ)),
    ),
    "generic dataclass": (Box[Visit], {"item": SENT, "visit": SENT}, Box(READ, READ)),
    "named tuple": (Pair, [SENT, 2], Pair(READ, 2)),
    "new type": (NewType("Booked", Visit), SENT, READ),
    "alias": (TypeAliasType("Visits", list[Visit]), [SENT], [READ]),
}
if sys.version_info >= (3, 10):

    @dataclasses.dataclass(slots=True, kw_only=True)
    class Slotted:
        visit: Visit

    CASES["bar"] = (Visit | None, SENT, READ)
    CASES["slots"] = (Slotted, {"visit": SENT}, Slotted(visit=READ))
if sys.version_info >= (3, 11):

    class Page(TypedDict, Generic[T]):
        items: list[T]

    CASES["generic"] = (Page[Visit], {"items": [SENT]}, {"items": [READ]})


def echo_of(annotation, received):
    def echo(value: annotation) -> annotation:
        received.append(value)
        return value

    return echo


@pytest.mark.parametrize("case", CASES)
def test_a_value_crosses_in_both_directions(host_of, caplog, case):
    annotation, sent, read = CASES[case]
    received = []
    host = host_of(echo_of(annotation, received))
    assert host.call("echo", {"value": sent}) == sent
    assert received == [read] and type(received[0]) is type(read)
    assert "untyped result" not in caplog.text


def test_the_schema_has_its_names_words_and_required_keys(host_of):
    host = host_of(echo_of(tuple[Nested, Sparse], []))
    definitions = host.definition("echo", "mcp")["inputSchema"]["$defs"]
    required = {name: schema["required"] for name, schema in definitions.items()}
    assert required == {"Nested": ["kind", "first"], "Sparse": ["day"], "Visit": ["day"]}
    assert definitions["Visit"]["description"] == "A stay of one day."
    assert "class Nested(TypedDict)" in host.stub()


def test_a_local_class_may_refer_to_itself_and_have_settings(host_of):
    @pydantic.with_config(pydantic.ConfigDict(extra="forbid"))
    class Chain(TypedDict):
        next: Optional["Chain"]

    host = host_of(echo_of(Chain, []))
    assert host.call("echo", {"value": {"next": {"next": None}}}) == {"next": {"next": None}}
    with pytest.raises(ToolError, match="other"):
        host.call("echo", {"value": {"next": None, "other": 1}})


def test_the_callers_classes_are_left_as_they_were(host_of):
    def snapshot():
        field_types = [field.type for field in dataclasses.fields(Trip)]
        return dict(Tree.__annotations__), dict(Trip.__annotations__), field_types

    before = snapshot()
    host_of(echo_of(tuple[Tree, Trip], []))
    assert snapshot() == before


def test_one_that_is_out_of_reach_is_refused_with_the_remedy(host_of):
    bounded = TypeVar("bounded", bound=Visit)

    def takes(value: bounded): ...

    def gives() -> bounded: ...

    for tool in takes, gives:
        if sys.version_info >= (3, 12):
            assert "Visit" in host_of(tool).stub()
        else:
            with pytest.raises(HostError, match=f"`{tool.__name__}`.*from `typing_extensions`"):
                host_of(tool)
