"""A tool, in the one form that every kind is brought to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable

from ._json_data import dump_any
from ._types import Call

__all__ = ["Schema", "Tool", "dump_any"]

Schema = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    name: str | None
    description: str
    parameters: Schema
    handler: Callable[[Call], Any]
    returns: Schema | None = None
    dump: Callable[[Any], Any] = dump_any
    """Turns a result into JSON data."""
