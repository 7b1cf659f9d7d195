"""The JSON Schema of the arguments that a script may give a LangChain tool."""

from __future__ import annotations

import copy
from collections.abc import Collection, Mapping
from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.tools import Tool as SingleInputTool
from pydantic import BaseModel, PydanticUserError, create_model

from . import _crossing, _frameworks, _schemas
from ._tool import Schema
from ._types import HostError

CANT_CROSS = "its type can't cross from a script, which passes JSON data, bytes and DataFrames"


def parameters(tool: BaseTool, reserved: Collection[str]) -> Schema:
    """The schema without the `reserved` names, in the form that `_crossing.decode` takes."""
    if isinstance(tool, SingleInputTool) and tool.args_schema is None:
        return {"type": "object", "properties": tool.args, "required": list(tool.args)}
    schema = copy.deepcopy(_declared(tool))
    for repeated in "title", "description":
        schema.pop(repeated, None)
    for name in reserved:
        schema.get("properties", {}).pop(name, None)
    if "required" in schema:
        schema["required"] = [name for name in schema["required"] if name not in reserved]
    return _crossing.offer_bytes(schema)


def refuse_unsound(tool: BaseTool, schema: Schema, annotations: Mapping[str, Any]) -> None:
    """Raises for a parameter that has a schema, and yet isn't one for a script to set."""
    for name, described in schema.get("properties", {}).items():
        if reason := _frameworks.why_injected(annotations.get(name), None):
            # The rest is advice for a plain function.
            raise _refusal(tool, name, reason.partition(". ")[0])
        if name in schema.get("required", ()) and not _schemas.takes_a_value(described, schema):
            raise _refusal(tool, name, CANT_CROSS)


def _declared(tool: BaseTool) -> Schema:
    model: Any = tool.tool_call_schema
    if isinstance(model, dict):
        return model
    try:
        return _schema_of(model)
    except (PydanticUserError, ValueError) as error:
        if name := _field_without_schema(model):
            raise _refusal(tool, name, CANT_CROSS) from error
        raise HostError(
            f"can't make a schema of the arguments of `{tool.name}`: {error}", "tools"
        ) from error


def _schema_of(model: Any) -> Schema:
    if issubclass(model, BaseModel):
        return dict(model.model_json_schema(schema_generator=_schemas.ArgumentsGenerator))
    return dict(model.schema())


def _field_without_schema(model: Any) -> str | None:
    """Pydantic 2's error names only a class. That of pydantic 1 names the field itself."""
    if not issubclass(model, BaseModel):
        return None
    for name, field in model.model_fields.items():
        fields: dict[str, Any] = {name: (field.annotation, field)}
        try:
            _schema_of(create_model("One", __config__=model.model_config, **fields))
        except (PydanticUserError, ValueError):
            return str(name)
    return None


def _refusal(tool: BaseTool, parameter: str, reason: str) -> HostError:
    return HostError(
        f"scripts can't call `{tool.name}`: parameter `{parameter}`: {reason}", "tools"
    )
