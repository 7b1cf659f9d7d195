"""Sends the host a script's value, if it is JSON."""

from __future__ import annotations

import json
import sys

from .services import ask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_BYTES = 1 << 20


def send_value(value: object) -> None:
    try:
        text = encode(value)
    except (TypeError, ValueError, RecursionError):
        return
    ask("value", json=text)


def encode(value: object) -> str | None:
    """The value's JSON, or `None` if that is over the limit."""
    if is_surely_too_large(value):
        return None
    text = json.dumps(
        value, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=plain_number
    )
    return text if len(text.encode()) <= MAX_BYTES else None


def is_surely_too_large(value: object) -> bool:
    """Stops early, so that a huge table that happens to be called `result` costs little."""
    room = MAX_BYTES
    unseen = [value]
    while unseen and room >= 0:
        item = unseen.pop()
        if isinstance(item, str):
            room -= len(item)
        elif isinstance(item, dict):
            room -= 5 * len(item)  # The least for `"":0,`.
            unseen.extend(item.values())
        elif isinstance(item, (list, tuple)):
            room -= 2 * len(item)
            unseen.extend(item)
    return room < 0


def plain_number(value: Any) -> object:
    """A sum or a count from numpy or pandas is a number in all but type."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, (numpy.integer, numpy.bool_)):
        return value.item()
    if numpy and isinstance(value, numpy.floating):
        return float(value)
    raise TypeError
