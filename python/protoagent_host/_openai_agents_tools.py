"""A function tool of the OpenAI Agents SDK: its definition for scripts, and its own rules."""

from __future__ import annotations

import asyncio
import copy
import inspect
import json
import re
from collections.abc import Iterator
from typing import Any, Callable

from agents import AgentsException, FunctionTool, RunContextWrapper
from agents.function_schema import FuncSchema, function_schema
from agents.tool import invoke_function_tool, set_function_tool_failure_error_function
from agents.tool_context import ToolContext
from pydantic import BaseModel, ValidationError

from . import _crossing, _functions, _media
from ._base64_models import refuse_undecoded
from ._jobs import is_async
from ._tool import Schema, Tool, dump_any
from ._types import Call, HostError

MEDIA_CLASSES = ("ToolOutputImage", "ToolOutputFileContent")
# As the title of a schema, or the end of a reference to one.
CONTEXT_CLASS = re.compile(r'("title": "|#/\$defs/)(RunContextWrapper|ToolContext)')


class BridgedTool:
    """`function_tool` keeps the function that it was made from, which tells more than the schema.

    A `FunctionTool` that was made by hand has only its schema.
    """

    def __init__(self, tool: FunctionTool) -> None:
        self.tool = tool
        self.dump: Callable[[Any], Any] = dump_any
        self._function: Any = getattr(tool, "__wrapped__", None)
        self._schema = _read_function(self._function)
        self._description = tool.description
        self._parameters = copy.deepcopy(tool.params_json_schema)
        self._returns = tool.output_json_schema
        for name, field in self._parameters.get("properties", {}).items():
            if CONTEXT_CLASS.search(json.dumps(field)):
                raise HostError(
                    f"a script could set the context `{name}` of `{tool.name}`. The SDK fills in "
                    "only a first parameter of the plain type `RunContextWrapper` or `ToolContext`",
                    "tools",
                )
        if self._schema is not None:
            _restore_defaults(self._parameters, self._schema.params_json_schema)
            self._parameters = _crossing.offer_bytes(self._parameters)
            self._read_result_type(self._schema.return_annotation)
        _drop_titles(self._parameters)

    def for_host(self, handler: Callable[[Call], Any]) -> Tool:
        return Tool(
            self.tool.name, self._description, self._parameters, handler, self._returns, self.dump
        )

    async def is_enabled(self, context: RunContextWrapper[Any], agent: Any) -> bool:
        setting = self.tool.is_enabled
        return bool(await resolved(setting(context, agent)) if callable(setting) else setting)

    def validate(self, call: Call) -> BaseModel | None:
        """The SDK validates only as it calls, when a person has been asked, and names no cause."""
        if self._schema is None:
            return None
        model = self._schema.params_pydantic_model
        try:
            decoded = _crossing.decode(call.arguments, self._parameters)
            if decoded is call.arguments:
                validated = model.model_validate_json(json.dumps(decoded))
            else:
                validated = model.model_validate(decoded, strict=False)
        except (ValidationError, _crossing.Undecodable) as error:
            raise _functions.argument_error(call.tool, error.errors()) from None
        refuse_undecoded(call, validated)
        return validated

    async def needs_approval(
        self, call: Call, validated: BaseModel | None, context: ToolContext[Any]
    ) -> bool:
        setting = self.tool.needs_approval
        if not callable(setting):
            return bool(setting)
        # With its defaults, as a model gives them under a strict schema.
        arguments = call.arguments if validated is None else dump_any(dict(_by_alias(validated)))
        # The SDK asks a person outright if the function would see other values than the tool.
        prepare = getattr(self.tool.on_invoke_tool, "prepare_arguments", None)
        prepared = prepare and prepare(json.dumps(arguments), self.tool.name)
        if prepared and not prepared.unchanged:
            return True
        return bool(await resolved(setting(context, arguments, context.tool_call_id)))

    async def invoke(
        self, call: Call, validated: BaseModel | None, context: ToolContext[Any]
    ) -> Any:
        """Calls the tool under its time-out. It raises where the SDK would return text."""
        raising = set_function_tool_failure_error_function(copy.copy(self.tool), None)
        raising.timeout_behavior = "raise_exception"
        if validated and _crossing.decode(call.arguments, self._parameters) is not call.arguments:

            async def invoke(context: ToolContext[Any], _arguments: str) -> Any:
                return await self._call_with_bytes(validated, context)

            raising.on_invoke_tool = invoke
        return await invoke_function_tool(
            function_tool=raising, context=context, arguments=context.tool_arguments
        )

    async def _call_with_bytes(self, validated: BaseModel, context: ToolContext[Any]) -> Any:
        """The SDK's own way in takes JSON text, which has no room for bytes."""
        assert self._schema is not None
        arguments, keywords = self._schema.to_call_args(validated)
        if self._schema.takes_context:
            arguments.insert(0, context)
        if is_async(self._function):
            return await self._function(*arguments, **keywords)
        return await resolved(await asyncio.to_thread(self._function, *arguments, **keywords))

    def _read_result_type(self, annotation: Any) -> None:
        if annotation is inspect.Signature.empty:
            return
        returns, dump = _functions.result_schema(self.tool.name, {"return": annotation})
        if _media.mentions(returns, *MEDIA_CLASSES):
            self._description = f"{self._description}\n\n{_media.HINT}".strip()
        elif returns is not None and not _media.mentions(returns, "ToolOutputText"):
            self._returns, self.dump = returns, dump


async def resolved(value: Any) -> Any:
    """The answer of a callback that may be async."""
    return await value if inspect.isawaitable(value) else value


def _read_function(function: Any) -> FuncSchema | None:
    if function is None:
        return None
    if not inspect.isroutine(function):
        function = function.__call__
    try:
        return function_schema(function, use_docstring_info=False, strict_json_schema=False)
    except (AgentsException, NameError, TypeError):
        return None  # The SDK still validates it, as it calls.


def _by_alias(model: BaseModel) -> Iterator[tuple[str, Any]]:
    for name, field in type(model).model_fields.items():
        alias = field.validation_alias
        yield alias if isinstance(alias, str) else name, vars(model)[name]


def _restore_defaults(strict: Schema, loose: Schema) -> None:
    """Lets a script leave out what has a default. A strict schema requires every field."""
    models = {part.get("title"): part for part in loose.get("$defs", {}).values()}
    for part in _objects(strict):
        model = loose if part is strict else models.get(part.get("title"), {})
        optional = set(model.get("properties", ())).difference(model.get("required", ()))
        if "required" in part:
            part["required"] = [name for name in part["required"] if name not in optional]


def _drop_titles(schema: Schema) -> None:
    """Pydantic's titles only repeat the names, at the cost of the model's tokens."""
    schema.pop("title", None)
    for part in _objects(schema):
        for name, field in part["properties"].items():
            is_named = isinstance(field, dict) and not field.keys() & {"properties", "enum"}
            if is_named and field.get("title") == name.title().replace("_", " "):
                del field["title"]


def _objects(schema: Schema) -> list[Schema]:
    return [part for part in _crossing.parts(schema) if "properties" in part]
