"""A tool, in the one form that every kind is brought to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable

from ._types import Call

Schema = dict[str, Any]


def dump_any(value: Any, /) -> Any:
    """A value of no declared type, as JSON data."""
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value, by_alias=True)


@dataclass(frozen=True)
class Tool:
    name: str | None
    description: str
    parameters: Schema
    handler: Callable[[Call], Any]
    returns: Schema | None = None
    dump: Callable[[Any], Any] = dump_any
    """Turns a result into JSON data."""
