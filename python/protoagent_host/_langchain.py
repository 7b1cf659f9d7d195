"""LangChain tools as a host's tools, and `execute_code` as a LangChain tool.

Despite their underscores, `_run` and `_arun` are what LangChain documents for a subclass of
`BaseTool` to implement.
"""

from __future__ import annotations

import copy
import functools
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import (
    BaseTool,
)
from langchain_core.tools import Tool as SingleInputTool
from langchain_core.tools.base import get_all_basemodel_annotations
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.v1 import ValidationError as ValidationErrorV1

from . import _docstrings, _functions, _injection
from ._langchain_offer import execute_code_tool
from ._operation import Rejection
from ._tool import Schema, Tool
from ._types import Call, ToolError

__all__ = ["execute_code_tool", "to_tool"]

# The tool's own return value, before LangChain makes a message's text of it. The list is empty
# until the tool is reached.
RETURNED: ContextVar[list[Any]] = ContextVar("returned")


def to_tool(tool: BaseTool) -> Tool:
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run
    try:
        hints = _functions.type_hints(function)
    except (NameError, TypeError):
        hints = {}
    adapter = Adapter(tool, hints)
    parameters = _parameters(tool, adapter.reserved)
    description = _docstrings.move_into_schema(tool.description, parameters)
    handler = adapter.ainvoke if _is_async(tool) else adapter.invoke
    returns_message = _injection.markers_of_kind(hints.get("return"), ToolOutputMixin)
    if tool.response_format != "content" or returns_message:
        return Tool(tool.name, description, parameters, handler)
    returns, dump = _functions.result_schema(tool.name, hints)
    return Tool(tool.name, description, parameters, handler, returns, dump)


def _is_async(tool: BaseTool) -> bool:
    if hasattr(tool, "coroutine"):
        return bool(tool.coroutine)
    return type(tool)._arun is not BaseTool._arun


class Adapter:
    """Calls a tool as LangGraph's ToolNode would: with a call id and its injected arguments."""

    def __init__(self, tool: BaseTool, hints: Mapping[str, Any]) -> None:
        self._tool = _recording_copy(tool)
        annotations = dict(hints)
        annotations.pop("return", None)
        if not isinstance(tool.args_schema, dict):
            annotations.update(get_all_basemodel_annotations(tool.get_input_schema()))

        self._injected: dict[str, Any] = {}
        self.reserved = {"callbacks", "run_manager"}.intersection(hints)
        """The parameters that LangChain or the host fills, and so no call may set."""
        for name, annotation in annotations.items():
            if _injection.is_injected(annotation):
                self._injected[name] = annotation
                self.reserved.add(name)
            elif annotation is RunnableConfig:
                self.reserved.add(name)

    def invoke(self, call: Call) -> Any:
        with self._calling(call) as (request, returned):
            return self._result(call, self._tool.invoke(request), returned)

    async def ainvoke(self, call: Call) -> Any:
        with self._calling(call) as (request, returned):
            return self._result(call, await self._tool.ainvoke(request), returned)

    @contextmanager
    def _calling(self, call: Call) -> Iterator[tuple[ToolCall, list[Any]]]:
        _functions.refuse_reserved(call, self.reserved)
        call_id = f"{call.via}_{uuid.uuid4().hex}"
        arguments = {**call.arguments, **_injection.values(self._injected, call_id)}
        request = ToolCall(type="tool_call", id=call_id, name=self._tool.name, args=arguments)
        returned: list[Any] = []
        RETURNED.set(returned)
        try:
            yield request, returned
        except (ValidationError, ValidationErrorV1) as error:
            if returned:  # The tool was reached, so the error is its own.
                raise
            faulty = {str(fault["loc"][0]) for fault in error.errors() if fault["loc"]}
            if missing := sorted(faulty & self.reserved):
                message = f"{call.tool} needs `{missing[0]}` injected, and this run has no value"
                raise Rejection(f"{message} for it") from None
            raise _functions.argument_error(call.tool, error.errors()) from None

    def _result(self, call: Call, message: object, returned: list[Any]) -> Any:
        if not isinstance(message, ToolMessage):
            parts = message if isinstance(message, list) else [message]
            if any(isinstance(part, ToolOutputMixin) for part in parts):
                problem = "it ran, but only the graph can apply what it returned"
                raise ToolError(f"{call.tool}: {problem}")
            return message
        if message.status == "error":
            if self._tool.handle_validation_error and not returned:
                raise Rejection(f"{call.tool}: {message.text}")
            raise ToolError(f"{call.tool}: {message.text}")
        if not returned or isinstance(returned[0], ToolMessage):
            return message.content
        if self._tool.response_format == "content":
            return returned[0]
        content, _artifact = returned[0]
        return content


def _parameters(tool: BaseTool, reserved: set[str]) -> Schema:
    """The JSON Schema of the arguments that a call may set."""
    if isinstance(tool, SingleInputTool) and tool.args_schema is None:
        return {"type": "object", "properties": tool.args, "required": list(tool.args)}
    model: Any = tool.tool_call_schema
    if isinstance(model, dict):
        schema: Schema = copy.deepcopy(model)
    elif issubclass(model, BaseModel):
        schema = copy.deepcopy(model.model_json_schema(schema_generator=_functions.SchemaGenerator))
    else:
        schema = copy.deepcopy(model.schema())
    for repeated in "title", "description":
        schema.pop(repeated, None)
    for name in reserved:
        schema.get("properties", {}).pop(name, None)
    if "required" in schema:
        schema["required"] = [name for name in schema["required"] if name not in reserved]
    return schema


def _recording_copy(tool: BaseTool) -> BaseTool:
    """A copy of the tool, of a subclass that has `tool` do the work and records what it returns.

    Given a call's id, LangChain hands back only text. Without one, it can't inject the id, and a
    handled error looks like a result.
    """

    @functools.wraps(tool._run)
    def run(*arguments: Any, **keywords: Any) -> Any:
        returned = RETURNED.get()
        returned.append(None)
        returned[-1] = tool._run(*arguments, **keywords)
        return returned[-1]

    @functools.wraps(tool._arun)
    async def arun(*arguments: Any, **keywords: Any) -> Any:
        returned = RETURNED.get()
        returned.append(None)
        returned[-1] = await tool._arun(*arguments, **keywords)
        return returned[-1]

    class Recording(type(tool)):  # type: ignore[misc]
        model_config = ConfigDict(defer_build=True)  # Nothing validates one.
        _run = staticmethod(run)
        _arun = staticmethod(arun)

    recording = tool.model_copy()
    recording.__class__ = Recording
    return recording
