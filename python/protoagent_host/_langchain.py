"""A LangChain tool as a host's tool.

Despite their underscores, `_run` and `_arun` are what LangChain documents for a subclass of
`BaseTool` to implement.
"""

from __future__ import annotations

import functools
import inspect
import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Callable

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langchain_core.tools.base import get_all_basemodel_annotations
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.v1 import ValidationError as ValidationErrorV1

from . import (
    _annotations,
    _crossing,
    _docstrings,
    _functions,
    _injection,
    _langchain_content,
    _langchain_schema,
)
from ._callbacks import Rejection, describe_error
from ._loaded import loaded
from ._tool import Tool, dump_any
from ._types import Call, HostError, ToolError, WithBlocks

# The tool's own return value, before LangChain makes a message's text of it. The list is empty
# until the tool is reached.
RETURNED: ContextVar[list[Any]] = ContextVar("returned")


def to_tool(tool: BaseTool) -> Tool:
    """For `Host.register`."""
    adapter = Adapter(tool)
    # No error, since programs register all their tools and allow a few. Its calls are refused.
    if problem := adapter.unfillable():
        logging.getLogger("protoagent_host").warning("%s", problem)
    return adapter.to_tool()


def returns_command(tool: BaseTool) -> bool:
    """Whether it is declared to return a command for the graph."""
    command = loaded("langgraph.types", "Command")
    return bool(_injection.markers_of_kind(_hints(tool).get("return"), command))


@dataclass(frozen=True)
class Attempt:
    """What came of invoking a tool."""

    message: object
    """What LangChain made of it, which is usually a `ToolMessage`."""
    returned: list[Any]
    """What the function returned, if it was reached."""

    @property
    def is_data(self) -> bool:
        return bool(self.returned) and not isinstance(self.returned[0], (str, ToolMessage))


@dataclass(frozen=True)
class Rewritten:
    """JSON data that stands in for a tool's result, and needn't be of its declared type."""

    data: Any


class Adapter:
    """Calls a tool with a call id and its injected arguments.

    With `as_tool_node`, any parameter named `runtime` gets the runtime, as in LangGraph's
    `ToolNode`, and media are moved from a result to its blocks. Without, as `register` has always
    had it, only a marked parameter does, and they are copied.
    """

    def __init__(self, tool: BaseTool, as_tool_node: bool = False) -> None:
        self.tool = tool
        self.is_async = _is_async(tool)
        self._as_tool_node = as_tool_node
        self._recording = _recording_copy(tool)
        self._hints = _hints(tool)
        annotations = {name: kind for name, kind in self._hints.items() if name != "return"}
        self._fields: dict[str, Any] = {}
        if not isinstance(tool.args_schema, dict):
            self._fields = get_all_basemodel_annotations(tool.get_input_schema())
        annotations.update(self._fields)

        self._injected: dict[str, Any] = {}
        self._reserved = {"callbacks", "run_manager"}.intersection(self._hints)
        """The parameters that LangChain or the host fills, and so no call may set."""
        for name, annotation in annotations.items():
            if _injection.is_injected(annotation) or (as_tool_node and name == "runtime"):
                self._injected[name] = annotation
                self._reserved.add(name)
            elif _injection.markers_of_kind(annotation, RunnableConfig):
                self._reserved.add(name)
        self._annotations = annotations
        self._parameters = _langchain_schema.parameters(tool, self._reserved)

    def to_tool(self) -> Tool:
        tool = self.tool
        parameters = _crossing.without_own_keywords(self._parameters)
        description = _docstrings.move_into_schema(tool.description, parameters)
        returns, dump = None, dump_any
        returns_message = _injection.markers_of_kind(self._hints.get("return"), ToolOutputMixin)
        if tool.response_format == "content" and not returns_message:
            returns, dump = _functions.result_schema(tool.name, self._hints)
        handler = self._ainvoke if self.is_async else self._invoke
        dump_with_blocks = functools.partial(self._dump, dump)
        return Tool(tool.name, description, parameters, handler, returns, dump_with_blocks)

    def refuse_unusable(self) -> None:
        """Raises for each kind of parameter that `register` lets pass, as it always has."""
        if problem := self.unfillable():
            raise HostError(problem, "tools")
        _langchain_schema.refuse_unsound(self.tool, self._parameters, self._annotations)

    def unfillable(self) -> str | None:
        """What to say if it needs an injected argument that no graph has a value for."""
        for name, annotation in self._injected.items():
            if self._is_required(name) and not _injection.can_fill(name, annotation):
                return (
                    f"`{self.tool.name}` needs `{name}` injected, and nothing can fill it. "
                    "Give it a default, or read the value from a `ToolRuntime`"
                )
        return None

    def tool_call(self, call: Call) -> ToolCall:
        """The call as a model would have made it."""
        _functions.refuse_reserved(call, self._reserved)
        call_id = f"{call.via}_{uuid.uuid4().hex}"
        return ToolCall(type="tool_call", id=call_id, name=self.tool.name, args=call.arguments)

    def attempt(self, call: Call, tool_call: ToolCall, runtime: Any) -> Attempt:
        with self._calling(call, tool_call, runtime) as (filled, returned):
            return self._reached(call, Attempt(self._recording.invoke(filled), returned))

    async def aattempt(self, call: Call, tool_call: ToolCall, runtime: Any) -> Attempt:
        with self._calling(call, tool_call, runtime) as (filled, returned):
            return self._reached(call, Attempt(await self._recording.ainvoke(filled), returned))

    def result(self, call: Call, attempt: Attempt) -> Any:
        """The tool's value, or its failure raised."""
        message, returned = attempt.message, attempt.returned
        if not isinstance(message, ToolMessage):
            parts = message if isinstance(message, list) else [message]
            if any(isinstance(part, ToolOutputMixin) for part in parts):
                problem = "it ran, but only the graph can apply what it returned"
                raise ToolError(f"{call.tool}: {problem}")
            return message
        if message.status == "error":
            raise ToolError(f"{call.tool}: {message.text}")
        if not returned or isinstance(returned[0], ToolMessage):
            return message.content
        if self.tool.response_format == "content":
            return returned[0]
        content, _artifact = returned[0]
        return content

    def _invoke(self, call: Call) -> Any:
        attempt = self.attempt(call, self.tool_call(call), _injection.RUNTIME.get())
        return self.result(call, attempt)

    async def _ainvoke(self, call: Call) -> Any:
        attempt = await self.aattempt(call, self.tool_call(call), _injection.RUNTIME.get())
        return self.result(call, attempt)

    @contextmanager
    def _calling(
        self, call: Call, tool_call: ToolCall, runtime: Any
    ) -> Iterator[tuple[ToolCall, list[Any]]]:
        """Yields the call with real bytes and injected arguments, and explains its refusal."""
        filled = tool_call.copy()
        try:
            arguments = _crossing.decode(tool_call["args"], self._parameters)
        except _crossing.Undecodable as error:
            raise _functions.argument_error(call.tool, error.errors()) from None
        runtime = _injection.for_call(runtime, tool_call["id"])
        injected = _injection.values(self._injected, tool_call["id"], runtime)
        filled["args"] = {**arguments, **injected}
        # Validation finds a missing one only among the schema's fields.
        for name in self._injected.keys() - self._fields.keys() - filled["args"].keys():
            if self._is_required(name):
                raise _not_injected(call, name)

        returned: list[Any] = []
        RETURNED.set(returned)
        try:
            yield filled, returned
        except (ValidationError, ValidationErrorV1) as error:
            if returned:  # The tool was reached, so the error is its own.
                raise
            faulty = {str(fault["loc"][0]) for fault in error.errors() if fault["loc"]}
            if missing := sorted(faulty & self._reserved):
                raise _not_injected(call, missing[0]) from None
            raise _functions.argument_error(call.tool, error.errors()) from None
        except Exception as error:  # Pydantic passes on all but a validator's `ValueError`.
            if returned or isinstance(error, Rejection) or _has_own_entry(self.tool):
                raise
            raise Rejection(f"{call.tool}: {describe_error(error)}") from error

    def _reached(self, call: Call, attempt: Attempt) -> Attempt:
        """The attempt, unless it is a tool's own way of saying that the arguments are invalid."""
        message = attempt.message
        is_error = isinstance(message, ToolMessage) and message.status == "error"
        if is_error and self.tool.handle_validation_error and not attempt.returned:
            assert isinstance(message, ToolMessage)
            raise Rejection(f"{call.tool}: {message.text}")
        return attempt

    def _is_required(self, name: str) -> bool:
        if name in self._fields:
            model: Any = self.tool.get_input_schema()
            if issubclass(model, BaseModel):
                return bool(model.model_fields[name].is_required())
            return bool(model.__fields__[name].required)
        parameter = inspect.signature(_function(self.tool)).parameters.get(name)
        return parameter is not None and parameter.default is parameter.empty

    def _dump(self, dump: Callable[[Any], Any], value: Any) -> Any:
        data = value.data if isinstance(value, Rewritten) else dump(value)
        if isinstance(data, WithBlocks):  # It held a PIL image or the like.
            return data
        blocks, rest = _langchain_content.split_media(data)
        if not blocks:
            return data
        return WithBlocks(rest if self._as_tool_node else data, blocks)


def _not_injected(call: Call, name: str) -> Rejection:
    return Rejection(f"{call.tool} needs `{name}` injected, and this run has no value for it")


def _function(tool: BaseTool) -> Callable[..., Any]:
    return getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run


def _hints(tool: BaseTool) -> dict[str, Any]:
    try:
        return _annotations.type_hints(_function(tool))
    except (NameError, TypeError):
        return {}


def _has_own_entry(tool: BaseTool) -> bool:
    """Whether its class may do its work before `_run`, where nothing records it."""
    entries = [getattr(type(tool), name) for name in ("invoke", "ainvoke", "run", "arun")]
    return not all(entry.__module__.startswith("langchain_core.") for entry in entries)


def _is_async(tool: BaseTool) -> bool:
    if hasattr(tool, "coroutine"):
        return bool(tool.coroutine)
    return type(tool)._arun is not BaseTool._arun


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
