"""LangChain tools as a host's tools, and `execute_code` as a LangChain tool."""

from __future__ import annotations

import copy
import dataclasses
import functools
import types
import uuid
from collections.abc import Awaitable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Annotated, Any, Callable, Union, get_args, get_origin

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import (
    BaseTool,
    InjectedToolArg,
    InjectedToolCallId,
    StructuredTool,
    ToolException,
)
from langchain_core.tools import Tool as SingleInputTool
from langchain_core.tools.base import get_all_basemodel_annotations
from pydantic import BaseModel, Field, ValidationError, create_model

from . import _docstrings, _functions
from ._langgraph import is_instance, loaded
from ._tool import Schema, Tool, dump_any
from ._types import Call, Outcome, ToolError

# The ToolRuntime that LangGraph gave `execute_code`.
RUNTIME: ContextVar[Any] = ContextVar("runtime", default=None)
# Where a tool's own return value is put, before LangChain makes a message's text of it.
RETURNED: ContextVar[list[Any]] = ContextVar("returned")

TOOL_NODE = "langgraph.prebuilt.tool_node"
# Not None, for which Python 3.10 would wrap the annotation in Optional and hide its marker.
NO_RUNTIME = object()


def to_tool(tool: BaseTool) -> Tool:
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run
    try:
        hints = _functions.type_hints(function)
    except (NameError, TypeError):
        hints = {}
    adapter = Adapter(tool, hints)
    parameters = _parameters(tool, adapter.reserved)
    description = _docstrings.apply(tool.description, parameters)
    returns, dump = None, dump_any
    if tool.response_format == "content" and not _mentions(hints.get("return"), ToolOutputMixin):
        returns, dump = _functions.result_schema(tool.name, hints)
    overrides_arun = type(tool)._arun is not BaseTool._arun
    handler = adapter.ainvoke if getattr(tool, "coroutine", overrides_arun) else adapter.invoke
    return Tool(tool.name, description, parameters, handler, returns, dump)


class Adapter:
    """Calls a tool as LangGraph's ToolNode would: with a call id and its injected arguments."""

    def __init__(self, tool: BaseTool, hints: Mapping[str, Any]) -> None:
        self._tool = _recording(tool)
        annotations = dict(hints)
        annotations.pop("return", None)
        if not isinstance(tool.args_schema, dict):
            annotations.update(get_all_basemodel_annotations(tool.get_input_schema()))
        self._injected = {name: kind for name, kind in annotations.items() if _is_injected(kind)}
        configs = {name for name, kind in annotations.items() if kind is RunnableConfig}
        self.reserved = {*self._injected, *configs, *{"callbacks", "run_manager"} & hints.keys()}

    def invoke(self, call: Call) -> Any:
        with self._calling(call) as (request, returned):
            return self._result(call, self._tool.invoke(request), returned)

    async def ainvoke(self, call: Call) -> Any:
        with self._calling(call) as (request, returned):
            return self._result(call, await self._tool.ainvoke(request), returned)

    @contextmanager
    def _calling(self, call: Call) -> Iterator[tuple[ToolCall, list[Any]]]:
        _functions.refuse_reserved(call, self.reserved)
        id = f"{call.via}_{uuid.uuid4().hex}"
        injected = {
            name: value for name, kind in self._injected.items() for value in _inject(kind, id)
        }
        returned: list[Any] = []
        RETURNED.set(returned)
        arguments = {**call.arguments, **injected}
        try:
            yield ToolCall(type="tool_call", id=id, name=self._tool.name, args=arguments), returned
        except ValidationError as error:
            if returned:  # the tool was reached, so the error is its own
                raise
            faulty = {str(part) for fault in error.errors() for part in fault["loc"][:1]}
            if missing := sorted(faulty & self.reserved):
                message = f"{call.tool} needs `{missing[0]}` injected, and this run has no value"
                raise ToolError(f"{message} for it") from None
            raise _functions.argument_error(call.tool, error) from None

    def _result(self, call: Call, message: object, returned: list[Any]) -> Any:
        if not isinstance(message, ToolMessage):
            parts = message if isinstance(message, list) else [message]
            if any(isinstance(part, ToolOutputMixin) for part in parts):
                raise ToolError(f"{call.tool} ran, but only the graph can apply what it returned")
            return message
        if message.status == "error":
            raise ToolError(f"{call.tool}: {message.text}")
        if not returned or isinstance(returned[0], ToolMessage):
            return message.content
        return returned[0] if self._tool.response_format == "content" else returned[0][0]


def execute_code(
    definition: Mapping[str, Any],
    run: Callable[[str, str | None], Outcome],
    arun: Callable[[str, str | None], Awaitable[Outcome]],
) -> BaseTool:
    # ToolNode fills a parameter named `runtime`, so LangGraph itself needn't be installed.
    def invoke(code: str, runtime: Annotated[object, InjectedToolArg] = NO_RUNTIME) -> str:
        with _within(runtime) as thread_id:
            return _answer(run(code, thread_id))

    async def ainvoke(code: str, runtime: Annotated[object, InjectedToolArg] = NO_RUNTIME) -> str:
        with _within(runtime) as thread_id:
            return _answer(await arun(code, thread_id))

    code = Field(description=definition["input_schema"]["properties"]["code"]["description"])
    return StructuredTool(
        name=definition["name"],
        description=definition["description"],
        args_schema=create_model(definition["name"], code=(str, code)),
        func=invoke,
        coroutine=ainvoke,
        handle_tool_error=True,
    )


def _answer(outcome: Outcome) -> str:
    """A failure still reaches the model as text, in a message whose status says so."""
    if not outcome.ok:
        raise ToolException(outcome.for_model())
    return outcome.for_model()


@contextmanager
def _within(runtime: object) -> Iterator[str | None]:
    """Offers the runtime to the script's tools, and yields the conversation's id."""
    token = RUNTIME.set(runtime if is_instance(runtime, TOOL_NODE, "ToolRuntime") else None)
    try:
        thread_id = ensure_config().get("configurable", {}).get("thread_id")
        yield None if thread_id is None else str(thread_id)
    finally:
        RUNTIME.reset(token)


def _parameters(tool: BaseTool, reserved: set[str]) -> Schema:
    if isinstance(tool, SingleInputTool) and tool.args_schema is None:
        return {"type": "object", "properties": tool.args, "required": list(tool.args)}
    model: Any = tool.tool_call_schema
    if isinstance(model, dict):
        schema: Schema = copy.deepcopy(model)
    elif issubclass(model, BaseModel):
        schema = copy.deepcopy(model.model_json_schema(schema_generator=_functions.Schemas))
    else:
        schema = copy.deepcopy(model.schema())
    for repeated in "title", "description":
        schema.pop(repeated, None)
    for name in reserved:
        schema.get("properties", {}).pop(name, None)
    if "required" in schema:
        schema["required"] = [name for name in schema["required"] if name not in reserved]
    return schema


def _recording(tool: BaseTool) -> BaseTool:
    """A stand-in whose work is still done by `tool`, and which keeps what that returns."""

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

    stand_in = tool.model_copy()
    vars(stand_in).update(_run=run, _arun=arun)
    return stand_in


def _markers(annotation: object) -> Iterator[Any]:
    """The annotation, its origin, and those of its unions and `Annotated` parts."""
    origin = get_origin(annotation)
    yield from (annotation, origin)
    if origin in (Annotated, Union, getattr(types, "UnionType", Union)):
        for part in get_args(annotation):
            yield from _markers(part)


def _mentions(annotation: object, kind: type | None) -> list[Any]:
    """The markers that are `kind`, a subclass or an instance."""
    return [
        marker
        for marker in _markers(annotation)
        if kind in getattr(marker, "__mro__", type(marker).__mro__)
    ]


def _is_injected(annotation: object) -> bool:
    kinds = InjectedToolArg, loaded(TOOL_NODE, "ToolRuntime")
    return any(_mentions(annotation, kind) for kind in kinds)


def _inject(annotation: object, call_id: str) -> Iterator[Any]:
    """The value for an injected argument, if this run has one."""
    runtime = RUNTIME.get()
    if _mentions(annotation, InjectedToolCallId):
        yield call_id
    elif runtime is None:
        return
    elif _mentions(annotation, type(runtime)):
        yield dataclasses.replace(runtime, tool_call_id=call_id)
    elif _mentions(annotation, loaded(TOOL_NODE, "InjectedStore")):
        if runtime.store is not None:
            yield runtime.store
    elif markers := _mentions(annotation, loaded(TOOL_NODE, "InjectedState")):
        state = {"messages": runtime.state} if isinstance(runtime.state, list) else runtime.state
        key = getattr(markers[0], "field", None)
        if not key:
            yield state
        elif isinstance(state, Mapping):
            if key in state:
                yield state[key]
        elif hasattr(state, key):
            yield getattr(state, key)
