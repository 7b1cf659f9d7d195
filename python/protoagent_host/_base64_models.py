"""Catches the pydantic models whose schema asks for base64, but which don't decode it."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from ._callbacks import Rejection
from ._types import Call


def refuse_undecoded(call: Call, validated: object) -> None:
    """Refuses a call whose tool would get base64's own characters in place of the bytes.

    Pydantic writes a schema by `ser_json_bytes`, and reads arguments by `val_json_bytes`.
    """
    for model, name, data in _suspects(validated, None, set()):
        if data and json.dumps(data.decode("latin-1")) in json.dumps(call.arguments):
            raise Rejection(
                f"{call.tool}: `{model}.{name}` would get base64 text and not its bytes, since "
                'that model sets `ser_json_bytes="base64"` without `val_json_bytes="base64"`',
                "arguments",
            )


def _suspects(
    value: Any, field: tuple[str, str] | None, seen: set[int]
) -> Iterator[tuple[str, str, bytes]]:
    """The bytes in such models, each with its model's and its field's name."""
    if isinstance(value, bytes) and field is not None:
        yield (*field, value)
    if isinstance(value, (str, bytes, int, float)) or id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, (Mapping, list, tuple, set, frozenset)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _suspects(item, field, seen)
    elif isinstance(value, BaseModel) or dataclasses.is_dataclass(value):
        config = getattr(value, "model_config", None) or getattr(value, "__pydantic_config__", {})
        is_lopsided = config.get("ser_json_bytes") == "base64" != config.get("val_json_bytes")
        for name, item in getattr(value, "__dict__", {}).items():
            yield from _suspects(item, (type(value).__name__, name) if is_lopsided else None, seen)
