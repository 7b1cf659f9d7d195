"""A parameter for which a script has no value is refused by name, when it is registered."""

import functools
import io
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, Annotated, Callable, Optional, Protocol, TextIO, Union

import pytest
from protoagent_host import Host, HostError, ToolError
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from support import failure, printed


class Reader(Protocol):
    def read(self) -> str: ...


class Plugin(BaseModel):
    kind: type[Exception]


class Database(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    connection: sqlite3.Connection


@dataclass
class Hook:
    run: Callable[[], None]


@pytest.mark.parametrize(
    "annotation",
    [
        Callable[[int], int],
        Optional[Callable],
        Union[Callable[[], int], Callable[[], str]],
        IO[bytes],
        TextIO,
        io.BytesIO,
        sqlite3.Connection,
        Reader,
        type,
        type[Exception],
        list[type[Exception]],
        dict[str, type[Exception]],
        dict[str, Callable],
        Plugin,
        Database,
        Hook,
        tuple[bytearray, sqlite3.Connection],
    ],
    ids=str,
)
def test_it_is_refused_by_name_unless_it_is_bound(annotation):
    def work(count: int, thing: annotation, data: bytearray = bytearray()) -> int:  # noqa: B008
        return count + thing

    with Host(tools=["work"]) as host:
        with pytest.raises(HostError) as raised:
            host.register(work)
        assert "of `work`: parameter `thing`: " in str(raised.value)
        assert "can't cross" in str(raised.value) and "`functools.partial`" in str(raised.value)
        host.register(functools.partial(work, thing=2))
        assert host.call("work", {"count": 1}) == 3


def test_an_annotation_that_does_not_resolve_is_refused_by_name(host_of):
    def work(count: int, thing: "sqlite3.Nothing"): ...

    with pytest.raises(HostError, match="`work`: parameter `thing`: module 'sqlite3' has no"):
        host_of(work)


def test_what_a_call_could_always_do_without_still_registers(host_of):
    class Options(BaseModel):
        tries: int
        error: type[Exception] = KeyError

    def work(
        error: type[Exception] = ValueError,
        /,
        *,
        key: Union[str, Callable[[], str]],
        options: Options,
        other: type[Exception] = Field(OSError),  # noqa: B008
        **more: str,
    ) -> list[str]:
        return [key, error.__name__, options.error.__name__, other.__name__]

    host = host_of(work)
    expected = "['a', 'ValueError', 'KeyError', 'OSError']"
    assert printed(host, "print(work(key='a', options={'tries': 1}))") == expected
    assert "error" not in host.definition("work", "mcp")["inputSchema"]["properties"]
    assert "set by the host" in failure(host, "work(key='a', options={'tries': 1}, error='x')")


def known(code):
    if code == "closed":
        raise ToolError("that shop is closed")
    if code == "":
        raise ValueError("it is empty")
    return {"osl": "Oslo"}[code]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("visit('xyz', [])", "ToolError: visit: KeyError: 'xyz'"),
        ("visit('closed', [])", "ToolError: that shop is closed"),
        ("visit('osl', ['osl', ''])", "ToolArgumentError: visit: `then[1]`: Value error, it is"),
    ],
)
def test_no_way_for_a_validator_to_refuse_is_listed_as_a_call_that_ran(host_of, call, message):
    town = Annotated[str, AfterValidator(known)]
    visited = []

    def visit(first: town, then: Iterable[town]) -> list[str]:
        visited.append(first)
        return [first, next(then)]

    host = host_of(visit)
    outcome = host.run(call)
    assert message in outcome.stderr
    assert outcome.for_model().endswith("No tool call ran.") and not visited
    assert host.call("visit", {"first": "osl", "then": ["osl"]}) == ["Oslo", "Oslo"]
