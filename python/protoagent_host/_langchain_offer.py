"""What a host offers a model, such as `execute_code`, as LangChain tools."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Optional, Protocol

from langchain_core.messages import ToolMessage
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool, InjectedToolArg, StructuredTool, ToolException
from pydantic import Field, create_model

from . import _injection, _langchain_content
from ._langchain_content import Content
from ._langchain_fence import SESSION_FENCES, CallFence, Fence
from ._loaded import loaded
from ._run_options import RunOptions
from ._types import Outcome, Reply

if TYPE_CHECKING:
    from ._host import Host

EXECUTE_CODE = "execute_code"

# Not None, for which Python 3.10 would wrap the annotation in Optional and hide its marker.
NO_RUNTIME = object()


@dataclass(frozen=True)
class ModelCall:
    """A model's call of a tool that the host offers."""

    name: str
    arguments: dict[str, Any]
    runtime: Any
    """LangGraph's `ToolRuntime`, or None outside a `ToolNode`."""
    fence: list[str] | None
    state_update: dict[str, Any] = field(default_factory=dict)
    """What is to be written to the graph's state along with the reply."""


class Answerer(Protocol):
    def answer(self, call: ModelCall) -> Reply: ...
    async def aanswer(self, call: ModelCall) -> Reply: ...


def execute_code_tool(
    host: Host, session_id: str | None, fence: Fence, sessions: bool, options: RunOptions
) -> BaseTool:
    """`Host.execute_code_tool`."""
    fences = CallFence(fence)
    operation = host._operation(
        "execute_code_with_images", fences.fixed, options, sessions=sessions
    )
    answerer = _SessionAnswerer if sessions else _RunAnswerer
    return offered_tool(operation.wait(), fences, answerer(host, session_id, options))


@dataclass(frozen=True)
class _RunAnswerer:
    """Runs each script afresh. One that can't start raises `HostError`."""

    host: Host
    session_id: str | None
    options: RunOptions

    def answer(self, call: ModelCall) -> Reply:
        return _reply_of(self.host.run(call.arguments["code"], **self._keywords(call)))

    async def aanswer(self, call: ModelCall) -> Reply:
        return _reply_of(await self.host.arun(call.arguments["code"], **self._keywords(call)))

    def _keywords(self, call: ModelCall) -> dict[str, Any]:
        return {"session_id": self.session_id or thread_id(), "fence": call.fence, **self.options}


class _SessionAnswerer(_RunAnswerer):
    """Also takes `session` and `timeout`. Any failure is a reply."""

    def answer(self, call: ModelCall) -> Reply:
        return self.host.handle(call.name, call.arguments, **self._keywords(call))

    async def aanswer(self, call: ModelCall) -> Reply:
        return await self.host.ahandle(call.name, call.arguments, **self._keywords(call))


def _reply_of(outcome: Outcome) -> Reply:
    return Reply(outcome.for_model(), not outcome.ok, outcome, {})


def thread_id() -> str | None:
    """The id of the graph's conversation."""
    thread_id = ensure_config().get("configurable", {}).get("thread_id")
    return None if thread_id is None else str(thread_id)


def offered_tool(definition: Mapping[str, Any], fences: CallFence, answerer: Answerer) -> BaseTool:
    """The tool for a definition in MCP's form."""
    name = definition["name"]

    # ToolNode fills a parameter named `runtime`, so LangGraph itself needn't be installed.
    def invoke(
        *text: str, runtime: Annotated[object, InjectedToolArg] = NO_RUNTIME, **arguments: Any
    ) -> Any:
        with _injection.offering(runtime):
            call = _begin(name, text, arguments, fences)
            return _finish(call, answerer.answer(call))

    async def ainvoke(
        *text: str, runtime: Annotated[object, InjectedToolArg] = NO_RUNTIME, **arguments: Any
    ) -> Any:
        with _injection.offering(runtime):
            call = _begin(name, text, arguments, fences)
            return _finish(call, await answerer.aanswer(call))

    schema = definition["inputSchema"]
    return _OfferedTool(
        name=name,
        description=definition["description"],
        args_schema=_execute_code_model(schema) if name == EXECUTE_CODE else schema,
        func=invoke,
        coroutine=ainvoke,
        handle_tool_error=_content_of_failure,
    )


class _OfferedTool(StructuredTool):
    """Passes every argument on. Its base would keep one named `config` for itself."""

    def _run(self, /, *text: Any, **arguments: Any) -> Any:
        assert self.func is not None
        return self.func(*text, **arguments)

    async def _arun(self, /, *text: Any, **arguments: Any) -> Any:
        assert self.coroutine is not None
        return await self.coroutine(*text, **arguments)


def _execute_code_model(schema: Mapping[str, Any]) -> Any:
    """A pydantic model, since only a tool that has one can be invoked with a bare script."""
    fields: dict[str, Any] = {}
    for name, described in schema["properties"].items():
        kind = float if described["type"] == "number" else str
        description = described["description"]
        if name in schema["required"]:
            fields[name] = (kind, Field(description=description))
        else:
            fields[name] = (Optional[kind], Field(None, description=description))
    return create_model(EXECUTE_CODE, **fields)


def _begin(
    name: str, text: Iterable[str], arguments: dict[str, Any], fences: CallFence
) -> ModelCall:
    runtime = _injection.RUNTIME.get()
    fence = fences.names(runtime)
    for script in text:
        arguments["code"] = script
    if name == EXECUTE_CODE and arguments.get("session"):
        session = arguments["session"] = arguments["session"].strip()
        if session not in ("", "new") and not SESSION_FENCES.admits(session, fence):
            raise ToolException(
                f"The script was not run, since there is no session {session[:100]!r} for the "
                'tools that are allowed now. Start one with `session` set to "new".'
            )
    return ModelCall(name, arguments, runtime, fence)


def _finish(call: ModelCall, reply: Reply) -> Any:
    if call.name == EXECUTE_CODE and call.arguments.get("session") == "new":
        SESSION_FENCES.note_start(reply, call.fence)
    content = _langchain_content.for_model(reply.text, reply.blocks)
    if call.state_update and call.runtime is not None:
        message = ToolMessage(
            content,
            name=call.name,
            tool_call_id=call.runtime.tool_call_id,
            status="error" if reply.is_error else "success",
        )
        command = loaded("langgraph.types", "Command")
        return command(update={**call.state_update, "messages": [message]})
    if reply.is_error:
        raise _Failure(reply.text, content)
    return content


class _Failure(ToolException):
    """Raised so that the reply's message has the status `error`."""

    def __init__(self, text: str, content: Content) -> None:
        super().__init__(text)
        self.content = content


def _content_of_failure(error: ToolException) -> Any:
    return error.content if isinstance(error, _Failure) else str(error)
